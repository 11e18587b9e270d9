// Waking a core that has gone idle can take as long as a fast simulator's step. So while steps are
// short and nobody else wants their cores, an actor and its worker wait for each other awake. So do
// the learner and its partner.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace greenroom {

class Spinner {
 public:
  // Whether this process has two cores, and no quota that spinning would use up.
  static bool SuitsMachine();

  // Whether to spin in the next wait. After a run of misses it rests, for longer if another follows
  // soon. A lone miss may be only an interrupt.
  bool Wants();

  // Returns when `ready` holds, or when it is time to sleep instead.
  void Spin(absl::FunctionRef<bool()> ready);

  // Spin calls this.
  void Record(bool paid_off);

 private:
  static constexpr int64_t kShortestRest = 8;  // In waits, as are the others.
  static constexpr int64_t kLongestRest = 4096;
  static constexpr int64_t kStreakToForgive = 256;
  static constexpr int64_t kMissCost = 4;  // In hits.
  static constexpr int64_t kMostDebt = 4 * kMissCost;

  int64_t resting_ = 0;
  int64_t next_rest_ = kShortestRest;
  int64_t streak_ = 0;  // Spins since the last rest.
  int64_t debt_ = 0;
};

}  // namespace greenroom
