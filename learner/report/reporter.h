#pragma once

#include <optional>
#include <string>

#include "common/os/machine.h"
#include "common/os/run_folder.h"
#include "learner/loop/cluster.h"
#include "learner/report/event_file.h"
#include "learner/report/learning_advisor.h"
#include "learner/report/report.h"

namespace greenroom {

// Turns what the learner's loop notes into reports: on the board, in metrics.jsonl, for
// TensorBoard and in the log.
class Reporter {
 public:
  Reporter(const Config& config, RunFolder folder, ReportBoard& board, Cluster& cluster,
           int64_t incarnation, const Progress& progress);

  void Begin(const Plan& plan, std::string device);
  void NoteLag(int64_t lag);
  void NoteDrawing(double seconds) { drawing_seconds_ += seconds; }
  void NoteSave(const absl::Status& outcome);
  void NoteBusy(double seconds);  // A batch has been learned from, in so long.

  // Keys have been set, or with none, a stage has ended. There may be no `plan` yet.
  void NoteChange(const Json& changes, const Plan& plan, const Progress& progress);

  void MakeLineDue() { line_time_ = -config_.report_seconds; }
  bool LineIsDue(const Progress& progress) const;
  void WriteLine(const Progress& progress, MetricValues training);

  // Updates the board. `waiting_for` shows, and is logged, only once the wait has been long.
  void Post(const Progress& progress, const std::string& waiting_for);

  absl::Status WriteSummary(const Progress& progress, const std::string& stop_reason,
                            const std::string& error);

 private:
  void Refresh(const Progress& progress);

  const Config& config_;
  const RunFolder folder_;
  ReportBoard& board_;
  Cluster& cluster_;
  EventFile events_;
  Report report_;
  CoreMeter cores_;
  std::string ways_to_learn_faster_;
  std::optional<LearningAdvisor> advisor_;  // Once there is a plan.
  std::shared_ptr<const Lineup> lineup_;
  double last_batch_time_ = 0;
  double next_warning_ = 0;
  bool line_is_torn_ = false;
  const std::vector<std::string> info_keys_;
  double advised_time_ = 0;

  // Since the last line:
  double line_time_ = 0;
  Progress line_progress_;
  int64_t line_sampled_items_ = 0;
  double line_idle_seconds_ = 0;
  double busy_seconds_ = 0;
  double drawing_seconds_ = 0;
  int64_t lag_sum_ = 0;
  int64_t lag_count_ = 0;
};

}  // namespace greenroom
