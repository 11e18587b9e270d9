// How a run is doing, and the forms in which that is told.
#pragma once

#include <optional>
#include <string>

#include "common/data/json.h"
#include "common/monitoring/metrics.h"
#include "common/os/mutex.h"
#include "learner/config.h"
#include "learner/loop/grant_book.h"
#include "learner/loop/progress.h"
#include "learner/loop/trainer.h"

namespace greenroom {

struct Report {
  Json ToMetricsLine() const;
  Json ToSummary(const std::string& reason, const std::string& error) const;
  void Collect(MetricSink& sink) const;
  std::optional<double> SecondsLeft(const Config& config) const;

  Progress progress;
  int64_t first_env_steps = 0;  // When this learner started.
  int64_t incarnation = 0;
  bool offline = false;
  int64_t actors = 0;
  std::optional<int64_t> useful_actors;
  bool has_replay = false;
  std::optional<int64_t> replay_items;  // Off-policy.
  GrantStats grants;
  double busy_seconds = 0;          // This learner's.
  std::optional<double> save_time;  // Of its last checkpoint, or of its start.
  int64_t failed_saves = 0;
  std::string save_error;   // Why the last one failed, if it did.
  std::string stop_reason;  // Empty while it trains.
  std::optional<double> seconds_left;
  std::string device;
  std::string waiting_for;  // Empty unless the learner has been waiting for a while.
  std::string bottleneck = "none";
  std::string advice;
  std::string learning_advice;  // Empty unless the run seems not to learn.
  // Over the time between the last two lines of metrics.jsonl:
  double steps_per_second = 0;  // Those that were learned from.
  double updates_per_second = 0;
  double drawing_share = 0;  // Of the time, spent waiting for replay to draw a batch.
  double idle_share = 0;     // Of the time, in which some actor had no grant.
  double cores_busy = 0;     // As CoreMeter reads it.
  MetricValues training;
  Json changes = Json::object();  // The keys that have been set.
  MetricValues info;              // By EnvConfig::InfoKeys, over the recent episodes.
  MetricValues returns;           // The same for each policy of a game.
};

// Hands the latest report from the learner's loop to its servers. Thread-safe.
class ReportBoard {
 public:
  void Post(Report report) {
    const MutexLock lock(mutex_);
    report_ = std::move(report);
  }
  Report Latest() const {
    const MutexLock lock(mutex_);
    return report_;
  }

 private:
  mutable Mutex mutex_;
  Report report_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
