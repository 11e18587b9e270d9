// The kernels' loops on the CPU. The compiler vectorises them, once for each instruction set.
#include <algorithm>

#include "learner/kernels/any.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learner/kernels/host.cc"
// clang-format off
#include "common/data/simd_targets.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace greenroom::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Few enough for float32 sums to stay accurate.
constexpr int64_t kBlock = 512;

float Total(const float* terms, int64_t count) {
  const hn::ScalableTag<float> tag;
  auto sum = hn::Zero(tag);
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(tag)))
    sum = hn::Add(sum, hn::LoadN(tag, terms + i, count - i));
  return hn::ReduceSum(tag, sum);
}

// These take the kernel by value, so that no store can be thought to change it.
template <typename Kernel>
HWY_INLINE void Loop(const Kernel kernel, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) kernel(i);
}

template <typename Kernel>
  requires requires(Kernel kernel) { kernel.At(0, 0); }
HWY_INLINE void Loop(const Kernel kernel, int64_t count) {
  for (int64_t row = 0; row < count / kernel.columns; ++row) {
#pragma omp simd
    for (int64_t column = 0; column < kernel.columns; ++column) kernel.At(row, column);
  }
}

template <Summing Kernel>
HWY_INLINE void Loop(const Kernel kernel, int64_t count) {
  double totals[Kernel::kSums] = {};
  float terms[Kernel::kSums][kBlock];
  const auto keep = [&](int64_t place, const Sums<Kernel::kSums>& sums) HWY_ATTR {
    HWY_UNROLL(8) for (int j = 0; j < Kernel::kSums; ++j) terms[j][place] = sums.of[j];
  };
  for (int64_t start = 0; start < count; start += kBlock) {
    const int64_t size = std::min(kBlock, count - start);
#pragma omp simd
    for (int64_t i = 0; i < size; ++i) keep(i, kernel(start + i));
    for (int j = 0; j < Kernel::kSums; ++j) totals[j] += Total(terms[j], size);
  }
  kernel.Finish(totals);
}

// Rows can share a vector only if the loops inside a row unroll, which takes a width that the
// compiler knows.
template <int64_t kWidth = 1, typename Kernel>
HWY_INLINE void LoopWithKnownWidth(Kernel kernel, int64_t count) {
  constexpr int64_t kWidestKnown = 4;
  if constexpr (kWidth > kWidestKnown) {
    Loop(kernel, count);
  } else if (kernel.width == kWidth) {
    kernel.width = kWidth;
    Loop(kernel, count);
  } else {
    LoopWithKnownWidth<kWidth + 1>(kernel, count);
  }
}

template <typename Kernel>
HWY_NOINLINE void RunOne(const Kernel& kernel, int64_t count) {
  if constexpr (requires { kernel.width; }) {
    LoopWithKnownWidth(kernel, count);
  } else {
    Loop(kernel, count);
  }
}

void Run(const Any& any, int64_t count) {
  std::visit([count](const auto& kernel) { RunOne(kernel, count); }, any);
}

}  // namespace
}  // namespace greenroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace greenroom::kernels {

HWY_EXPORT(Run);

void RunOnHost(const Any& kernel, int64_t count) { HWY_DYNAMIC_DISPATCH(Run)(kernel, count); }

}  // namespace greenroom::kernels
#endif  // HWY_ONCE
