#include "common/os/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "common/os/clock.h"
#include "common/os/descriptor.h"

namespace greenroom {
namespace {

constexpr int kAboveAllTargets = 64;

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> Variables(const std::vector<std::string>& defaults) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  for (const std::string& entry : defaults) {
    if (std::getenv(entry.substr(0, entry.find('=')).c_str()) == nullptr)
      variables.push_back(entry);
  }
  return variables;
}

// Runs between fork and exec, where nothing may allocate or lock.
[[noreturn]] void BecomeChild(Command& command, pid_t parent, char** arguments, char** variables,
                              int errors) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, command.orphan_signal);
  if (getppid() != parent) _exit(1);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  // Outside the terminal's foreground group, reading would stop the child, and writing might.
  signal(SIGTTOU, SIG_IGN);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  // A source may have the number that another is about to get, so all move out of the way first.
  errors = fcntl(errors, F_DUPFD_CLOEXEC, kAboveAllTargets);
  for (auto& [from, to] : command.descriptors)
    from = fcntl(from, F_DUPFD_CLOEXEC, kAboveAllTargets);
  for (const auto& [from, to] : command.descriptors) dup2(from, to);
  environ = variables;
  execvp(arguments[0], arguments);
  const int number = errno;
  [[maybe_unused]] const ssize_t written = write(errors, &number, sizeof number);
  _exit(127);
}

}  // namespace

std::string Exit::ToString() const {
  if (signal == 0) return absl::StrCat("exited with status ", code);
  return absl::StrCat("was killed by signal ", signal, " (", strsignal(signal), ")");
}

absl::StatusOr<std::unique_ptr<Process>> Process::Start(const Command& command) {
  Command scratch = command;
  const std::vector<std::string> variables = Variables(command.default_variables);
  std::vector<char*> argument_pointers = Pointers(command.arguments);
  std::vector<char*> variable_pointers = Pointers(variables);
  const std::string what = "cannot start " + command.arguments.front();

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(what);
  const Descriptor errors(ends[0]);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0)
    BecomeChild(scratch, parent, argument_pointers.data(), variable_pointers.data(), ends[1]);
  int number = errno;
  close(ends[1]);
  if (pid < 0) return SystemError(what, number);

  std::unique_ptr<Process> process(new Process(pid));
  // A successful exec closes the pipe unwritten.
  if (read(errors.get(), &number, sizeof number) > 0) return SystemError(what, number);
  return process;
}

Process::~Process() {
  if (!exit_) KillGroupAndReap();
}

void Process::Signal(int signal) {
  if (!exit_) kill(pid_, signal);
}

bool Process::IsStopped() const {
  siginfo_t info{};
  return !exit_ && waitid(P_PID, pid_, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid != 0;
}

std::optional<Exit> Process::Wait(double seconds) {
  const double deadline = Now() + seconds;
  while (!exit_) {
    // WNOWAIT keeps the id ours until its group has been killed.
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0) {
      KillGroupAndReap();
    } else if (Now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(Seconds(0.002));
    }
  }
  return exit_;
}

void Process::KillGroupAndReap() {
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);  // It may have left its group.
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  exit_ =
      WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.code = WEXITSTATUS(status)};
}

}  // namespace greenroom
