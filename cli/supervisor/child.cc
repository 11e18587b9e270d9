#include "cli/supervisor/child.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "cli/program/notices.h"
#include "common/core/text.h"
#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr size_t kLastLines = 15;
constexpr size_t kMaxTracebackLines = 200;
constexpr size_t kMaxLineBytes = 2000;
constexpr int kNoticesNumber = 3;
constexpr size_t kMaxNoticeBytes = 256 << 10;
constexpr int kMaxFruitlessDeaths = 20;
// A process that is killed after this long, in a run that goes on, was not at fault.
constexpr double kSecondsToShowInnocence = 2;

void AppendShortened(std::string* text, std::string_view line) {
  if (line.size() <= kMaxLineBytes) return absl::StrAppend(text, line);
  absl::StrAppend(text, Excerpt(line, kMaxLineBytes / 2), " ",
                  Excerpt(line.substr(line.size() - kMaxLineBytes / 2), SIZE_MAX));
}

}  // namespace

absl::Status Child::Start() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot start " + name_);
  const Descriptor output(ends[1]);
  GR_ASSIGN_OR_RETURN(log_, LogWriter::Start(log_path_, Descriptor(ends[0])));
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("cannot start " + name_);
  notices_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  command_.descriptors = {
      {output.get(), STDOUT_FILENO}, {output.get(), STDERR_FILENO}, {theirs.get(), kNoticesNumber}};
  command_.default_variables = {absl::StrCat(kNoticesVariable, "=", kNoticesNumber)};
  last_error_.clear();
  start_time_ = Now();
  has_answered_ = false;
  frozen_seconds_ = 0;
  GR_ASSIGN_OR_RETURN(process_, Process::Start(command_));
  return absl::OkStatus();
}

void Child::Signal(int signal) {
  if (process_) process_->Signal(signal);
}

std::optional<Exit> Child::Wait(double seconds) {
  if (!process_) return Exit();
  log_->KeepRunning();
  const std::optional<Exit> exit = process_->Wait(seconds);
  if (exit) log_->Finish();
  return exit;
}

double Child::NoteAnswer(std::optional<bool> answered, double seconds) {
  has_answered_ |= answered == true;
  const bool frozen = (has_answered_ && answered == false) || (process_ && process_->IsStopped());
  frozen_seconds_ = frozen ? frozen_seconds_ + seconds : 0;
  return frozen_seconds_;
}

std::string Child::NoteDeath(const Exit& exit, const std::string& progress) {
  const bool fruitful = std::exchange(progress_, progress) != progress;
  fruitless_deaths_ = fruitful ? 0 : fruitless_deaths_ + 1;
  const double lifetime = Now() - start_time_;
  const bool innocent = fruitful && exit.signal == SIGKILL && lifetime >= kSecondsToShowInnocence;
  if (!budget_.Allows(innocent ? RestartBudget::kHealthySeconds : lifetime)) {
    return absl::StrCat("died ", RestartBudget::kMaxDeaths, " times in a row");
  }
  if (fruitless_deaths_ < kMaxFruitlessDeaths) return "";
  return absl::StrCat("died ", kMaxFruitlessDeaths, " times with no new ",
                      role_ == Role::kLearner ? "checkpoint" : "step");
}

std::vector<std::string> Child::NewWarnings() {
  static std::array<char, kMaxNoticeBytes> packet;
  std::vector<std::string> warnings;
  ssize_t count = 0;
  while ((count = recv(notices_.get(), packet.data(), packet.size(), MSG_DONTWAIT)) > 0) {
    std::string_view text(packet.data(), count);
    if (absl::ConsumePrefix(&text, kWarningNotice)) {
      warnings.emplace_back(text.substr(0, text.find('\n')));
    } else if (absl::ConsumePrefix(&text, kErrorNotice)) {
      last_error_ = absl::StripTrailingAsciiWhitespace(text);
    }
  }
  return warnings;
}

std::string Child::LastLines() const {
  const std::string text = log_ ? log_->tail() : "";
  const std::vector<std::string_view> lines =
      absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n');
  size_t first = lines.size() - std::min(lines.size(), kLastLines);
  // A traceback's frames are indented.
  while (first > 0 && lines.size() - first < kMaxTracebackLines &&
         (lines[first].starts_with(' ') || lines[first - 1].starts_with(' '))) {
    --first;
  }
  return absl::StrCat("The end of ", log_path_.string(), ":\n",
                      absl::StrJoin(std::span(lines).subspan(first), "\n", AppendShortened));
}

}  // namespace greenroom
