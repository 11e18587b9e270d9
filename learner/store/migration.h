// All that lets a stored run open as it was trained, whatever has changed since.
#pragma once

#include "learner/loop/trainer.h"
#include "learner/store/checkpoints.h"

namespace greenroom {

// A stored config lacks what defaults decided, such as which leaves are images, so that is read
// from the run's `policy`.
void KeepStoredChoices(const PolicyFile& policy, Config& config);

// Adds what a checkpoint of Greenroom 0.1 lacks. `fresh` has not yet been restored.
absl::Status Upgrade(const Config& config, Trainer& fresh, Checkpoint& checkpoint);

}  // namespace greenroom
