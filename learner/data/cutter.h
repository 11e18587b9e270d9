#pragma once

#include <functional>

#include "learner/plan.h"

namespace greenroom {

// Lays episodes end to end, and cuts them into chunks that overlap as an actor's do, so that a
// table finds each item once. The policy's own outputs, and the state of its memory, are 0.
class Cutter {
 public:
  using Take = std::function<absl::Status(Columns chunk)>;

  static absl::StatusOr<Cutter> Make(const Plan& plan, Take take);

  // Each has one entry. After an episode's last step comes its final observation, alone.
  absl::Status AddStep(const Columns& observations, const Columns& actions, float reward,
                       bool terminated, bool truncated);
  absl::Status AddFinal(const Columns& observations);

  // Hands over all that it still holds.
  absl::Status Finish();

 private:
  Cutter() = default;

  void Set(const Columns& entries);
  absl::Status Observe(const Columns& observations);

  Take take_;
  Schema schema_;
  int64_t repeated_rows_ = 0;
  int64_t item_rows_ = 0;
  int64_t rows_ = 0;  // Of a whole chunk.
  Columns chunk_;
  int64_t row_ = 0;  // The next to fill.
};

}  // namespace greenroom
