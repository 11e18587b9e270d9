#pragma once

#include <optional>

#include "learner/algorithms/actor_critic_plan.h"
#include "learner/algorithms/ppo/search_plan.h"

namespace greenroom {

struct Ppo final : Algorithm {
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  ActorCriticOptions common = {.rollout_steps = 128,
                               .lambda = 0.95,
                               .learning_rate = Schedule::Constant(3e-4),
                               .max_grad_norm = 0.5};
  MinibatchOptions batches = {.epochs = 10, .batch_size = 64};
  double barrier_weight = 0;
  Schedule clip = Schedule::Constant(0.2);
  double value_clip = 0;
  double value_weight = 0.5;
  std::optional<double> kl_weight;
  std::optional<double> kl_target;
  bool normalize_advantages = true;
  PpoSearch search;
};

}  // namespace greenroom
