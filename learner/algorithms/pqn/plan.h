#pragma once

#include <optional>

#include "learner/algorithms/actor_critic_plan.h"

namespace greenroom {

inline constexpr const char* kActionValues = "q";

struct Pqn final : Algorithm {
  bool explores() const override { return true; }
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  ActorCriticOptions common = {.rollout_steps = 32,
                               .lambda = 0.65,
                               .learning_rate = Schedule::Constant(5e-4),
                               .adam_epsilon = 1e-8,
                               .max_grad_norm = 10};
  MinibatchOptions batches = {.epochs = 4, .batch_size = 128};
};

}  // namespace greenroom
