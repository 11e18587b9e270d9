// A convolution and its gradients, as single-threaded SIMD kernels. Each is a matrix product that
// reads its windows where they lie in the image, so no window is ever copied.
#pragma once

#include <cstdint>
#include <vector>

namespace greenroom::kernels {

// An image is [frames, height, width, channels], with any padding counted in, and a result is
// [places, filters]. A window is [frames, kernel, kernel, channels].
struct ConvolutionShape {
  int64_t Places(int64_t side) const { return (side - kernel) / stride + 1; }
  int64_t places() const { return Places(height) * Places(width); }
  int64_t window() const { return frames * kernel * kernel * channels; }
  int64_t image() const { return frames * height * width * channels; }

  int64_t frames = 1;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t filters = 0;
};

// Each call takes `count` images, and at most block(). Thread-safe.
class Convolution {
 public:
  explicit Convolution(const ConvolutionShape& shape);

  // As many images as keep the arithmetic busy, and still stay in the cache.
  int64_t block() const { return block_; }

  // `weight` is [window, filters].
  void Forward(int64_t count, const float* x, const float* weight, const float* bias, bool relu,
               float* y) const;

  // `dz` is the gradient before the ReLU. `weight_gradient` is [window, filters].
  void AddParameterGradients(int64_t count, const float* x, const float* dz, float* weight_gradient,
                             float* bias_gradient) const;

  // For images of one frame. `weight` is [filters, window].
  void AddInputGradient(int64_t count, const float* weight, const float* dz, float* dx) const;

 private:
  ConvolutionShape shape_;
  int64_t block_;
  std::vector<int64_t> corners_;   // Where each window of a block starts.
  std::vector<int64_t> elements_;  // How far from there each of its numbers is.
  std::vector<int64_t> rows_;      // 0, filters, 2 · filters, ...
  std::vector<int64_t> filters_;   // 0, 1, 2, ...
};

// y = (x - mean) · factor, kept within ±clip. Each array has `size` numbers.
struct Standardization {
  const float* mean = nullptr;
  const float* factor = nullptr;
  float clip = 0;
};
void Standardize(const Standardization& rule, int64_t size, const uint8_t* x, float* y);
void Standardize(const Standardization& rule, int64_t size, const float* x, float* y);

}  // namespace greenroom::kernels
