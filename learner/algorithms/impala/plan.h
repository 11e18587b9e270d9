#pragma once

#include "learner/algorithms/actor_critic_plan.h"

namespace greenroom {

struct Impala final : AsynchronousAlgorithm {
  Impala();
  void Declare(Options options) override;

  double baseline_weight = 0.5;
  double rho_clip = 1;
  double c_clip = 1;
  double policy_rho_clip = 1;
};

}  // namespace greenroom
