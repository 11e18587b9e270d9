#pragma once

#include <span>

#include "policy/file/policy_file.h"

namespace greenroom {

// Makes the inputs of a policy's graph for a batch of environments, step after step. It holds what
// passes from one step to the next: stacks of frames, and the state of a memory.
class PolicyInputs {
 public:
  explicit PolicyInputs(int64_t batch) : batch_(batch) {}

  // Comes before the first step, and forgets nothing.
  void Describe(const PolicyDescription& description);

  // Begins a step. `values` has a column for each of the description's Inputs(), which it fills.
  absl::Status Fill(const Columns& observations, std::span<const uint8_t> episode_starts,
                    Columns& values);

  // Ends the step, whose results are in `values`.
  void Remember(const Columns& values);

  // Goes on from another's step, whose inputs and results are in `values`.
  void Follow(const Columns& values);

  Columns Save() const;
  void Restore(const Columns& saved);

 private:
  void Stack(const Column& frames, std::span<const uint8_t> episode_starts, Column& stacks,
             Column& input) const;
  void Recall(std::span<const uint8_t> episode_starts, Column& input) const;

  int64_t batch_;
  Schema observation_schema_;
  int64_t frame_stack_ = 1;
  int64_t state_size_ = 0;
  Columns stacks_;  // With a frame stack, each observation's.
  Column state_;    // With a memory, as the last step left it.
};

}  // namespace greenroom
