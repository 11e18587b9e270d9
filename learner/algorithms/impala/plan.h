#pragma once

#include <optional>

#include "learner/algorithms/actor_critic_plan.h"

namespace greenroom {

struct Impala final : Algorithm {
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  ActorCriticOptions common = {.rollout_steps = 16,
                               .learning_rate = Schedule::Constant(1e-3),
                               .max_grad_norm = 40,
                               .entropy_weight = Schedule::Constant(0.001)};
  std::optional<int64_t> batch_size;
  std::optional<int64_t> max_lag;
  double baseline_weight = 0.5;
  double rho_clip = 1;
  double c_clip = 1;
  double policy_rho_clip = 1;
};

}  // namespace greenroom
