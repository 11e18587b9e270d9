// Single-threaded SIMD kernels for dense networks. The instruction set is chosen at run time.
// Matrices are row-major and need no alignment.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"

namespace greenroom::kernels {

enum class Activation : uint8_t { kNone, kRelu, kTanh };

absl::StatusOr<Activation> ParseActivation(std::string_view name);

// y = activation(x · weight + bias)
struct Dense {
  int64_t inputs = 0;
  int64_t outputs = 0;
  Activation activation = Activation::kNone;
  const float* weight = nullptr;  // [inputs, outputs]
  const float* bias = nullptr;    // [outputs]
  // Whether y, or dx, already holds a term to add to, before any activation.
  bool accumulates = false;
};

// x is [rows, inputs] and y is [rows, outputs].
void DenseForward(const Dense& layer, int64_t rows, const float* x, float* y);

void Activate(Activation activation, std::span<float> values);

// Turns `gradient` from the gradient of an activation's result `y` into that of its argument.
void ActivationBackward(Activation activation, const float* y, std::span<float> gradient);

// Adds to the parameters' gradients. `dz` is the gradient before the activation.
void DenseParameterGradients(const Dense& layer, int64_t rows, const float* x, const float* dz,
                             float* weight_gradient, float* bias_gradient);

// dx = dz · transposed, where `transposed` is the weight as Transpose leaves it. If the layer's
// input `x` came from the activation `before`, dx is taken on back through that.
void DenseInputGradient(const Dense& layer, int64_t rows, const float* transposed, const float* dz,
                        float* dx, Activation before = Activation::kNone, const float* x = nullptr);

void Transpose(const float* matrix, int64_t rows, int64_t columns, float* transposed);

bool AllFinite(std::span<const float> values);

// Makes the calling thread treat denormal numbers as zero. They slow trained networks many times.
void FlushDenormals();

}  // namespace greenroom::kernels
