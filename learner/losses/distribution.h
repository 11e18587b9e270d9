// The learner's side of the heads in policy/acting/heads.cc.
#pragma once

#include <string_view>

#include "learner/nn/tensors.h"

namespace greenroom {

// Each is [N], and differentiable in the distribution's parameters.
struct ActionStatistics {
  Tensor log_prob;
  Tensor entropy;
  Tensor kl;  // KL(old ‖ new). Undefined without old parameters.
};

// "categorical": the parameters are {logits [N, A]}, and `actions` is int64 [N].
// "gaussian": they are {mean [N, D], log_std [N, D]}, and `actions` holds [N, D] numbers.
// `old_parameters` has the same form, or is empty.
ActionStatistics EvaluateActions(std::string_view distribution, const Tensors& parameters,
                                 const Tensor& actions, const Tensors& old_parameters, Form form);

// Of independent parts of one action. `total` may be undefined so far.
void Accumulate(const ActionStatistics& part, ActionStatistics& total);

// "multi_categorical": `logits` [N, the sum of `counts`] has each element's in turn, and `actions`
// is int64 [N, elements]. `old_parameters` is {logits}, or empty.
ActionStatistics EvaluateMultiCategorical(const Tensor& logits, const std::vector<int64_t>& counts,
                                          const Tensor& actions, const Tensors& old_parameters,
                                          Form form);

// [N]: the log barrier (Agarwal et al., 2021), which is -log p summed over the choices that are not
// masked. Unlike entropy's, its gradient does not fade as a choice becomes unlikely.
Tensor LogBarrier(const Tensor& logits);

struct SquashedSample {
  Tensor actions;    // [N, D], within [-1, 1]
  Tensor log_probs;  // [N]
};

// "squashed_gaussian": tanh(mean + std · noise), differentiable in the parameters. All are [N, D].
SquashedSample SampleSquashed(const Tensor& mean, const Tensor& log_std, const Tensor& noise,
                              Form form = Form::kPlain);

}  // namespace greenroom
