// Layer normalisation (Ba, Kiros and Hinton, 2016), as single-threaded SIMD kernels.
#pragma once

#include <cstdint>

#include "common/data/kernels.h"

namespace greenroom::kernels {

// y = activation((x - mean) / sqrt(variance + epsilon) · gain + bias), where the mean and the
// variance are those of all `size` numbers of x. The gain and the bias repeat every `width`.
struct LayerNorm {
  int64_t size = 0;
  int64_t width = 0;
  float epsilon = 0;
  Activation activation = Activation::kNone;
  const float* gain = nullptr;
  const float* bias = nullptr;
};

// Both take `rows` examples of `size` numbers.
void LayerNormForward(const LayerNorm& layer, int64_t rows, const float* x, float* y);

// Fills `dx`, and adds to the other two gradients.
void LayerNormBackward(const LayerNorm& layer, int64_t rows, const float* x, const float* dy,
                       float* dx, float* gain_gradient, float* bias_gradient);

}  // namespace greenroom::kernels
