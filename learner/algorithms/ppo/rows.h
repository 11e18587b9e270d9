#pragma once

#include <tuple>

#include "learner/nn/tensors.h"

namespace greenroom {

// Rows of experience: in any order, or with a memory, whole sequences, time-major. Those of a
// search have no actions, log_probs or advantages.
struct PpoRows {
  auto Tie() {
    return std::tie(inputs, actions, log_probs, values, advantages, returns, valid, policy, masks);
  }

  Tensors inputs;
  Tensors actions;
  Tensor log_probs;
  Tensor values;
  Tensor advantages;
  Tensor returns;
  Tensor valid;
  Tensors policy;  // The parameters that the actions were drawn with, or that a search arrived at.
  Tensors masks;
};

}  // namespace greenroom
