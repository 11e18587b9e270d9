#include "cli/program/program.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "openssl/crypto.h"

#include "cli/program/notices.h"
#include "common/os/clock.h"

namespace greenroom {
namespace {

// Comes before any other thread starts, so that all inherit the mask.
std::stop_token WatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, kKillGroupSignal);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {  // Under nohup it stays ignored.
    std::signal(SIGHUP, SIG_DFL);
    sigaddset(&signals, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  std::stop_source source;
  std::thread([signals, source]() mutable {
    const auto next = [&] {
      int number = 0;
      sigwait(&signals, &number);
      if (number == kKillGroupSignal) kill(-getpid(), SIGKILL);
      return number;
    };
    next();
    source.request_stop();
    // Ctrl-C again, from someone who has waited, gives up the final save.
    const double first = Now();
    while (next() != SIGINT || Now() - first < 1) {
    }
    std::_Exit(1);
  }).detach();
  return source.get_token();
}

// A learner or a shard has a socket for each actor, and the usual soft limit is 1024.
void RaiseDescriptorLimit() {
  constexpr rlim_t kEnough = 1 << 16;
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < kEnough) {
    limit.rlim_cur = std::min(limit.rlim_max, kEnough);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

// A message wakes several of gRPC's threads in turn, and on busy cores each would interrupt the one
// that woke it. A policy that the user chose stays. Threads and processes made later inherit it.
void LetRunningThreadsFinish() {
  const sched_param none = {};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &none);
}

Path OwnFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

}  // namespace

int RunProgram(std::string_view command, int argc, char** argv, const ProgramBody& body) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!command.empty()) words.emplace(words.begin(), command);
  const std::variant<Arguments, int> parsed = ParseArguments(std::move(words));
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;

  setenv("ORT_DISABLE_TELEMETRY", "1", /*replace=*/0);  // While there is only one thread.
  // gRPC's own resolver reads only /etc/hosts and DNS, and so misses names from LDAP, NIS or mDNS.
  setenv("GRPC_DNS_RESOLVER", "native", /*replace=*/0);
  if (!command.empty()) LetRunningThreadsFinish();
  TakeNoticeSocket(/*with_warnings=*/!command.empty());
  const std::stop_token stop = WatchSignals();
  RaiseDescriptorLimit();
  // Otherwise OpenSSL frees its tables at exit, while gRPC's threads may still be using them.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  absl::InitializeLog();
  absl::SetStderrThreshold(command.empty() ? absl::LogSeverityAtLeast::kWarning
                                           : absl::LogSeverityAtLeast::kInfo);
  const absl::Status status = body(std::get<Arguments>(parsed), stop);
  if (status.ok() || (absl::IsCancelled(status) && stop.stop_requested())) return 0;
  // A role's standard error is its log, which needs the error too.
  if (!SendNotice(kErrorNotice, status.message()) || !command.empty())
    std::cerr << "error: " << status.message() << "\n";
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

Path MainProgram() { return OwnFolder() / "greenroom"; }

Path RoleProgram(std::string_view role) { return OwnFolder() / absl::StrCat("greenroom-", role); }

Path ShippedConfigs() { return OwnFolder().parent_path() / "share/greenroom/configs"; }

}  // namespace greenroom
