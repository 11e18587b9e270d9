#pragma once

#include <vector>

#include "common/core/kernels.h"
#include "learner/nn/tensors.h"

namespace greenroom {

struct DenseLayer {
  Tensor weight;  // [inputs, outputs]
  Tensor bias;
  kernels::Activation activation = kernels::Activation::kNone;
};

// A run of dense layers on `input` [rows, inputs], as one autograd node. Its backward pass adds
// straight to the weights' grad(), unless they do not require one; it uses the weights as they are
// then, so they must not change in between.
Tensor FusedMlp(const std::shared_ptr<const std::vector<DenseLayer>>& layers, const Tensor& input);

}  // namespace greenroom
