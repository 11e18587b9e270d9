// A kernel is a struct of pointers and numbers whose arithmetic is compiled for both the host and
// the GPU. Its operator() does the work of one index, and no two indices write to one place.
//
// A kernel that adds up over its indices has kSums, returns each index's Sums from operator(), and
// is given the totals once, in Finish.
//
// One whose indices are the cells of a table has `columns` and At(row, column), which spare the
// host a division.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define GR_SHARED __host__ __device__ __forceinline__
#else
#define GR_SHARED __attribute__((always_inline)) inline
#endif

namespace greenroom::kernels {

template <int kCount>
struct Sums {
  float of[kCount];
};

// A NaN in the first argument comes through.
GR_SHARED float Min(float a, float b) { return b < a ? b : a; }
GR_SHARED float Max(float a, float b) { return b > a ? b : a; }
GR_SHARED float Clamp(float x, float low, float high) { return Min(Max(x, low), high); }

#ifdef __CUDA_ARCH__

GR_SHARED float Exp(float x) { return expf(x); }
GR_SHARED float Log(float x) { return logf(x); }

#else  // The C library's would keep a loop from being vectorised.

// 2^n · e^r, with |r| at most ln(2) / 2.
GR_SHARED float Exp(float x) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves a whole number in the lowest bits.
  const float shifted = x * 1.44269504F + kRounder;
  const float n = shifted - kRounder;
  const float r = (x - n * 0.693359375F) + n * 2.12194440e-4F;
  const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
  const float series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)));
  const float result =
      series * std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
  return x < -87 ? 0 : x > 88 ? INFINITY : result;
}

// For a positive, normal x = 2^n · m, with m between √½ and √2.
GR_SHARED float Log(float x) {
  constexpr uint32_t kRootOfHalf = 0x3f3504f3;
  const uint32_t offset = std::bit_cast<uint32_t>(x) - kRootOfHalf;
  const auto n = static_cast<float>(static_cast<int32_t>(offset) >> 23);
  const auto m = std::bit_cast<float>((offset & 0x7fffff) + kRootOfHalf);
  const float s = (m - 1) / (m + 1);
  const float q = s * s;
  const float series = 2 + q * (2.0F / 3 + q * (2.0F / 5 + q * (2.0F / 7 + q * (2.0F / 9))));
  return n * 0.693147181F + s * series + 0 * x;  // The last term keeps a NaN.
}

#endif

// log(Σ e^x)
GR_SHARED float LogSumExp(const float* x, int64_t size) {
  float highest = x[0];
  for (int64_t i = 1; i < size; ++i) highest = Max(highest, x[i]);
  float total = 0;
  for (int64_t i = 0; i < size; ++i) total += Exp(x[i] - highest);
  return highest + Log(total);
}

}  // namespace greenroom::kernels
