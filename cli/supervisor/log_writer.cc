#include "cli/supervisor/log_writer.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>

#include "cli/program/program.h"
#include "cli/supervisor/log_file.h"
#include "common/os/clock.h"

namespace greenroom {
namespace {

// As it ends, the writer sends its tail in one packet. Any packet the other way asks it to finish.
constexpr size_t kTailBytes = 64 << 10;

// One read empties a pipe.
constexpr size_t kPipeBytes = 1 << 20;
// After a short read it lets more gather, so that it does not wake for every line.
constexpr ssize_t kShortReadBytes = 1 << 10;
constexpr double kSecondsToGather = 0.0005;
constexpr double kSecondsToFinish = 10;

bool IsPacketSocket(int descriptor) {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

std::string_view End(std::string_view text) {
  return text.substr(text.size() - std::min(text.size(), kTailBytes));
}

}  // namespace

absl::Status WriteLog(const Path& file) {
  GR_ASSIGN_OR_RETURN(LogFile log, LogFile::Open(file));
  std::array<pollfd, 2> watched = {
      {{.fd = STDIN_FILENO, .events = POLLIN},
       {.fd = IsPacketSocket(STDOUT_FILENO) ? STDOUT_FILENO : -1, .events = POLLIN}}};
  pollfd& input = watched[0];
  pollfd& supervisor = watched[1];
  std::string tail;
  static std::array<char, kPipeBytes> buffer;  // Pages that it never uses take no memory.
  for (bool finishing = false; !finishing;) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (supervisor.revents != 0) {
      finishing = recv(supervisor.fd, buffer.data(), 1, 0) > 0;
      if (!finishing) supervisor.fd = -1;  // It was killed, and the role may have more to say.
      if (poll(&input, 1, 0) <= 0) continue;
    }
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count == 0) break;
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) return SystemError("cannot read standard input");
    const std::string_view text(buffer.data(), count);
    log.Append(text);
    if (supervisor.fd >= 0) {
      if (tail.size() > 2 * kTailBytes) tail.erase(0, tail.size() - kTailBytes);
      tail += End(text);
    }
    if (count < kShortReadBytes) std::this_thread::sleep_for(Seconds(kSecondsToGather));
  }
  if (supervisor.fd >= 0) send(supervisor.fd, End(tail).data(), End(tail).size(), MSG_NOSIGNAL);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<LogWriter>> LogWriter::Start(const Path& file, Descriptor input) {
  GR_RETURN_IF_ERROR(LogFile::Open(file).status());
  std::unique_ptr<LogWriter> writer(new LogWriter(file, std::move(input)));
  GR_RETURN_IF_ERROR(writer->Launch());
  return writer;
}

void LogWriter::KeepRunning() {
  const std::optional<Exit> exit = process_ ? process_->Wait(0) : std::nullopt;
  if (!exit) return;
  ReadTail();
  process_ = nullptr;
  if (exit->clean() || !budget_.Allows(Now() - start_time_) || !Launch().ok())
    input_ = Descriptor();
}

void LogWriter::Finish() {
  for (const double deadline = Now() + kSecondsToFinish; process_ && Now() < deadline;) {
    send(reports_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    process_->Wait(0.01);
    KeepRunning();
  }
  process_ = nullptr;
  input_ = Descriptor();
}

absl::Status LogWriter::Launch() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("cannot start the writer of " + file_.string());
  reports_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  // It may outlive the supervisor, so it must not hold the supervisor's output open.
  const Command command = {.arguments = {MainProgram(), "write-log", file_},
                           .descriptors = {{input_.get(), STDIN_FILENO},
                                           {theirs.get(), STDOUT_FILENO},
                                           {theirs.get(), STDERR_FILENO}},
                           .orphan_signal = 0};
  start_time_ = Now();
  GR_ASSIGN_OR_RETURN(process_, Process::Start(command));
  return absl::OkStatus();
}

void LogWriter::ReadTail() {
  std::string packet(kTailBytes, '\0');
  const auto receive = [&] {
    return recv(reports_.get(), packet.data(), kTailBytes, MSG_DONTWAIT);
  };
  ssize_t count = receive();
  // A writer that ends with a request unread causes this once, ahead of its packet.
  if (count < 0 && errno == ECONNRESET) count = receive();
  if (count > 0) tail_ = packet.substr(0, count);
}

}  // namespace greenroom
