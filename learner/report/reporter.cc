#include "learner/report/reporter.h"

#include "absl/log/log.h"
#include "absl/strings/str_split.h"

#include "common/os/clock.h"
#include "common/os/save_failure.h"
#include "learner/report/advice.h"
#include "learner/route.h"

namespace greenroom {
namespace {

constexpr double kSecondsBeforeShowingWait = 2;
constexpr double kSecondsBeforeWarning = 10;

int64_t StepsUsed(const Progress& progress) {
  return progress.env_steps - progress.discarded_steps;
}

// A kill or a full disk may have cut a line short.
absl::Status DropTornLines(const RunFolder& folder) {
  FileSystem& files = folder.files();
  if (!files.Exists(folder.metrics())) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const std::string text, files.Read(folder.metrics(), size_t{1} << 34));
  std::string whole;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    if (Json::accept(line)) absl::StrAppend(&whole, line, "\n");
  }
  return whole == text ? absl::OkStatus() : files.WriteDurably(folder.metrics(), whole);
}

}  // namespace

Reporter::Reporter(const Config& config, RunFolder folder, ReportBoard& board, Cluster& cluster,
                   int64_t incarnation, const Progress& progress)
    : config_(config),
      folder_(std::move(folder)),
      board_(board),
      cluster_(cluster),
      events_(folder_.files(), folder_.tensorboard(), incarnation, progress.position()),
      report_{.first_env_steps = progress.env_steps,
              .incarnation = incarnation,
              .offline = config.offline()},
      last_batch_time_(Now()),
      next_warning_(kSecondsBeforeWarning),
      info_keys_(config.env.InfoKeys()),
      advised_time_(Now()),
      line_time_(Now()),
      line_progress_(progress) {}

void Reporter::Begin(const Plan& plan, std::string device) {
  report_.device = std::move(device);
  report_.useful_actors = UsefulActors(plan.grants);
  ways_to_learn_faster_ = WaysToLearnFaster(config_, plan);
  lineup_ = plan.lineup;
  // It goes by the trend of one agent's returns, and in a game those also follow its opponents.
  if (!lineup_) advisor_.emplace(config_, plan, line_progress_);
  cores_.Read();
  report_.save_time = Now();
  line_is_torn_ = !DropTornLines(folder_).ok();
}

void Reporter::NoteSave(const absl::Status& outcome) {
  if (outcome.ok()) report_.save_time = Now();
  report_.failed_saves += outcome.ok() ? 0 : 1;
  report_.save_error = outcome.message();
  greenroom::NoteSave(folder_.files(), folder_.path(), outcome);
}

void Reporter::NoteLag(int64_t lag) {
  lag_sum_ += lag;
  ++lag_count_;
}

void Reporter::NoteBusy(double seconds) {
  busy_seconds_ += seconds;
  report_.busy_seconds += seconds;
  last_batch_time_ = Now();
}

void Reporter::NoteChange(const Json& changes, const Plan& plan, const Progress& progress) {
  report_.changes.update(changes);
  MakeLineDue();
  // What it has seen was of another task, or of other options.
  if (advisor_) advisor_.emplace(config_, plan, progress);
}

bool Reporter::LineIsDue(const Progress& progress) const {
  if (progress.batches == line_progress_.batches) return false;
  const int64_t steps = progress.position() - line_progress_.position();
  return Now() - line_time_ >= config_.report_seconds ||
         steps >= config_.report_steps.value_or(progress.position() / 10 + 1);
}

void Reporter::WriteLine(const Progress& progress, MetricValues training) {
  if (progress.batches == line_progress_.batches && report_.changes.empty()) return;
  const double seconds = std::max(1e-9, progress.train_seconds - line_progress_.train_seconds);
  training["learner_busy"] = std::min(1.0, busy_seconds_ / seconds);
  if (lag_count_ > 0)
    training["policy_lag"] = static_cast<double>(lag_sum_) / static_cast<double>(lag_count_);
  Refresh(progress);
  const auto steps = static_cast<double>(StepsUsed(progress) - StepsUsed(line_progress_));
  const int64_t sampled = report_.grants.sampled_items - line_sampled_items_;
  if (sampled > 0 && steps > 0)
    training["samples_per_insert"] =
        static_cast<double>(sampled * config_.replay.table.stride) / steps;
  report_.steps_per_second = steps / seconds;
  report_.updates_per_second =
      static_cast<double>(progress.updates - line_progress_.updates) / seconds;
  report_.drawing_share = drawing_seconds_ / seconds;
  const double idle = report_.grants.idle_seconds;
  report_.idle_share = (idle - std::exchange(line_idle_seconds_, idle)) / seconds;
  report_.cores_busy = cores_.Read();
  report_.training = std::move(training);
  // It tells time by lines, so those that steps have made due are not for it.
  if (advisor_ && Now() - std::min(advised_time_, line_time_) >= config_.report_seconds) {
    advised_time_ = Now();
    advisor_->NoteLine(progress, report_.training);
    report_.learning_advice = advisor_->advice();
  }

  // Losing a line is no reason to lose the run. What is left of it must not spoil the next.
  const Json line = report_.ToMetricsLine();
  report_.changes = Json::object();
  absl::Status written = line_is_torn_ ? DropTornLines(folder_) : absl::OkStatus();
  if (written.ok()) written = folder_.files().Append(folder_.metrics(), DumpJson(line) + "\n");
  line_is_torn_ = !written.ok();
  written.Update(events_.Write(line));
  LOG_IF_EVERY_N_SEC(WARNING, !written.ok(), 60) << written.message();
  line_time_ = Now();
  line_progress_ = progress;
  line_sampled_items_ += sampled;
  busy_seconds_ = drawing_seconds_ = 0;
  lag_sum_ = lag_count_ = 0;
}

void Reporter::Post(const Progress& progress, const std::string& waiting_for) {
  const double waited = Now() - last_batch_time_;
  Refresh(progress);
  report_.waiting_for = waited > kSecondsBeforeShowingWait ? waiting_for : "";
  if (advisor_) advisor_->NoteEpisodes(progress);
  Diagnosis diagnosis = Diagnose(config_, report_, ways_to_learn_faster_);
  report_.bottleneck = std::move(diagnosis.bottleneck);
  report_.advice = std::move(diagnosis.advice);
  board_.Post(report_);
  // The threshold never falls, so a simulator that is always slow is not always in the log.
  if (waited > next_warning_) {
    LOG(WARNING) << "waiting " << next_warning_ << " s so far for " << waiting_for;
    next_warning_ *= 2;
  }
}

absl::Status Reporter::WriteSummary(const Progress& progress, const std::string& stop_reason,
                                    const std::string& error) {
  Refresh(progress);
  report_.stop_reason = stop_reason;
  board_.Post(report_);
  return folder_.files().WriteDurably(folder_.summary(),
                                      DumpJson(report_.ToSummary(stop_reason, error), 2) + "\n");
}

void Reporter::Refresh(const Progress& progress) {
  report_.progress = progress;
  const GrantBook& grants = cluster_.grants();
  report_.actors = grants.actors();
  report_.grants = grants.stats();
  report_.has_replay = cluster_.HasReplay();
  report_.replay_items = RouteOf(config_).ItemsHeld(grants);
  report_.seconds_left = report_.SecondsLeft(config_);
  report_.info.clear();
  for (size_t i = 0; i < info_keys_.size(); ++i) {
    if (const auto mean = progress.MeanInfo(i)) report_.info[info_keys_[i]] = *mean;
  }
  report_.returns.clear();
  for (size_t i = 0; lineup_ && i < lineup_->policies.size(); ++i) {
    if (const auto mean = progress.MeanReturnOf(i))
      report_.returns[lineup_->policies[i].name] = *mean;
  }
}

}  // namespace greenroom
