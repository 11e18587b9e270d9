// Simple policy optimisation: PPO with a quadratic penalty on the ratio, in place of its clip.
#pragma once

#include "learner/algorithms/actor_critic_plan.h"

namespace spo {

struct Spo final : greenroom::AsynchronousAlgorithm {
  Spo();
  void Declare(greenroom::Options options) override;

  int64_t epochs = 8;
  double epsilon = 0.2;
};

}  // namespace spo
