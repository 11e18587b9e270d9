#pragma once

#include "learner/algorithms/off_policy_plan.h"
#include "learner/algorithms/update.h"

namespace greenroom {

// Keeps a value distribution's atoms evenly spread from v_min to v_max.
//
// An end that the user has not set only ever moves outwards, from 0. A target R + d·V maps any
// range that holds R / (1 - d) into itself, so one that holds this for every transition seen clamps
// nothing.
class Support {
 public:
  // It writes them to each network that has the weight kSupport.
  Support(Workshop& workshop, const SupportOptions& options);

  const Tensor& atoms() const { return copies_.front(); }
  void Cover(const NStepReturns& returns);
  TensorMap State() const { return {{"bounds", bounds_}}; }

 private:
  Workshop& workshop_;
  const SupportOptions& options_;
  Tensors copies_;
  Tensor bounds_;
};

}  // namespace greenroom
