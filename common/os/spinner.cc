#include "common/os/spinner.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "common/os/clock.h"
#include "common/os/machine.h"

namespace greenroom {

bool Spinner::SuitsMachine() {
  auto cores = static_cast<int>(std::thread::hardware_concurrency());
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) cores = CPU_COUNT(&set);
  return cores > 1 && AvailableCores() >= cores;
}

bool Spinner::Wants() {
  if (resting_ == 0) return true;
  --resting_;
  return false;
}

void Spinner::Spin(absl::FunctionRef<bool()> ready) {
  constexpr double kLongestSpin = 300e-6;
  constexpr double kLongestLoneYield = 15e-6;  // In a longer one, another thread has run.
  const double start = Now();
  bool worthwhile = true;
  for (double before = start; worthwhile && !ready();) {
    std::this_thread::yield();
    const double now = Now();
    worthwhile = now - before < kLongestLoneYield && now - start < kLongestSpin;
    before = now;
  }
  Record(worthwhile);
}

void Spinner::Record(bool paid_off) {
  debt_ = paid_off ? std::max<int64_t>(debt_ - 1, 0) : debt_ + kMissCost;
  if (debt_ >= kMostDebt) {
    streak_ = debt_ = 0;
    resting_ = next_rest_;
    next_rest_ = std::min(2 * next_rest_, kLongestRest);
  } else if (++streak_ % kStreakToForgive == 0) {
    next_rest_ = std::max(next_rest_ / 4, kShortestRest);
  }
}

}  // namespace greenroom
