#include "learner/reporter.h"

#include "absl/log/log.h"

#include "common/core/clock.h"

namespace greenroom {
namespace {

constexpr double kSecondsBeforeShowingWait = 2;
constexpr double kSecondsBeforeWarning = 10;

int64_t StepsUsed(const Progress& progress) {
  return progress.env_steps - progress.discarded_steps;
}

}  // namespace

Reporter::Reporter(const Config& config, RunFolder folder, ReportBoard& board, int64_t incarnation,
                   const Progress& progress)
    : config_(config),
      folder_(std::move(folder)),
      board_(board),
      report_{.incarnation = incarnation},
      last_batch_time_(Now()),
      next_warning_(kSecondsBeforeWarning),
      line_time_(Now()),
      line_progress_(progress) {}

void Reporter::NoteLag(int64_t lag) {
  lag_sum_ += lag;
  ++lag_count_;
}

void Reporter::NoteBusy(double seconds) {
  busy_seconds_ += seconds;
  last_batch_time_ = Now();
}

bool Reporter::LineIsDue(const Progress& progress) const {
  return progress.batches > line_progress_.batches && Now() - line_time_ >= config_.report_seconds;
}

void Reporter::WriteLine(const Progress& progress, int64_t actors, MetricValues training) {
  if (progress.batches == line_progress_.batches) return;
  const double seconds = std::max(1e-9, progress.train_seconds - line_progress_.train_seconds);
  training["learner_busy"] = std::min(1.0, busy_seconds_ / seconds);
  if (lag_count_ > 0)
    training["policy_lag"] = static_cast<double>(lag_sum_) / static_cast<double>(lag_count_);
  SetProgress(progress);
  report_.actors = actors;
  report_.steps_per_second =
      static_cast<double>(StepsUsed(progress) - StepsUsed(line_progress_)) / seconds;
  report_.training = std::move(training);

  // Losing a line is no reason to lose the run. What is left of it must not spoil the next.
  const absl::Status written = folder_.files().Append(
      folder_.metrics(),
      absl::StrCat(line_is_torn_ ? "\n" : "", DumpJson(report_.ToMetricsLine()), "\n"));
  line_is_torn_ = !written.ok();
  LOG_IF_EVERY_N_SEC(WARNING, line_is_torn_, 60) << written.message();
  line_time_ = Now();
  line_progress_ = progress;
  busy_seconds_ = 0;
  lag_sum_ = lag_count_ = 0;
}

void Reporter::Post(const Progress& progress, int64_t actors, bool has_replay,
                    const std::string& waiting_for) {
  const double waited = Now() - last_batch_time_;
  const bool stalled = waited > kSecondsBeforeShowingWait;
  SetProgress(progress);
  report_.actors = actors;
  report_.waiting_for = stalled ? waiting_for : "";
  const auto busy = report_.training.find("learner_busy");
  const bool learner_bound =
      !stalled && actors > 0 && busy != report_.training.end() && busy->second > 0.5;
  report_.bottleneck = !has_replay ? "replay" : learner_bound ? "learner" : "actors";
  board_.Post(report_);
  // The threshold never falls, so a simulator that is always slow is not always in the log.
  if (waited > next_warning_) {
    LOG(WARNING) << "waiting " << next_warning_ << " s so far for " << waiting_for;
    next_warning_ *= 2;
  }
}

absl::Status Reporter::WriteSummary(const Progress& progress, const std::string& stop_reason,
                                    const std::string& error) {
  SetProgress(progress);
  board_.Post(report_);
  return folder_.files().WriteDurably(folder_.summary(),
                                      DumpJson(report_.ToSummary(stop_reason, error), 2) + "\n");
}

void Reporter::SetProgress(const Progress& progress) {
  report_.progress = progress;
  report_.info.clear();
  for (size_t i = 0; i < config_.env.log_info.size(); ++i) {
    if (const auto mean = progress.MeanInfo(i)) report_.info[config_.env.log_info[i]] = *mean;
  }
}

}  // namespace greenroom
