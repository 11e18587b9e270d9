// Categorical value distributions (Bellemare, Dabney and Munos, 2017).
#pragma once

#include "learner/losses/returns.h"

namespace greenroom {

// Moves the mass `probs` [N, M] at `atoms` [N, M] onto `support` [K], which rises but need not be
// even. Each atom is clamped to the support, and its mass split between its two neighbours.
Tensor Project(const Tensor& atoms, const Tensor& probs, const Tensor& support, Form form);

struct DistributionalResult {
  Tensor cross_entropy;  // [N], unweighted.
  Tensor loss;           // The mean of weights · cross_entropy.
  Tensor clamped_mass;   // The targets' mean mass outside the support, which shows one too narrow.
};

// The cross-entropy of `logits` [N, K] to the projection of (rewards + discounts · support,
// next_probs). The gradient flows only through `logits`.
DistributionalResult DistributionalLoss(const Tensor& logits, const NStepReturns& returns,
                                        const Tensor& next_probs, const Tensor& support,
                                        const Tensor& weights, Form form);

}  // namespace greenroom
