#pragma once

#include <array>

#include "learner/losses/distribution.h"

namespace greenroom {

// Each is [N].
struct PpoInputs {
  Tensor old_log_probs;
  Tensor old_values;
  Tensor advantages;
  Tensor returns;
  Tensor valid;
  // The gradient flows through these.
  ActionStatistics policy;
  Tensor values;
  Tensor count;  // If defined, a scalar that sums are divided by in place of the valid rows.
};

// The tensors are scalars, which may change from one step to the next.
struct PpoWeights {
  Tensor clip;
  double value_clip = 0;  // 0 for none.
  double policy = 1;
  double value = 0.5;
  Tensor entropy;
  Tensor kl;
};

struct PpoResult {
  static constexpr std::array<const char*, 6> kNames = {"kl",      "policy_loss", "value_loss",
                                                        "entropy", "approx_kl",   "clip_fraction"};

  Tensor kl() const { return statistics[0]; }

  Tensor loss;
  Tensor statistics;  // Unweighted, in the order of kNames.
};

// (V - R)², or with a `clip` above 0, the larger of that and the same for V held within `clip` of
// its old value.
Tensor ValueErrors(const Tensor& values, const Tensor& old_values, const Tensor& returns,
                   double clip);

// PPO's loss (Schulman et al., 2017), with both the clipped surrogate and the KL penalty: a mean
// over the valid rows.
PpoResult PpoLoss(const PpoInputs& inputs, const PpoWeights& weights, Form form);

}  // namespace greenroom
