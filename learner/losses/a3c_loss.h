#pragma once

#include "learner/nn/tensors.h"

namespace greenroom {

// All have one shape.
struct A3cInputs {
  Tensor advantages;
  Tensor returns;
  Tensor old_values;
  Tensor valid;
  // The gradient flows through these.
  Tensor log_probs;
  Tensor entropy;
  Tensor values;
  Tensor count;  // If defined, a scalar that sums are divided by in place of the valid rows.
};

struct A3cWeights {
  double policy = 1;
  double value = 0.5;
  double value_clip = 0;  // 0 for none.
  Tensor entropy;         // A scalar.
};

struct A3cResult {
  Tensor loss;
  // Its terms, unweighted.
  Tensor policy_loss;
  Tensor value_loss;
  Tensor entropy;
};

// The advantage actor-critic's loss (Mnih et al., 2016): a mean over the valid rows.
A3cResult A3cLoss(const A3cInputs& inputs, const A3cWeights& weights);

}  // namespace greenroom
