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
    int64_t weights() const {
      int64_t count = 0;
      for (const Term& term : terms) count += term.weight.numel();
      return count;
    }

    std::vector<Term> terms;
    kernels::Activation activation = kernels::Activation::kNone;
  };

  size_t inputs = 0;
  std::vector<Layer> layers;
  std::vector<size_t> outputs;
};

// Layers that share only the inputs, as a policy's and a value's do, or two critics', can run side
// by side.
struct MlpHalves {
  std::vector<Mlp> mlps;          // One or two, each with all the inputs.
  std::vector<size_t> of_output;  // Which has each output of the whole. They keep their order.
};

// Runs an MLP on the CPU, on inputs of [rows, width], as one autograd node. Its backward pass adds
// straight to the weights' grad(), unless they do not require one; it uses the weights as they are
// then, so they must not change in between.
class FusedMlp {
 public:
  explicit FusedMlp(MlpHalves halves)
      : halves_(std::make_shared<const MlpHalves>(std::move(halves))) {}

  Tensors operator()(const Tensors& inputs) const;

 private:
  std::shared_ptr<const MlpHalves> halves_;
};

}  // namespace greenroom
