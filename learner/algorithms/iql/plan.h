#pragma once

#include "learner/algorithms/off_policy_plan.h"

namespace greenroom {

// The critic's value of a state, beside its two of an action.
inline constexpr const char* kStateValue = "v";

struct Iql final : ContinuousAlgorithm {
  Iql();
  bool offline() const override { return true; }
  void Declare(Options options) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  double expectile = 0.7;
  double inverse_temperature = 3;
  double max_weight = 100;
  int64_t average_updates = 2000;
};

}  // namespace greenroom
