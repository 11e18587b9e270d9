// R2D2's loss (Kapturowski et al., 2019).
#pragma once

#include "learner/losses/returns.h"

namespace greenroom {

// sign(x)·(√(|x| + 1) - 1) + x/1000 (Pohlen et al., 2018), and its inverse.
Tensor Rescale(const Tensor& x);
Tensor Unscale(const Tensor& x);

struct SequenceOptions {
  double gamma = 0.99;
  int64_t n_step = 1;
  bool rescale = true;
  double max_priority_weight = 0.9;
};

// The first T rows are learned from, and the rest only complete their targets.
struct SequenceInputs {
  Steps steps;          // [T + n_step - 1, B]
  Tensor state_values;  // [T + n_step, B]: what a target may bootstrap from.
  Tensor weights;       // [B]
  Tensor taken_values;  // [T, B]. The gradient flows through it.
};

struct SequenceResult {
  Tensor loss;        // Half the squared n-step error, as a mean over the rows.
  Tensor priorities;  // [B]
};

SequenceResult SequenceLoss(const SequenceInputs& inputs, const SequenceOptions& options);

}  // namespace greenroom
