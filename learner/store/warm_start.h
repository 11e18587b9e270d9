// `init_from`: a new run takes what it can of another's weights and normalisers.
#pragma once

#include <string>
#include <vector>

#include "learner/loop/trainer.h"
#include "learner/store/checkpoints.h"

namespace greenroom {

// A run's newest checkpoint, or a policy file as a checkpoint that holds nothing else. Fails with
// kInvalidArgument.
absl::StatusOr<Checkpoint> LoadWarmStart(const Path& source, FileSystem& files = Disk());

// Has the new run see images as the weights of `source` learned to.
void SuitWarmStart(const Checkpoint& source, Config& config);

// A new value function's advantages are noise, and would undo a policy that comes without one. So
// this gives the run a warm-up, unless it has set its own.
absl::Status PlanWarmUp(const Checkpoint& source, Config& config);

// Copies whatever has the same name and shape, and returns a phrase for each thing that did not
// match. Optimisers and counts start afresh. Fails with kInvalidArgument if nothing matches.
absl::StatusOr<std::vector<std::string>> WarmStart(const Checkpoint& source, const Plan& plan,
                                                   Trainer& trainer);

}  // namespace greenroom
