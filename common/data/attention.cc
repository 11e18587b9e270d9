#include "common/data/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/data/attention.cc"
// clang-format off
#include "common/data/simd_targets.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "hwy/contrib/math/math-inl.h"
#include "common/data/simd.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace greenroom::kernels::HWY_NAMESPACE {
namespace {

using Scratch = std::array<float, Attention::kMostRows * Attention::kMostWidth>;

// A matrix that is read one number at a time, so that it may as well be transposed.
struct Factor {
  static Factor Of(Rows rows) { return {rows.data, rows.stride, 1}; }
  static Factor Transposing(Rows rows) { return {rows.data, 1, rows.stride}; }

  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

// result [rows, columns] = left [rows, inner] · right [inner, columns]
void Multiply(int64_t rows, int64_t inner, int64_t columns, Factor left, Rows right, Rows result) {
  constexpr int64_t kTile = 4;
  for (int64_t row = 0; row < rows; row += kTile) {
    std::array<const float*, kTile> from{};  // Past the end, the last row is done again.
    for (int64_t i = 0; i < kTile; ++i)
      from[i] = left.data + std::min(row + i, rows - 1) * left.row_stride;
    for (int64_t column = 0; column < columns; column += kLanes) {
      std::array<Vector, kTile> sums;
      sums.fill(hn::Zero(kTag));
      for (int64_t k = 0; k < inner; ++k) {
        const Vector part = Load(right[k] + column, columns - column);
        for (int64_t i = 0; i < kTile; ++i)
          sums[i] = hn::MulAdd(Splat(from[i][k * left.column_stride]), part, sums[i]);
      }
      for (int64_t i = 0; i < kTile; ++i)
        Store(sums[i], result[std::min(row + i, rows - 1)] + column, columns - column);
    }
  }
}

// Of the keys or the values.
Rows Transposed(const Attention& head, Rows rows, Scratch& scratch) {
  const Rows transposed = {scratch.data(), head.keys};
  for (int64_t key = 0; key < head.keys; ++key) {
    for (int64_t i = 0; i < head.width; ++i) transposed[i][key] = rows[key][i];
  }
  return transposed;
}

void Softmax(const Attention& head, const float* bias, float* row) {
  const int64_t size = head.keys;
  const Vector never = Splat(-INFINITY);
  const auto score = [&](int64_t i) {
    const Vector added = bias == nullptr ? hn::Zero(kTag) : Load(bias + i, size - i);
    return hn::IfThenElse(hn::FirstN(kTag, size - i),
                          hn::MulAdd(Load(row + i, size - i), Splat(head.scale), added), never);
  };
  Vector highest = never;
  for (int64_t i = 0; i < size; i += kLanes) highest = hn::Max(highest, score(i));
  const float shift = hn::ReduceMax(kTag, highest);
  if (shift == -INFINITY) return std::fill(row, row + size, 0);
  Vector sum = hn::Zero(kTag);
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vector mass = hn::Exp(kTag, hn::Sub(score(i), Splat(shift)));
    Store(mass, row + i, size - i);
    sum = hn::Add(sum, mass);
  }
  const Vector inverse = Splat(1 / hn::ReduceSum(kTag, sum));
  for (int64_t i = 0; i < size; i += kLanes)
    Store(hn::Mul(Load(row + i, size - i), inverse), row + i, size - i);
}

// Turns `row` from the gradient of the `shares` into that of the unscaled scores.
void BackThroughSoftmax(const Attention& head, const float* shares, float* row) {
  const int64_t size = head.keys;
  Vector sum = hn::Zero(kTag);
  for (int64_t i = 0; i < size; i += kLanes)
    sum = hn::MulAdd(Load(shares + i, size - i), Load(row + i, size - i), sum);
  const Vector mean = Splat(hn::ReduceSum(kTag, sum));
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vector factor = hn::Mul(Load(shares + i, size - i), Splat(head.scale));
    Store(hn::Mul(factor, hn::Sub(Load(row + i, size - i), mean)), row + i, size - i);
  }
}

void Forward(const Attention& head, Rows bias, Rows result) {
  Scratch scratch;
  Multiply(head.queries, head.width, head.keys, Factor::Of(head.query),
           Transposed(head, head.key, scratch), head.shares);
  for (int64_t i = 0; i < head.queries; ++i) Softmax(head, bias[i], head.shares[i]);
  Multiply(head.queries, head.keys, head.width, Factor::Of(head.shares), head.value, result);
}

void Backward(const Attention& head, Rows incoming, Rows query, Rows key, Rows value) {
  Scratch scratch;
  std::array<float, Attention::kMostRows * Attention::kMostRows> memory;
  const Rows scores = {memory.data(), head.keys};
  Multiply(head.keys, head.queries, head.width, Factor::Transposing(head.shares), incoming, value);
  Multiply(head.queries, head.width, head.keys, Factor::Of(incoming),
           Transposed(head, head.value, scratch), scores);
  for (int64_t i = 0; i < head.queries; ++i) BackThroughSoftmax(head, head.shares[i], scores[i]);
  Multiply(head.queries, head.keys, head.width, Factor::Of(scores), head.key, query);
  Multiply(head.keys, head.queries, head.width, Factor::Transposing(scores), head.query, key);
}

}  // namespace
}  // namespace greenroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace greenroom::kernels {

HWY_EXPORT(Forward);
HWY_EXPORT(Backward);

void AttentionForward(const Attention& head, Rows bias, Rows result) {
  HWY_DYNAMIC_DISPATCH(Forward)(head, bias, result);
}

void AttentionBackward(const Attention& head, Rows incoming, Rows query, Rows key, Rows value) {
  HWY_DYNAMIC_DISPATCH(Backward)(head, incoming, query, key, value);
}

}  // namespace greenroom::kernels
#endif  // HWY_ONCE
