// Autograd nodes whose backward pass is written by hand.
#pragma once

#include <functional>

#include "learner/nn/tensors.h"

namespace greenroom {

// Takes each output's gradient, which is undefined if nothing used that output, and returns each
// input's, which may be left undefined if the input does not need it.
using Backward = std::function<Tensors(const Tensors& output_gradients)>;

// Makes `outputs` differentiable. `backward` must not hold them, or they would never be freed.
void AttachBackward(const char* name, const Tensors& inputs, const Tensors& outputs,
                    Backward backward);

// The backward pass of a scalar whose derivatives by its inputs are the rows of `derivatives`.
Backward ScaleRows(Tensor derivatives);

// A float32 CPU tensor's values in row-major order. They are shared if they are in that order
// already. (const_data_ptr<T> is avoided throughout: GCC and Clang give it different names to link
// by.)
class Floats {
 public:
  explicit Floats(const Tensor& tensor);

  const float* data() const { return data_; }
  float operator[](int64_t index) const { return data_[index]; }

 private:
  Tensor tensor_;
  const float* data_;
};

// An unfilled float32 CPU tensor.
Tensor NewFloats(at::IntArrayRef shape);

}  // namespace greenroom
