#include "cli/supervisor/log_writer.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>

#include "absl/strings/ascii.h"

#include "cli/program/program.h"
#include "cli/supervisor/log_file.h"
#include "common/os/clock.h"

namespace greenroom {
namespace {

// Each report is one packet, which begins with one of these. Any packet the other way asks the
// writer to finish.
constexpr char kWarning = 'W';
constexpr char kTail = 'T';
constexpr size_t kMaxReportBytes = 64 << 10;
constexpr int kSocketBytes = 128 << 10;
constexpr int kMaxReportsAtOnce = 2000;  // More than such a socket holds.

// One read empties a pipe, and so never ends within a warning.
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

bool Report(char kind, std::string_view text, int flags) {
  const std::string packet = kind + std::string(text.substr(0, kMaxReportBytes));
  return send(STDOUT_FILENO, packet.data(), packet.size(), flags | MSG_NOSIGNAL) >= 0;
}

// Abseil begins a warning "W1225 08:20:59.123456 4321 file.cc:12] ". It may come in the middle of a
// line that a simulator is printing.
void ReportWarnings(std::string_view text) {
  constexpr std::string_view kForm = "W0000 00:00:00.";
  const auto fits = [](char wanted, char found) {
    return wanted == '0' ? absl::ascii_isdigit(found) : wanted == found;
  };
  for (size_t at = text.find('W'); at != std::string_view::npos; at = text.find('W', at + 1)) {
    if (!std::ranges::equal(kForm, text.substr(at, kForm.size()), fits)) continue;
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    const size_t prefix_end = line.find("] ");
    if (prefix_end != std::string_view::npos &&
        !Report(kWarning, line.substr(prefix_end + 2), MSG_DONTWAIT)) {
      return;
    }
    at += line.size();
  }
}

std::string_view End(std::string_view text) {
  return text.substr(text.size() - std::min(text.size(), kMaxReportBytes));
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
      ReportWarnings(text);
      if (tail.size() > 2 * kMaxReportBytes) tail.erase(0, tail.size() - kMaxReportBytes);
      tail += End(text);
    }
    if (count < kShortReadBytes) std::this_thread::sleep_for(Seconds(kSecondsToGather));
  }
  if (supervisor.fd >= 0) Report(kTail, End(tail), 0);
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
  ReadReports();
  process_ = nullptr;
  if (exit->clean() || !budget_.Allows(Now() - start_time_) || !Launch().ok())
    input_ = Descriptor();
}

void LogWriter::Finish() {
  for (const double deadline = Now() + kSecondsToFinish; process_ && Now() < deadline;) {
    send(reports_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    ReadReports();
    process_->Wait(0.01);
    KeepRunning();
  }
  process_ = nullptr;
  input_ = Descriptor();
}

std::vector<std::string> LogWriter::NewWarnings() {
  ReadReports();
  return std::exchange(warnings_, {});
}

absl::Status LogWriter::Launch() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("cannot start the writer of " + file_.string());
  reports_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  setsockopt(theirs.get(), SOL_SOCKET, SO_SNDBUF, &kSocketBytes, sizeof kSocketBytes);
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

void LogWriter::ReadReports() {
  std::string packet(1 + kMaxReportBytes, '\0');
  for (int i = 0; i < kMaxReportsAtOnce; ++i) {
    const ssize_t count = recv(reports_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
    // A writer that ends with a request unread causes this once, ahead of its last reports.
    if (count < 0 && errno == ECONNRESET) continue;
    if (count <= 0) return;
    if (packet[0] == kWarning) warnings_.push_back(packet.substr(1, count - 1));
    if (packet[0] == kTail) tail_ = packet.substr(1, count - 1);
  }
}

}  // namespace greenroom
