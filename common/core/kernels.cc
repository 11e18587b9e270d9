#include "common/core/kernels.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "common/core/status.h"

// Highway compiles this file once for each instruction set. These add build time and no speed.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/core/kernels.cc"
// clang-format off
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

#if HWY_ARCH_X86
#include <xmmintrin.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace greenroom::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A fixed width, so that vectors can sit in arrays on every target.
using Tag = hn::CappedTag<float, HWY_HAVE_SCALABLE ? 4 : 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr int64_t kLanes = hn::MaxLanes(kTag);

// A tile of results stays in registers: 12 of 16, or 24 of AVX-512's 32.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes == 16 ? 4 : 2;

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
  x = hn::IfThenElse(hn::Gt(hn::Abs(x), limit), hn::CopySign(limit, x), x);  // Keeps a NaN.
  const Vector square = hn::Mul(x, x);
  Vector above = hn::MulAdd(square, Splat(kScale), Splat(990 * kScale));
  above = hn::MulAdd(square, above, Splat(135135 * kScale));
  above = hn::MulAdd(square, above, Splat(4729725 * kScale));
  above = hn::MulAdd(square, above, Splat(1));
  Vector below = hn::MulAdd(square, Splat(45 * kScale), Splat(13860 * kScale));
  below = hn::MulAdd(square, below, Splat(945945 * kScale));
  below = hn::MulAdd(square, below, Splat(16216200 * kScale));
  below = hn::MulAdd(square, below, Splat(1));
  return hn::Div(hn::Mul(x, above), below);
}

// c = a · b, on top of `bias` if it is set, or of c itself if `accumulate` is.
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
};

// With kPartial, the tile is one vector wide and ends at the last column.
template <int kRows, int kVectors, bool kPartial>
HWY_INLINE void Tile(const Product& p, int64_t row, int64_t column) {
  const int64_t count = kPartial ? std::min(p.columns - column, kLanes - 1) : kLanes;
  const int64_t columns = p.columns;
  float* c = p.c + row * columns + column;
  Vector sums[kRows][kVectors];
  HWY_UNROLL(8) for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
      sums[i][j] = p.accumulate        ? Load(c + i * columns + j * kLanes, count)
                   : p.bias != nullptr ? Load(p.bias + column + j * kLanes, count)
                                       : hn::Zero(kTag);
    }
  }
  const float* a = p.a + row * p.a_row_stride;
  const float* b = p.b + column;
  for (int64_t k = 0; k < p.depth; ++k, a += p.a_depth_stride, b += columns) {
    Vector b_row[kVectors];
    HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) b_row[j] = Load(b + j * kLanes, count);
    HWY_UNROLL(8) for (int i = 0; i < kRows; ++i) {
      const Vector factor = Splat(a[i * p.a_row_stride]);
      HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = hn::MulAdd(factor, b_row[j], sums[i][j]);
      }
    }
  }
  HWY_UNROLL(8) for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
      Store(sums[i][j], c + i * columns + j * kLanes, count);
    }
  }
}

template <int kVectors, bool kPartial>
void Strip(const Product& p, int64_t column) {
  int64_t row = 0;
  for (; row + kTileRows <= p.rows; row += kTileRows) {
    Tile<kTileRows, kVectors, kPartial>(p, row, column);
  }
  if (row + 4 <= p.rows) {
    Tile<4, kVectors, kPartial>(p, row, column);
    row += 4;
  }
  for (; row < p.rows; ++row) Tile<1, kVectors, kPartial>(p, row, column);
}

void MultiplyAtOnce(const Product& p) {
  int64_t column = 0;
  for (; column + kTileVectors * kLanes <= p.columns; column += kTileVectors * kLanes) {
    Strip<kTileVectors, false>(p, column);
  }
  for (; column + kLanes <= p.columns; column += kLanes) Strip<1, false>(p, column);
  if (column < p.columns) Strip<1, true>(p, column);
}

// A strip of a large `b` lies on too many pages, so that is read a band of rows at a time. The sums
// keep their order.
void Multiply(const Product& p) {
  constexpr int64_t kLargeMatrix = int64_t{1} << 18;
  constexpr int64_t kBandDepth = 32;
  if (p.depth * p.columns <= kLargeMatrix) return MultiplyAtOnce(p);
  Product band = p;
  for (int64_t done = 0; done < p.depth; done += kBandDepth, band.accumulate = true) {
    band.a = p.a + done * p.a_depth_stride;
    band.b = p.b + done * p.columns;
    band.depth = std::min(kBandDepth, p.depth - done);
    MultiplyAtOnce(band);
  }
}

// Rows are taken this many at a time, so that they stay in cache from one pass to the next.
constexpr int64_t kBlockRows = 96;

void Activate(Activation activation, float* y, int64_t size) {
  if (activation == Activation::kTanh) {
    for (int64_t i = 0; i < size; i += kLanes) Store(Tanh(Load(y + i, size - i)), y + i, size - i);
  } else if (activation == Activation::kRelu) {
    for (int64_t i = 0; i < size; i += kLanes) {
      const Vector z = Load(y + i, size - i);
      Store(hn::IfThenZeroElse(hn::Lt(z, hn::Zero(kTag)), z), y + i, size - i);  // Keeps a NaN.
    }
  }
}

void DenseForward(const Dense& layer, int64_t rows, const float* x, float* y) {
  for (int64_t row = 0; row < rows; row += kBlockRows) {
    const Product block = {.a = x + row * layer.inputs,
                           .a_row_stride = layer.inputs,
                           .a_depth_stride = 1,
                           .b = layer.weight,
                           .c = y + row * layer.outputs,
                           .rows = std::min(kBlockRows, rows - row),
                           .depth = layer.inputs,
                           .columns = layer.outputs,
                           .bias = layer.bias};
    Multiply(block);
    Activate(layer.activation, block.c, block.rows * block.columns);
  }
}

void ActivationBackward(Activation activation, const float* y, float* gradient, int64_t size) {
  if (activation == Activation::kNone) return;
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vector result = Load(y + i, size - i);
    const Vector dy = Load(gradient + i, size - i);
    const Vector dz = activation == Activation::kTanh
                          ? hn::Mul(dy, hn::NegMulAdd(result, result, Splat(1)))
                          : hn::IfThenElseZero(hn::Gt(result, hn::Zero(kTag)), dy);
    Store(dz, gradient + i, size - i);
  }
}

void DenseParameterGradients(const Dense& layer, int64_t rows, const float* x, const float* dz,
                             float* weight_gradient, float* bias_gradient) {
  constexpr float kOne = 1;
  for (int64_t row = 0; row < rows; row += kBlockRows) {
    Product block = {.a = x + row * layer.inputs,
                     .a_row_stride = 1,
                     .a_depth_stride = layer.inputs,
                     .b = dz + row * layer.outputs,
                     .c = weight_gradient,
                     .rows = layer.inputs,
                     .depth = std::min(kBlockRows, rows - row),
                     .columns = layer.outputs,
                     .accumulate = true};
    Multiply(block);
    // The bias is the weight of an input that is always 1.
    block.a = &kOne;
    block.a_depth_stride = 0;
    block.rows = 1;
    block.c = bias_gradient;
    Multiply(block);
  }
}

void DenseInputGradient(const Dense& layer, int64_t rows, const float* transposed, const float* dz,
                        float* dx) {
  DenseForward({.inputs = layer.outputs, .outputs = layer.inputs, .weight = transposed}, rows, dz,
               dx);
}

void Adam(const AdamStep& step, float* parameters, float* gradients, float* mean, float* variance,
          int64_t size) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const int64_t left = size - i;
    const Vector g = hn::Mul(Load(gradients + i, left), Splat(step.gradient_scale));
    Vector m = Load(mean + i, left);
    Vector v = Load(variance + i, left);
    m = hn::MulAdd(hn::Sub(g, m), Splat(step.mean_rate), m);
    v = hn::MulAdd(hn::MulSub(g, g, v), Splat(step.variance_rate), v);
    const Vector scale =
        hn::Add(hn::Sqrt(hn::Mul(v, Splat(step.variance_scale))), Splat(step.epsilon));
    Store(hn::NegMulAdd(Splat(step.step_size), hn::Div(m, scale), Load(parameters + i, left)),
          parameters + i, left);
    Store(m, mean + i, left);
    Store(v, variance + i, left);
    Store(hn::Zero(kTag), gradients + i, left);
  }
}

double SumOfSquares(const float* values, int64_t size) {
  constexpr int64_t kRun = 1024;  // Short enough for float32 sums to stay accurate.
  double total = 0;
  for (int64_t start = 0; start < size; start += kRun) {
    Vector sum = hn::Zero(kTag);
    for (int64_t i = start; i < std::min(size, start + kRun); i += kLanes) {
      const Vector x = Load(values + i, size - i);
      sum = hn::MulAdd(x, x, sum);
    }
    total += hn::ReduceSum(kTag, sum);
  }
  return total;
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
HWY_EXPORT(ActivationBackward);
HWY_EXPORT(DenseParameterGradients);
HWY_EXPORT(DenseInputGradient);
HWY_EXPORT(Adam);
HWY_EXPORT(SumOfSquares);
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

void ActivationBackward(Activation activation, const float* y, std::span<float> gradient) {
  HWY_DYNAMIC_DISPATCH(ActivationBackward)(activation, y, gradient.data(), std::ssize(gradient));
}

void DenseParameterGradients(const Dense& layer, int64_t rows, const float* x, const float* dz,
                             float* weight_gradient, float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(DenseParameterGradients)(layer, rows, x, dz, weight_gradient, bias_gradient);
}

void DenseInputGradient(const Dense& layer, int64_t rows, const float* transposed, const float* dz,
                        float* dx) {
  HWY_DYNAMIC_DISPATCH(DenseInputGradient)(layer, rows, transposed, dz, dx);
}

void Transpose(const float* matrix, int64_t rows, int64_t columns, float* transposed) {
  constexpr int64_t kBand = 16;  // One cache line of each written row.
  for (int64_t band = 0; band < rows; band += kBand) {
    const int64_t end = std::min(rows, band + kBand);
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = band; i < end; ++i) transposed[j * rows + i] = matrix[i * columns + j];
    }
  }
}

void Adam(const AdamStep& step, std::span<float> parameters, float* gradients, float* mean,
          float* variance) {
  HWY_DYNAMIC_DISPATCH(Adam)(step, parameters.data(), gradients, mean, variance,
                             std::ssize(parameters));
}

double SumOfSquares(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(SumOfSquares)(values.data(), std::ssize(values));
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
