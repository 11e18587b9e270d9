#include "cli/supervisor/child.h"

#include <fcntl.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr size_t kLastLines = 15;
constexpr size_t kMaxTracebackLines = 200;
constexpr size_t kMaxLineBytes = 2000;
constexpr int64_t kWarningsPerMinute = 60;
constexpr int kMaxFruitlessDeaths = 20;
// A process that is killed after this long, in a run that goes on, was not at fault.
constexpr double kSecondsToShowInnocence = 2;

void AppendShortened(std::string* text, std::string_view line) {
  if (line.size() <= kMaxLineBytes) return absl::StrAppend(text, line);
  const auto character_at = [&](size_t at) {
    while (at < line.size() && (line[at] & 0xC0) == 0x80) ++at;  // Within one, in UTF-8.
    return at;
  };
  absl::StrAppend(text, line.substr(0, character_at(kMaxLineBytes / 2)), " ... ",
                  line.substr(character_at(line.size() - kMaxLineBytes / 2)));
}

}  // namespace

absl::Status Child::Start() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot start " + name_);
  const Descriptor output(ends[1]);
  GR_ASSIGN_OR_RETURN(log_, LogWriter::Start(log_path_, Descriptor(ends[0])));
  command_.descriptors = {{output.get(), STDOUT_FILENO}, {output.get(), STDERR_FILENO}};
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

// A simulator's libraries may log in the same form, and without end.
std::vector<std::string> Child::NewWarnings() {
  if (!log_) return {};
  std::vector<std::string> shown;
  for (std::string& warning : log_->NewWarnings()) {
    if (Now() >= minute_end_) {
      minute_end_ = Now() + 60;
      warnings_this_minute_ = 0;
    }
    if (++warnings_this_minute_ <= kWarningsPerMinute) {
      shown.push_back(std::move(warning));
    } else if (warnings_this_minute_ == kWarningsPerMinute + 1) {
      shown.push_back("this minute's further warnings are only in " + log_path_.string());
    }
  }
  return shown;
}

std::string Child::LastError() const {
  constexpr std::string_view kMark = "\nerror: ";
  const std::string text = "\n" + (log_ ? log_->tail() : "");
  const size_t start = text.rfind(kMark);
  if (start == std::string::npos) return "";
  return std::string(
      absl::StripTrailingAsciiWhitespace(std::string_view(text).substr(start + kMark.size())));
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
