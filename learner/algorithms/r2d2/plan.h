#pragma once

#include "learner/algorithms/off_policy_plan.h"

namespace greenroom {

struct R2d2 final : OffPolicyAlgorithm, SequenceShape {
  R2d2();
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;
  bool remembers() const override { return true; }

  ActionValueHead value_head;
  bool rescale_values = true;
  double max_priority_weight = 0.9;
};

}  // namespace greenroom
