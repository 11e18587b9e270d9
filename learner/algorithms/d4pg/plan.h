#pragma once

#include "learner/algorithms/off_policy_plan.h"

namespace greenroom {

struct D4pg final : ContinuousAlgorithm {
  D4pg();
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  double critic_l2 = 0;
  SupportOptions support;
};

}  // namespace greenroom
