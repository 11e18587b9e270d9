#pragma once

#include "learner/algorithms/actor_critic_plan.h"

namespace greenroom {

struct A3c final : AsynchronousAlgorithm {
  A3c();
  void Declare(Options options) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  double value_weight = 0.5;
  double value_clip = 0;
};

}  // namespace greenroom
