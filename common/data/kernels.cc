#include "common/data/kernels.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "common/core/status.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/data/kernels.cc"
// clang-format off
#include "common/data/simd_targets.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "common/data/simd.h"
// clang-format on

#if HWY_ARCH_X86
#include <xmmintrin.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace greenroom::kernels::HWY_NAMESPACE {
namespace {

// c = a · b, on top of `bias` if it is set, and of c itself if `accumulate` is. That then goes
// through `activation`, or with `activated` [rows, columns], back through it.
struct Product {
  const float* a = nullptr;  // Element (i, k) is a[i * a_row_stride + k * a_depth_stride].
  int64_t a_row_stride = 0;
  int64_t a_depth_stride = 0;
  const float* b = nullptr;  // [depth, columns]
  float* c = nullptr;        // [rows, columns]
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  const float* bias = nullptr;
  bool accumulate = false;
  Activation activation = Activation::kNone;
  const float* activated = nullptr;
};

// Some of b's columns, from `column` on.
struct Strip {
  int64_t column;
  const float* b;
  int64_t stride;
};

// With kPartial, the tile is one vector wide and ends at the last column.
template <int kRows, int kVectors, bool kPartial>
HWY_INLINE void Tile(const Product& p, int64_t row, const Strip& strip) {
  const int64_t count = kPartial ? std::min(p.columns - strip.column, kLanes - 1) : kLanes;
  const int64_t columns = p.columns;
  const int64_t corner = row * columns + strip.column;
  float* c = p.c + corner;
  Vector sums[kRows][kVectors];
#define GR_EACH_SUM \
  HWY_UNROLL(8) for (int i = 0; i < kRows; ++i) HWY_UNROLL(8) for (int j = 0; j < kVectors; ++j)
  if (p.bias != nullptr) {
    GR_EACH_SUM sums[i][j] = Load(p.bias + strip.column + j * kLanes, count);
  } else {
    GR_EACH_SUM sums[i][j] = hn::Zero(kTag);
  }

  if (p.accumulate) {
    GR_EACH_SUM sums[i][j] = hn::Add(sums[i][j], Load(c + i * columns + j * kLanes, count));
  }

  const float* a = p.a + row * p.a_row_stride;
  const float* b = strip.b;
  // Part of a vector is slow to load. So b's rows run on into the next ones while there are any, in
  // lanes that are never stored.
  const int64_t last_rows = kPartial ? (kLanes - count + columns - 1) / columns : 0;
  int64_t k = 0;
  for (; k < p.depth - last_rows; ++k, a += p.a_depth_stride, b += strip.stride) {
    GR_EACH_SUM sums[i][j] =
        hn::MulAdd(Splat(a[i * p.a_row_stride]), hn::LoadU(kTag, b + j * kLanes), sums[i][j]);
  }
  for (; kPartial && k < p.depth; ++k, a += p.a_depth_stride, b += strip.stride)
    GR_EACH_SUM sums[i][j] = hn::MulAdd(Splat(a[i * p.a_row_stride]), Load(b, count), sums[i][j]);

  if (p.activation != Activation::kNone && p.activated != nullptr) {
    const float* y = p.activated + corner;
    const Activation activation = p.activation;
    GR_EACH_SUM Store(
        BackThrough(activation, Load(y + i * columns + j * kLanes, count), sums[i][j]),
        c + i * columns + j * kLanes, count);
  } else if (p.activation == Activation::kRelu) {
    GR_EACH_SUM Store(Relu(sums[i][j]), c + i * columns + j * kLanes, count);
  } else {
    GR_EACH_SUM Store(sums[i][j], c + i * columns + j * kLanes, count);
  }
#undef GR_EACH_SUM
}

template <int kVectors, bool kPartial>
HWY_NOINLINE void MultiplyStrip(const Product& p, const Strip& strip) {
  int64_t row = 0;
  // A tile of under four rows waits for its own sums, and takes as long as one of four.
  for (; row + kTileRows <= p.rows && row + 8 != p.rows; row += kTileRows)
    Tile<kTileRows, kVectors, kPartial>(p, row, strip);
  for (; row + 4 <= p.rows; row += 4) Tile<4, kVectors, kPartial>(p, row, strip);
  for (; row < p.rows; ++row) Tile<1, kVectors, kPartial>(p, row, strip);
}

// A packed strip stays in the first cache, for which a wide b's rows lie too far apart.
constexpr int64_t kStripWidth = kTileVectors * kLanes;
constexpr int64_t kPackedDepth = kLanes == 16 ? 128 : 256;

void MultiplyBand(const Product& p, bool pack) {
  HWY_ALIGN float packed[kPackedDepth * kStripWidth];
  int64_t column = 0;
  constexpr int kLoneRowVectors = 8;
  for (; p.rows < 4 && column + kLoneRowVectors * kLanes <= p.columns;
       column += kLoneRowVectors * kLanes) {
    for (int64_t row = 0; row < p.rows; ++row)
      Tile<1, kLoneRowVectors, false>(p, row, {column, p.b + column, p.columns});
  }
  for (; column + kStripWidth <= p.columns; column += kStripWidth) {
    for (int64_t k = 0; pack && k < p.depth; ++k) {
      HWY_UNROLL(4)
      for (int64_t j = 0; j < kStripWidth; j += kLanes)
        hn::Store(hn::LoadU(kTag, p.b + k * p.columns + column + j), kTag,
                  packed + k * kStripWidth + j);
    }
    MultiplyStrip<kTileVectors, false>(
        p, pack ? Strip{column, packed, kStripWidth} : Strip{column, p.b + column, p.columns});
  }
  for (; column + kLanes <= p.columns; column += kLanes)
    MultiplyStrip<1, false>(p, {column, p.b + column, p.columns});
  if (column < p.columns) MultiplyStrip<1, true>(p, {column, p.b + column, p.columns});
}

void TanhAll(float* values, int64_t size) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes)
    hn::StoreU(Tanh(hn::LoadU(kTag, values + i)), kTag, values + i);
  if (i < size) Store(Tanh(Load(values + i, size - i)), values + i, size - i);
}

// Takes b a band of rows at a time. The sums keep their order, however it is cut.
void Multiply(const Product& p) {
  constexpr int64_t kRowsWorthPacking = 24;
  // A strip of a large b lies on too many pages to be read whole.
  constexpr int64_t kLargeMatrix = int64_t{1} << 18;
  constexpr int64_t kShallow = 32;
  const bool pack = p.rows >= kRowsWorthPacking && p.depth > kShallow;
  const int64_t most = pack                                 ? kPackedDepth
                       : p.depth * p.columns > kLargeMatrix ? kShallow
                                                            : p.depth;
  Product band = p;
  for (int64_t done = 0; done < p.depth; done += most) {
    band.a = p.a + done * p.a_depth_stride;
    band.b = p.b + done * p.columns;
    band.depth = std::min(most, p.depth - done);
    band.activation = done + most >= p.depth ? p.activation : Activation::kNone;
    MultiplyBand(band, pack);
    band.accumulate = true;
    band.bias = nullptr;
  }
  // In a tile, the sums would crowd its constants out of the registers.
  if (p.activation == Activation::kTanh && p.activated == nullptr) TanhAll(p.c, p.rows * p.columns);
}

void Transpose(const float* matrix, int64_t rows, int64_t columns, float* transposed) {
  int64_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::CappedTag<float, 8> tag;
  constexpr int64_t kWidth = hn::MaxLanes(tag);
  for (; row + 4 <= rows && columns % kWidth == 0; row += 4) {
    for (int64_t j = 0; j < columns; j += kWidth) {
      const float* from = matrix + row * columns + j;
      HWY_ALIGN float fours[4 * kWidth];
      hn::StoreInterleaved4(hn::LoadU(tag, from), hn::LoadU(tag, from + columns),
                            hn::LoadU(tag, from + 2 * columns), hn::LoadU(tag, from + 3 * columns),
                            tag, fours);
      HWY_UNROLL(8)
      for (int64_t k = 0; k < kWidth; ++k)
        hwy::CopyBytes<4 * sizeof(float)>(fours + 4 * k, transposed + (j + k) * rows + row);
    }
  }
#endif
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = row; i < rows; ++i) transposed[j * rows + i] = matrix[i * columns + j];
  }
}

void ActivateAll(Activation activation, float* values, int64_t size) {
  for (int64_t i = 0; activation != Activation::kNone && i < size; i += kLanes)
    Store(Activate(activation, Load(values + i, size - i)), values + i, size - i);
}

// A head of a few outputs would leave most lanes empty, so its vectors lie along the inputs.
constexpr int64_t kMostNarrowWeights = 4096;

bool IsNarrow(const Dense& layer) {
  return layer.outputs <= kLanes / 4 && layer.inputs >= 2 * kLanes && layer.inputs % kLanes == 0 &&
         layer.inputs * layer.outputs <= kMostNarrowWeights;
}

void NarrowForward(const Dense& layer, int64_t rows, const float* x, float* y) {
  const int64_t inputs = layer.inputs;
  const int64_t outputs = layer.outputs;
  HWY_ALIGN float transposed[kMostNarrowWeights];
  Transpose(layer.weight, inputs, outputs, transposed);
  for (int64_t output = 0; output < outputs; ++output) {
    const float* weights = transposed + output * inputs;
    const float bias = layer.bias != nullptr ? layer.bias[output] : 0;
    for (int64_t row = 0; row < rows; ++row) {
      Vector sum = hn::Zero(kTag);
      for (int64_t i = 0; i < inputs; i += kLanes)
        sum = hn::MulAdd(hn::LoadU(kTag, x + row * inputs + i), hn::Load(kTag, weights + i), sum);
      float& result = y[row * outputs + output];
      result = (layer.accumulates ? result + bias : bias) + hn::ReduceSum(kTag, sum);
    }
  }
  ActivateAll(layer.activation, y, rows * outputs);
}

void NarrowWeightGradient(const Dense& layer, int64_t rows, const float* x, const float* dz,
                          float* gradient) {
  HWY_ALIGN float transposed[kMostNarrowWeights];
  Multiply({.a = dz,
            .a_row_stride = 1,
            .a_depth_stride = layer.outputs,
            .b = x,
            .c = transposed,
            .rows = layer.outputs,
            .depth = rows,
            .columns = layer.inputs});
  for (int64_t output = 0; output < layer.outputs; ++output) {
    for (int64_t i = 0; i < layer.inputs; ++i)
      gradient[i * layer.outputs + output] += transposed[output * layer.inputs + i];
  }
}

void DenseForward(const Dense& layer, int64_t rows, const float* x, float* y) {
  if (IsNarrow(layer)) return NarrowForward(layer, rows, x, y);
  Multiply({.a = x,
            .a_row_stride = layer.inputs,
            .a_depth_stride = 1,
            .b = layer.weight,
            .c = y,
            .rows = rows,
            .depth = layer.inputs,
            .columns = layer.outputs,
            .bias = layer.bias,
            .accumulate = layer.accumulates,
            .activation = layer.activation});
}

void ActivationBackward(Activation activation, const float* y, float* gradient, int64_t size) {
  for (int64_t i = 0; activation != Activation::kNone && i < size; i += kLanes) {
    Store(BackThrough(activation, Load(y + i, size - i), Load(gradient + i, size - i)),
          gradient + i, size - i);
  }
}

void DenseParameterGradients(const Dense& layer, int64_t rows, const float* x, const float* dz,
                             float* weight_gradient, float* bias_gradient) {
  Product product = {.a = x,
                     .a_row_stride = 1,
                     .a_depth_stride = layer.inputs,
                     .b = dz,
                     .c = weight_gradient,
                     .rows = layer.inputs,
                     .depth = rows,
                     .columns = layer.outputs,
                     .accumulate = true};
  IsNarrow(layer) ? NarrowWeightGradient(layer, rows, x, dz, weight_gradient) : Multiply(product);
  // The bias is the weight of an input that is always 1.
  constexpr float kOne = 1;
  product.a = &kOne;
  product.a_depth_stride = 0;
  product.rows = 1;
  product.c = bias_gradient;
  Multiply(product);
}

void DenseInputGradient(const Dense& layer, int64_t rows, const float* transposed, const float* dz,
                        float* dx, Activation before, const float* x) {
  const Dense reversed = {.inputs = layer.outputs,
                          .outputs = layer.inputs,
                          .weight = transposed,
                          .accumulates = layer.accumulates};
  if (before == Activation::kNone && IsNarrow(reversed))
    return NarrowForward(reversed, rows, dz, dx);
  Multiply({.a = dz,
            .a_row_stride = layer.outputs,
            .a_depth_stride = 1,
            .b = transposed,
            .c = dx,
            .rows = rows,
            .depth = layer.outputs,
            .columns = layer.inputs,
            .accumulate = layer.accumulates,
            .activation = before,
            .activated = x});
}

bool AllFinite(const float* values, int64_t size) {
  for (int64_t i = 0; i < size; i += kLanes) {
    if (!hn::AllTrue(kTag, hn::IsFinite(Load(values + i, size - i)))) return false;
  }
  return true;
}

}  // namespace
}  // namespace greenroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace greenroom::kernels {

HWY_EXPORT(DenseForward);
HWY_EXPORT(ActivateAll);
HWY_EXPORT(ActivationBackward);
HWY_EXPORT(DenseParameterGradients);
HWY_EXPORT(DenseInputGradient);
HWY_EXPORT(Transpose);
HWY_EXPORT(AllFinite);

absl::StatusOr<Activation> ParseActivation(std::string_view name) {
  if (name == "none") return Activation::kNone;
  if (name == "relu") return Activation::kRelu;
  if (name == "tanh") return Activation::kTanh;
  return Damaged("unknown activation '", name, "'");
}

void DenseForward(const Dense& layer, int64_t rows, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(DenseForward)(layer, rows, x, y);
}

void Activate(Activation activation, std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(ActivateAll)(activation, values.data(), std::ssize(values));
}

void ActivationBackward(Activation activation, const float* y, std::span<float> gradient) {
  HWY_DYNAMIC_DISPATCH(ActivationBackward)(activation, y, gradient.data(), std::ssize(gradient));
}

void DenseParameterGradients(const Dense& layer, int64_t rows, const float* x, const float* dz,
                             float* weight_gradient, float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(DenseParameterGradients)(layer, rows, x, dz, weight_gradient, bias_gradient);
}

void DenseInputGradient(const Dense& layer, int64_t rows, const float* transposed, const float* dz,
                        float* dx, Activation before, const float* x) {
  HWY_DYNAMIC_DISPATCH(DenseInputGradient)(layer, rows, transposed, dz, dx, before, x);
}

void Transpose(const float* matrix, int64_t rows, int64_t columns, float* transposed) {
  HWY_DYNAMIC_DISPATCH(Transpose)(matrix, rows, columns, transposed);
}

bool AllFinite(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(AllFinite)(values.data(), std::ssize(values));
}

void FlushDenormals() {
#if HWY_ARCH_X86
  constexpr unsigned kFlushResultsAndInputs = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushResultsAndInputs);
#endif
}

}  // namespace greenroom::kernels
#endif  // HWY_ONCE
