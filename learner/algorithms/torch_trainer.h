#pragma once

#include "learner/trainer.h"

namespace greenroom {

// Fails with kInvalidArgument if `device` names a GPU that is not there.
absl::Status CheckDeviceExists(const std::string& device);

// A TrainerFactory that runs the config's algorithm in LibTorch. Its exceptions end here.
absl::StatusOr<std::unique_ptr<Trainer>> MakeTorchTrainer(const Config& config, const Plan& plan,
                                                          int threads);

}  // namespace greenroom
