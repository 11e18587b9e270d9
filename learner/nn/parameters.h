#pragma once

#include "common/core/random.h"
#include "learner/nn/tensors.h"
#include "learner/plan.h"

namespace greenroom {

// A network's weights. The learned ones are views of one flat buffer, and their gradients of
// another, so that an optimiser step or an all-reduce is one pass.
class Parameters {
 public:
  // The starting values are the same on every device.
  Parameters(const Schema& schema, const std::map<std::string, WeightRule>& rules, Random& random,
             at::Device device);

  const TensorMap& named() const { return named_; }  // Statistics too.
  const Tensor& values() const { return values_; }
  const Tensor& gradients() const { return gradients_; }

  // Views, by weight, of a buffer that is laid out as values() is.
  TensorMap Split(const Tensor& flat) const;

 private:
  struct Slot {
    int64_t offset = 0;
    Shape shape;
  };

  std::map<std::string, Slot> slots_;
  Tensor values_;
  Tensor gradients_;
  TensorMap named_;
};

}  // namespace greenroom
