// What the kernels share. Highway includes it afresh for each instruction set, and so it has a
// guard that toggles.
#if defined(GR_SIMD_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GR_SIMD_H
#undef GR_SIMD_H
#else
#define GR_SIMD_H
#endif

#include "hwy/highway.h"

#include "common/data/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace greenroom::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A fixed width, so that vectors can sit in arrays on every target.
using Tag = hn::CappedTag<float, HWY_HAVE_SCALABLE ? 4 : 16>;
using Vector = hn::Vec<Tag>;
inline constexpr Tag kTag;
inline constexpr int64_t kLanes = hn::MaxLanes(kTag);

// A tile of results stays in registers: 12 of 16, or 24 of AVX-512's 32.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = kLanes == 16 ? 4 : 2;

HWY_INLINE Vector Splat(float value) { return hn::Set(kTag, value); }

HWY_INLINE Vector Load(const float* from, int64_t count) {
  return count >= kLanes ? hn::LoadU(kTag, from) : hn::LoadN(kTag, from, count);
}

HWY_INLINE void Store(Vector value, float* to, int64_t count) {
  if (count >= kLanes) {
    hn::StoreU(value, kTag, to);
  } else {
    hn::StoreN(value, kTag, to, count);
  }
}

// The [9/8] convergent of Lambert's continued fraction for tanh, scaled to start at 1. It reaches 1
// at the clamp, and is within 7e-6 everywhere and 3e-7 for |x| < 4.
HWY_INLINE Vector Tanh(Vector x) {
  constexpr float kScale = 1.0 / 34459425;
  constexpr float kClamp = 6.297F;
  const Vector limit = Splat(kClamp);
  // Both keep a NaN: x86 gives the second operand if either is one.
  if constexpr (HWY_ARCH_X86 && kLanes > 4) {
    x = hn::Max(hn::Neg(limit), hn::Min(limit, x));
  } else {
    x = hn::IfThenElse(hn::Gt(hn::Abs(x), limit), hn::CopySign(limit, x), x);
  }
  const Vector square = hn::Mul(x, x);
  Vector above = hn::MulAdd(square, Splat(kScale), Splat(990 * kScale));
  above = hn::MulAdd(square, above, Splat(135135 * kScale));
  above = hn::MulAdd(square, above, Splat(4729725 * kScale));
  above = hn::MulAdd(square, above, Splat(1));
  Vector below = hn::MulAdd(square, Splat(45 * kScale), Splat(13860 * kScale));
  below = hn::MulAdd(square, below, Splat(945945 * kScale));
  below = hn::MulAdd(square, below, Splat(16216200 * kScale));
  below = hn::MulAdd(square, below, Splat(1));
  above = hn::Mul(x, above);
  if constexpr (!HWY_ARCH_X86 || kLanes < 16) return hn::Div(above, below);
  // AVX-512 divides at a third of the rate of this: a 14-bit guess, and one step of Newton's.
  const Vector inverse = hn::ApproximateReciprocal(below);
  const Vector guess = hn::Mul(above, inverse);
  return hn::MulAdd(hn::NegMulAdd(guess, below, above), inverse, guess);
}

HWY_INLINE Vector Relu(Vector z) {
  return hn::IfThenZeroElse(hn::Lt(z, hn::Zero(kTag)), z);  // Keeps a NaN.
}

HWY_INLINE Vector Activate(Activation activation, Vector z) {
  return activation == Activation::kTanh ? Tanh(z) : activation == Activation::kRelu ? Relu(z) : z;
}

// The gradient before an activation, from its result `y` and the gradient after it.
HWY_INLINE Vector BackThrough(Activation activation, Vector y, Vector dy) {
  return activation == Activation::kTanh ? hn::Mul(dy, hn::NegMulAdd(y, y, Splat(1)))
                                         : hn::IfThenElseZero(hn::Gt(y, hn::Zero(kTag)), dy);
}

}  // namespace greenroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GR_SIMD_H
