// A ReLU unit is dead if it is 0 for every input, so that no gradient reaches it. That shows in
// Adam's moments of its bias, at no cost: the first fades a hundred times as fast as the second.
#pragma once

#include <map>
#include <string>

#include "learner/nn/tensors.h"
#include "learner/plan.h"

namespace greenroom {

class DeadUnits {
 public:
  // `state` is an update's, and holds Adam::State for each network that learns.
  DeadUnits(const std::map<std::string, NetworkPlan>& networks, const TensorMap& state);

  // The share of the ReLU units that have had no gradient for about 100 optimiser steps, or ever.
  // Undefined if the networks have none.
  Tensor Share() const;

 private:
  Tensors means_;
  Tensors variances_;
};

}  // namespace greenroom
