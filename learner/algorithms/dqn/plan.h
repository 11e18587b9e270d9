#pragma once

#include "learner/algorithms/off_policy_plan.h"

namespace greenroom {

struct Dqn final : OffPolicyAlgorithm {
  Dqn();
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  bool double_q = true;
  ActionValueHead value_head;
  double huber_delta = 0;
  std::optional<int64_t> average_updates;
  SupportOptions support = {.atoms = 1};
};

}  // namespace greenroom
