#pragma once

#include "learner/algorithms/off_policy_plan.h"

namespace greenroom {

struct Bc final : Algorithm, SequenceShape {
  Bc();
  bool offline() const override { return true; }
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  int64_t batch_size = 256;
  Schedule learning_rate = Schedule::Constant(1e-3);
  double adam_epsilon = 1e-8;
  double max_grad_norm = 1;
  double held_out = 0.1;
  double least_std = 0.1;
  bool normalize_observations = true;
  int64_t updates_per_policy = 50;
  int64_t average_updates = 2000;
};

}  // namespace greenroom
