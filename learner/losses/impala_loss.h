#pragma once

#include "learner/losses/returns.h"

namespace greenroom {

// Each is [T, B].
struct ImpalaInputs {
  Steps steps;
  Tensor behaviour_log_probs;
  Tensor next_values;
  // The gradient flows through these.
  Tensor log_probs;
  Tensor entropy;
  Tensor values;
};

struct ImpalaWeights {
  double policy = 1;
  double baseline = 0.5;
  Tensor entropy;  // A scalar.
};

struct ImpalaResult {
  Tensor loss;
  Tensor returns;
  // Means over the valid steps, unweighted.
  Tensor policy_loss;
  Tensor value_loss;
  Tensor entropy;
};

// IMPALA's loss (Espeholt et al., 2018): summed over time, and averaged over the batch.
ImpalaResult ImpalaLoss(const ImpalaInputs& inputs, const VTraceOptions& vtrace,
                        const ImpalaWeights& weights, Form form);

}  // namespace greenroom
