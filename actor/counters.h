#pragma once

#include <atomic>
#include <optional>

#include "actor/chunk_maker.h"
#include "common/monitoring/metrics.h"
#include "common/os/clock.h"
#include "common/os/mutex.h"
#include "greenroom/v1/learner.pb.h"

namespace greenroom {

// What an actor has done, for all the learners that it has had. Thread-safe.
class ActorCounters : public StepCounts {
 public:
  void SetBusy(bool busy) {
    const MutexLock lock(mutex_);
    const double now = Now();
    busy_seconds_ += now - busy_since_.value_or(now);
    busy_since_ = busy ? std::optional(now) : std::nullopt;
  }

  void Collect(MetricSink& sink) const {
    sink.Counter("actor_steps_total", "Steps that this actor has taken.", steps, {});
    sink.Counter("actor_chunks_total", "Chunks that it has stored in replay.", stored, {});
    sink.Counter("actor_dropped_chunks_total", "Chunks whose shard left.", dropped, {});
    sink.Counter("actor_joins_total", "Times that it has joined a learner.", joins, {});
    sink.Counter("actor_interrupted_episodes_total", "Episodes that a simulator's crash cut short.",
                 interrupted_episodes, {});
    sink.TimeCounter("actor_busy_seconds_total", "Time spent on grants.", BusySeconds(), {});
    sink.Gauge("actor_queued_chunks", "Chunks on their way to replay.", queued, {});
  }

  void Probe(v1::Vitals& vitals) const {
    vitals.set_steps(steps);
    vitals.set_chunk_steps(steps - sent_steps);
    vitals.set_busy(BusySeconds());
  }

  std::atomic<int64_t> stored = 0;
  std::atomic<int64_t> dropped = 0;
  std::atomic<int64_t> joins = 0;

  std::atomic<int> queued = 0;

 private:
  double BusySeconds() const {
    const MutexLock lock(mutex_);
    return busy_seconds_ + (busy_since_ ? Now() - *busy_since_ : 0);
  }

  mutable Mutex mutex_;
  double busy_seconds_ GR_GUARDED_BY(mutex_) = 0;
  std::optional<double> busy_since_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
