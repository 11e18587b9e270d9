#pragma once

#include "learner/loop/trainer.h"

namespace greenroom {

// A trainer for each of the plan's policies, behind one. Its batches, weights and state have a part
// for each, as SplitByPolicy has them, and its metrics are called "POLICY/NAME". With one policy it
// is that policy's own trainer.
absl::StatusOr<std::unique_ptr<Trainer>> MakeJointTrainer(const TrainerFactory& make_trainer,
                                                          const Config& config, const Plan& plan);

}  // namespace greenroom
