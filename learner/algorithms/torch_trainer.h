#pragma once

#include "learner/group/peers.h"
#include "learner/loop/trainer.h"

namespace greenroom {

class Accelerator;

// A TrainerFactory that runs the config's algorithm in LibTorch. Its exceptions end here.
// `peers`, if there are several learners, must outlive the trainer. So must `accelerator`, which
// takes the place of the config's device.
absl::StatusOr<std::unique_ptr<Trainer>> MakeTorchTrainer(const Config& config, const Plan& plan,
                                                          int threads, Peers* peers = nullptr,
                                                          Accelerator* accelerator = nullptr);

}  // namespace greenroom
