#include "cli/child.h"

#include <fcntl.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

#include "common/core/clock.h"

namespace greenroom {
namespace {

constexpr off_t kMaxReadBytes = 1 << 20;
constexpr size_t kLastLines = 15;
constexpr int kMaxFruitlessDeaths = 20;
// A process that is killed after this long, in a run that goes on, was not at fault.
constexpr double kSecondsToShowInnocence = 2;

}  // namespace

absl::Status Child::Start() {
  if (log_.get() < 0) {
    log_ = Descriptor(open(log_path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (log_.get() < 0) return SystemError("cannot open " + log_path_.string());
    command_.descriptors = {{log_.get(), STDOUT_FILENO}, {log_.get(), STDERR_FILENO}};
  }
  start_offset_ = read_offset_ = lseek(log_.get(), 0, SEEK_END);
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
  return process_ ? process_->Wait(seconds) : Exit();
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

// Abseil begins a warning "W1225 08:20:59.123456 4321 file.cc:12] ".
std::vector<std::string> Child::NewWarnings() {
  read_offset_ = std::max(read_offset_, lseek(log_.get(), 0, SEEK_END) - kMaxReadBytes);
  std::string text = ReadLog(read_offset_);
  text.resize(text.rfind('\n') + 1);
  read_offset_ += std::ssize(text);
  std::vector<std::string> warnings;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const size_t prefix_end = line.find("] ");
    if (line.starts_with('W') && prefix_end != std::string_view::npos &&
        absl::ascii_isdigit(line[1])) {
      warnings.emplace_back(line.substr(prefix_end + 2));
    }
  }
  return warnings;
}

std::string Child::LastError() const {
  constexpr std::string_view kMark = "\nerror: ";
  const std::string text = "\n" + ReadLog(start_offset_);
  const size_t start = text.rfind(kMark);
  if (start == std::string::npos) return "";
  return std::string(
      absl::StripTrailingAsciiWhitespace(std::string_view(text).substr(start + kMark.size())));
}

std::string Child::LastLines() const {
  const std::string text = ReadLog(start_offset_);
  const std::vector<std::string_view> lines =
      absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n');
  size_t first = lines.size() - std::min(lines.size(), kLastLines);
  // A traceback's frames are indented.
  while (first > 0 && (lines[first].starts_with(' ') || lines[first - 1].starts_with(' '))) --first;
  return absl::StrCat("The end of ", log_path_.string(), ":\n",
                      absl::StrJoin(std::span(lines).subspan(first), "\n"));
}

std::string Child::ReadLog(off_t from) const {
  const off_t end = lseek(log_.get(), 0, SEEK_END);
  from = std::clamp(from, end - kMaxReadBytes, end);
  std::string text(end - from, '\0');
  text.resize(std::max<ssize_t>(0, pread(log_.get(), text.data(), text.size(), from)));
  return text;
}

}  // namespace greenroom
