// The steps that PPO's update takes on a search batch, in place of its own.
#pragma once

#include "learner/algorithms/actor_critic.h"
#include "learner/algorithms/ppo/plan.h"
#include "learner/algorithms/ppo/rows.h"

namespace greenroom {

class SearchUpdate {
 public:
  // All three must outlive it.
  SearchUpdate(Workshop& workshop, const Ppo& options, ActorCritic& agent);

  // Puts the reward normaliser's present scale in the policy, for the actors.
  void PublishRewardScale();

  // The rows of the batch's stretches, with their targets.
  PpoRows FollowStretches(const TensorMap& batch);

  // One optimiser step.
  void Imitate(const PpoRows& rows);

 private:
  Workshop& workshop_;
  const Ppo& options_;
  ActorCritic& agent_;
  Tensor reward_scale_;
};

}  // namespace greenroom
