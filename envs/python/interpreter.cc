#include "envs/python/interpreter.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "envs/python/worker_source.h"

namespace greenroom {
namespace {

constexpr int kRequestsNumber = 3;
constexpr int kRepliesNumber = 4;
constexpr int kMemoryNumber = 5;
constexpr int kSourcesNumber = 6;
constexpr const char* kBootstrap =
    // Nothing is imported from the working folder unless the config names a module.
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import json; job, sources = json.load(open(6, 'rb')); "
    "exec(compile(sources['boot'], 'greenroom_worker/boot.py', 'exec')); boot(sources, job)";

constexpr int kWatchMilliseconds = 50;
constexpr double kSecondsToHear = 1;
constexpr double kSecondsToKill = 3;
constexpr uint32_t kMaxMessageBytes = 1 << 30;

// A file with no name, which is gone when its last user is.
absl::StatusOr<Descriptor> AnonymousFile() {
  Descriptor file(memfd_create("greenroom", MFD_CLOEXEC));
  if (file.get() < 0) return SystemError("cannot make shared memory");
  return file;
}

absl::Status ErrorIn(const Json& reply) {
  if (!reply.contains("error")) return absl::OkStatus();
  const auto kind = reply.at("kind").get<std::string>();
  const auto message = reply.at("error").get<std::string>();
  if (kind == "interpreter") return absl::FailedPreconditionError(message);
  return kind == "setup" ? Invalid(message) : Failed(message);
}

absl::StatusOr<Descriptor> SourcesFile(const std::string& job) {
  Json sources;
  for (const auto& [name, text] : kWorkerSources) sources[name] = text;
  GR_ASSIGN_OR_RETURN(Descriptor file, AnonymousFile());
  if (!file.WriteAll(DumpJson(Json::array({job, sources}))) ||
      lseek(file.get(), 0, SEEK_SET) != 0) {
    return SystemError("cannot write the worker's source");
  }
  return file;
}

// Sets `ours` to one end, and returns the other.
absl::StatusOr<Descriptor> Connect(Descriptor& ours) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("cannot make a socket");
  }
  ours = Descriptor(ends[0]);
  Descriptor theirs(ends[1]);
  // With a timeout of its own, a wait needs no poll.
  const timeval timeout = {.tv_usec = suseconds_t{1000} * kWatchMilliseconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    if (setsockopt(ours.get(), SOL_SOCKET, option, &timeout, sizeof timeout) != 0) {
      return SystemError("cannot give a socket a timeout");
    }
  }
  return theirs;
}

void AppendSize(size_t size, std::string& message) {
  const auto narrow = static_cast<uint32_t>(size);
  message.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

bool ShouldRetry(ssize_t count) { return count < 0 && (errno == EAGAIN || errno == EINTR); }

}  // namespace

absl::StatusOr<std::unique_ptr<Interpreter>> Interpreter::Start(const std::string& python,
                                                                const std::string& job) {
  std::unique_ptr<Interpreter> self(new Interpreter);
  GR_ASSIGN_OR_RETURN(const Descriptor requests, Connect(self->requests_));
  GR_ASSIGN_OR_RETURN(const Descriptor replies, Connect(self->replies_));
  GR_ASSIGN_OR_RETURN(self->memory_file_, AnonymousFile());
  GR_ASSIGN_OR_RETURN(const Descriptor sources, SourcesFile(job));
  auto process = Process::Start(
      {.arguments = {python, "-u", "-c", kBootstrap},
       // What environments print must not mix with a command's own output.
       .descriptors = {{requests.get(), kRequestsNumber},
                       {replies.get(), kRepliesNumber},
                       {self->memory_file_.get(), kMemoryNumber},
                       {sources.get(), kSourcesNumber},
                       {STDERR_FILENO, STDOUT_FILENO}},
       .default_variables = {"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1"}});
  if (!process.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        process.status().message(), "; activate an environment, or set python to an interpreter"));
  }
  self->process_ = *std::move(process);
  return self;
}

Interpreter::~Interpreter() {
  Dismiss();
  if (process_ && !unresponsive_) {
    // A process that has heard hangs up, and then closes its environments. One in a step does not.
    pollfd hang_up = {.fd = replies_.get()};
    if (poll(&hang_up, 1, static_cast<int>(1000 * kSecondsToHear)) > 0)
      process_->Wait(kSecondsToClose);
  }
  if (process_) {
    // It is the worker's keeper, which then kills the worker and all that the simulator started.
    process_->Signal(SIGTERM);
    process_->Wait(kSecondsToKill);
  }
  if (!memory_.empty()) munmap(memory_.data(), memory_.size());
}

void Interpreter::Dismiss() {
  requests_ = Descriptor();
  shutdown(replies_.get(), SHUT_RD);
}

absl::StatusOr<std::span<std::byte>> Interpreter::Share(size_t bytes) {
  if (ftruncate(memory_file_.get(), static_cast<off_t>(bytes)) != 0) {
    return SystemError("cannot size shared memory");
  }
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file_.get(), 0);
  if (start == MAP_FAILED) return SystemError("cannot map shared memory");
  return memory_ = {static_cast<std::byte*>(start), bytes};
}

void Interpreter::Send(const Parts& parts) {
  if (!failure_.ok()) return;
  size_t size = 0;
  for (const std::string_view part : parts) size += sizeof(uint32_t) + part.size();
  if (size > kMaxMessageBytes) {
    failure_ = Failed("a message of ", size, " bytes is too large for a Python worker");
    return;
  }
  std::string message;
  AppendSize(size, message);
  for (const std::string_view part : parts) {
    AppendSize(part.size(), message);
    message += part;
  }
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t count = send(requests_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count > 0) {
      rest.remove_prefix(count);
    } else if (!ShouldRetry(count) || process_->Wait(0)) {
      break;
    }
  }
}

bool Interpreter::HasReply() const {
  pollfd wanted = {.fd = replies_.get(), .events = POLLIN};
  return poll(&wanted, 1, 0) != 0;
}

absl::StatusOr<Interpreter::Parts> Interpreter::Receive(Watch watch) {
  GR_RETURN_IF_ERROR(failure_);
  absl::StatusOr<Parts> parts = ReceiveParts(watch);
  failure_ = parts.status();
  return parts;
}

absl::StatusOr<Interpreter::Parts> Interpreter::ReceiveParts(Watch watch) {
  uint32_t size = 0;
  GR_RETURN_IF_ERROR(ReceiveBytes({reinterpret_cast<char*>(&size), sizeof size}, watch));
  if (size == 0) return Parts();
  if (size > kMaxMessageBytes) {
    return Failed("the Python worker sent a message of ", size, " bytes");
  }
  buffer_.resize(size);
  GR_RETURN_IF_ERROR(ReceiveBytes(buffer_, watch));
  Parts parts;
  for (std::string_view rest = buffer_; !rest.empty();) {
    if (rest.size() >= sizeof size) std::memcpy(&size, rest.data(), sizeof size);
    if (rest.size() < sizeof size + size) return Failed("the Python worker sent a broken message");
    parts.push_back(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
  GR_RETURN_IF_ERROR(ReadJson(parts.front(), ErrorIn));
  return parts;
}

absl::Status Interpreter::ReceiveBytes(std::span<char> bytes, Watch watch) {
  while (!bytes.empty()) {
    const ssize_t count = read(replies_.get(), bytes.data(), bytes.size());
    if (count > 0) {
      bytes = bytes.subspan(count);
      continue;
    }
    // The simulator's own children may hold the socket open after the worker has gone.
    if (!ShouldRetry(count) || process_->Wait(0)) {
      const std::optional<Exit> exit = process_->Wait(kSecondsToHear);
      return Failed("the Python worker ", exit ? exit->ToString() : "closed its socket");
    }
    absl::Status status = watch();
    if (status.ok()) continue;
    unresponsive_ = !absl::IsCancelled(status);
    return status;
  }
  return absl::OkStatus();
}

}  // namespace greenroom
