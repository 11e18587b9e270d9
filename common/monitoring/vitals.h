#pragma once

#include <functional>

#include "common/os/clock.h"
#include "common/os/machine.h"
#include "common/os/mutex.h"
#include "greenroom/v1/learner.pb.h"

namespace greenroom {

// Turns a process's totals into rates. Thread-safe.
class VitalsMeter {
 public:
  // Fills in a role's own figures, with all its busy seconds so far as `busy`.
  using Probe = std::function<void(v1::Vitals&)>;

  explicit VitalsMeter(Probe probe = nullptr) : probe_(std::move(probe)) {}

  // The rates are those between two calls that were at least a second apart.
  v1::Vitals Read() {
    const MutexLock lock(mutex_);
    v1::Vitals totals;
    if (probe_) probe_(totals);
    totals.set_resident_bytes(ResidentBytes());
    totals.set_cpu(CpuSeconds());
    if (const double seconds = Now() - time_; seconds >= 1) {
      rates_.set_cpu((totals.cpu() - totals_.cpu()) / seconds);
      rates_.set_busy(std::clamp((totals.busy() - totals_.busy()) / seconds, 0.0, 1.0));
      rates_.set_steps_per_second(static_cast<double>(totals.steps() - totals_.steps()) / seconds);
      totals_ = totals;
      time_ += seconds;
    }
    totals.set_cpu(rates_.cpu());
    totals.set_busy(rates_.busy());
    totals.set_steps_per_second(rates_.steps_per_second());
    return totals;
  }

 private:
  const Probe probe_;
  Mutex mutex_;
  double time_ GR_GUARDED_BY(mutex_) = Now();
  v1::Vitals totals_ GR_GUARDED_BY(mutex_);
  v1::Vitals rates_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
