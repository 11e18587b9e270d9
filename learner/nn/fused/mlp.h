#pragma once

#include <memory>
#include <vector>

#include "common/data/kernels.h"
#include "learner/nn/tensors.h"

namespace greenroom {

// Dense layers that may fork and join. Values are numbered: the inputs, and then each layer's.
struct Mlp {
  struct Term {
    size_t input = 0;
    Tensor weight;  // [inputs, outputs]
    Tensor bias;
  };
  // activation(the sum of its terms' input · weight + bias)
  struct Layer {
    std::vector<Term> terms;
    kernels::Activation activation = kernels::Activation::kNone;
  };

  size_t inputs = 0;
  std::vector<Layer> layers;
  std::vector<size_t> outputs;
};

// Runs `mlp` on the CPU, on inputs of [rows, width], as one autograd node. Its backward pass adds
// straight to the weights' grad(), unless they do not require one; it uses the weights as they are
// then, so they must not change in between.
Tensors FusedMlp(const std::shared_ptr<const Mlp>& mlp, const Tensors& inputs);

}  // namespace greenroom
