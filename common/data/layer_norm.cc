#include "common/data/layer_norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/data/layer_norm.cc"
// clang-format off
#include "common/data/simd_targets.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "common/data/simd.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace greenroom::kernels::HWY_NAMESPACE {
namespace {

// One example's numbers, at zero mean and unit variance.
class Example {
 public:
  HWY_INLINE Example(const LayerNorm& layer, const float* x) : x_(x), size_(layer.size) {
    Vector sum = hn::Zero(kTag);
    for (int64_t i = 0; i < size_; i += kLanes) sum = hn::Add(sum, Load(x + i, size_ - i));
    mean_ = MeanOf(sum);
    sum = hn::Zero(kTag);
    for (int64_t i = 0; i < size_; i += kLanes) {
      const Vector centred = At(i, size_ - i);
      sum = hn::MulAdd(centred, centred, sum);
    }
    factor_ = 1 / std::sqrt(MeanOf(sum) + layer.epsilon);
  }

  // Lanes past `count` are 0.
  HWY_INLINE Vector At(int64_t i, int64_t count) const {
    const Vector value = hn::Mul(hn::Sub(Load(x_ + i, count), Splat(mean_)), Splat(factor_));
    return count >= kLanes ? value : hn::IfThenElseZero(hn::FirstN(kTag, count), value);
  }
  HWY_INLINE float MeanOf(Vector sum) const {
    return hn::ReduceSum(kTag, sum) / static_cast<float>(size_);
  }
  float factor() const { return factor_; }

 private:
  const float* x_;
  int64_t size_;
  float mean_ = 0;
  float factor_ = 1;
};

HWY_INLINE Vector Output(const LayerNorm& layer, Vector standard, int64_t j) {
  const int64_t left = layer.width - j;
  return Activate(layer.activation,
                  hn::MulAdd(standard, Load(layer.gain + j, left), Load(layer.bias + j, left)));
}

// These take the layer by value, so that no store can be thought to change it.
void Forward(const LayerNorm layer, int64_t rows, const float* x, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += layer.size, y += layer.size) {
    const Example example(layer, x);
    for (int64_t i = 0; i < layer.size; i += layer.width) {
      for (int64_t j = 0; j < layer.width; j += kLanes) {
        const int64_t left = layer.width - j;
        Store(Output(layer, example.At(i + j, left), j), y + i + j, left);
      }
    }
  }
}

void Backward(const LayerNorm layer, int64_t rows, const float* x, const float* dy, float* dx,
              float* gain_gradient, float* bias_gradient) {
  for (int64_t row = 0; row < rows; ++row, x += layer.size, dy += layer.size, dx += layer.size) {
    const Example example(layer, x);
    Vector sum = hn::Zero(kTag);
    Vector weighted_sum = hn::Zero(kTag);
    for (int64_t i = 0; i < layer.size; i += layer.width) {
      for (int64_t j = 0; j < layer.width; j += kLanes) {
        const int64_t left = layer.width - j;
        const Vector standard = example.At(i + j, left);
        Vector dz = Load(dy + i + j, left);
        if (layer.activation != Activation::kNone)
          dz = BackThrough(layer.activation, Output(layer, standard, j), dz);
        Store(hn::MulAdd(dz, standard, Load(gain_gradient + j, left)), gain_gradient + j, left);
        Store(hn::Add(dz, Load(bias_gradient + j, left)), bias_gradient + j, left);
        const Vector gradient = hn::Mul(dz, Load(layer.gain + j, left));
        sum = hn::Add(sum, gradient);
        weighted_sum = hn::MulAdd(gradient, standard, weighted_sum);
        Store(gradient, dx + i + j, left);
      }
    }
    // What would only move the mean or the variance has no effect.
    const Vector shift = Splat(example.MeanOf(sum));
    const Vector stretch = Splat(example.MeanOf(weighted_sum));
    for (int64_t i = 0; i < layer.size; i += kLanes) {
      const int64_t left = layer.size - i;
      const Vector rest =
          hn::NegMulAdd(example.At(i, left), stretch, hn::Sub(Load(dx + i, left), shift));
      Store(hn::Mul(rest, Splat(example.factor())), dx + i, left);
    }
  }
}

}  // namespace
}  // namespace greenroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace greenroom::kernels {

HWY_EXPORT(Forward);
HWY_EXPORT(Backward);

void LayerNormForward(const LayerNorm& layer, int64_t rows, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(Forward)(layer, rows, x, y);
}

void LayerNormBackward(const LayerNorm& layer, int64_t rows, const float* x, const float* dy,
                       float* dx, float* gain_gradient, float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(Backward)(layer, rows, x, dy, dx, gain_gradient, bias_gradient);
}

}  // namespace greenroom::kernels
#endif  // HWY_ONCE
