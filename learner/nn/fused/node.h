// Autograd nodes whose passes are written by hand, as kernels.
#pragma once

#include <functional>

#include "learner/kernels/any.h"
#include "learner/nn/tensors.h"

namespace greenroom {

// Runs a kernel's indices from 0 up to `count` on `device`, where its arrays must be.
void Launch(const kernels::Any& kernel, int64_t count, at::Device device);

// Takes each output's gradient, which is undefined if nothing used that output, and returns each
// input's, which may be left undefined if the input does not need it.
using Backward = std::function<Tensors(const Tensors& output_gradients)>;

// Makes `outputs` differentiable, if gradients are on and any of `inputs` needs one. `backward`
// must not hold them, or they would never be freed.
void AttachBackward(const char* name, const Tensors& inputs, const Tensors& outputs,
                    Backward backward);

// The backward pass of a scalar of several `inputs` of one shape. `slopes` holds its derivatives by
// each in turn, which are still to be multiplied by the scalar `share`, if that is defined.
Backward ScaleSlopes(const Tensors& inputs, Tensor slopes, Tensor share = {});

// A float32 tensor's values in row-major order, on its own device. They are shared if they are in
// that order already. (const_data_ptr<T> is avoided throughout: GCC and Clang give it different
// names to link by.)
class Floats {
 public:
  explicit Floats(const Tensor& tensor);

  const float* data() const { return data_; }

 private:
  Tensor tensor_;
  const float* data_;
};

// Holds a kernel's inputs until it has been launched.
class KernelInputs {
 public:
  // Null for an undefined tensor.
  const float* operator()(const Tensor& tensor) {
    return tensor.defined() ? held_.emplace_back(tensor).data() : nullptr;
  }

 private:
  c10::SmallVector<Floats, 16> held_;
};

// An unfilled float32 tensor for the fused form, and where a kernel writes to one.
Tensor NewFloats(at::IntArrayRef shape, at::Device device = at::kCPU);
inline float* Out(const Tensor& tensor) { return tensor.data_ptr<float>(); }

}  // namespace greenroom
