// What `ppo.search` adds to PPO's plan.
#pragma once

#include "learner/algorithms/actor_critic_plan.h"
#include "policy/recording/search_plan.h"

namespace greenroom {

struct PpoSearch {
  void Declare(Options options);
  bool operator==(const PpoSearch&) const = default;

  bool enabled() const { return tree.enabled(); }
  absl::Status Check(const Config& config) const;

  // Has the actors search, and publishes what they need for it: the values and their scale.
  absl::Status AddTo(Plan& plan, const ActorCriticOptions& common) const;

  // Whether the batch that comes `env_steps` into the run is learned from by imitation.
  bool IsSearchBatch(const Config& config, const Plan& plan, int64_t env_steps) const;

  SearchOptions tree;
  double imitation_weight = 1;
  double entropy_share = 0;
};

}  // namespace greenroom
