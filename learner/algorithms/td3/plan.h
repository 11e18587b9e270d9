#pragma once

#include "learner/algorithms/off_policy_plan.h"

namespace greenroom {

struct Td3 final : ContinuousAlgorithm {
  Td3();
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  int64_t policy_delay = 2;
  double target_noise = 0.2;
  double target_noise_clip = 0.5;
};

}  // namespace greenroom
