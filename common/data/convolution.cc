#include "common/data/convolution.h"

#include <algorithm>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/data/convolution.cc"
// clang-format off
#include "common/data/simd_targets.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "common/data/simd.h"
// clang-format on

#ifndef GR_GATHERED_PRODUCT
#define GR_GATHERED_PRODUCT
namespace greenroom::kernels {

// c = a · b + bias, with a ReLU if asked, or with no bias c += a · b. Tables say where a and c lie.
struct GatheredProduct {
  const float* a;  // Element (i, k) is a[a_rows[i] + a_depths[k]].
  std::span<const int64_t> a_rows;
  std::span<const int64_t> a_depths;
  const float* b;  // Element (k, j) is b[k · b_stride + j].
  int64_t b_stride;
  int64_t columns;
  float* c;  // Element (i, j) is c[c_rows[i] + j]. Rows that are added to may overlap.
  const int64_t* c_rows;
  const float* bias = nullptr;
  bool relu = false;
};

}  // namespace greenroom::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace greenroom::kernels::HWY_NAMESPACE {
namespace {

// With kPartial, the tile is one vector wide and ends at the last column.
template <int kRows, int kVectors, bool kPartial>
HWY_INLINE void Tile(const GatheredProduct& p, int64_t row, int64_t column) {
  const int64_t count = kPartial ? std::min(p.columns - column, kLanes - 1) : kLanes;
  const float* a[kRows];
  HWY_UNROLL(8) for (int i = 0; i < kRows; ++i) a[i] = p.a + p.a_rows[row + i];
  Vector sums[kRows][kVectors];
#define GR_EACH_SUM \
  HWY_UNROLL(8) for (int i = 0; i < kRows; ++i) HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j)
  GR_EACH_SUM sums[i][j] = hn::Zero(kTag);

  const float* b = p.b + column;
  const int64_t b_stride = p.b_stride;
  for (const int64_t depth : p.a_depths) {
    GR_EACH_SUM sums[i][j] =
        hn::MulAdd(Splat(a[i][depth]), Load(b + j * kLanes, count), sums[i][j]);
    b += b_stride;
  }

  float* c = p.c + column;
  const int64_t* c_rows = p.c_rows + row;
  if (p.bias == nullptr) {
    GR_EACH_SUM {
      float* to = c + c_rows[i] + j * kLanes;
      Store(hn::Add(sums[i][j], Load(to, count)), to, count);
    }
    return;
  }
  GR_EACH_SUM sums[i][j] = hn::Add(sums[i][j], Load(p.bias + column + j * kLanes, count));
  if (p.relu) {
    GR_EACH_SUM sums[i][j] = Relu(sums[i][j]);
  }
  GR_EACH_SUM Store(sums[i][j], c + c_rows[i] + j * kLanes, count);
#undef GR_EACH_SUM
}

template <int kVectors, bool kPartial>
HWY_NOINLINE void MultiplyStrip(const GatheredProduct& p, int64_t column) {
  const int64_t rows = std::ssize(p.a_rows);
  int64_t row = 0;
  for (; row + kTileRows <= rows; row += kTileRows)
    Tile<kTileRows, kVectors, kPartial>(p, row, column);
  for (; row + 2 <= rows; row += 2) Tile<2, kVectors, kPartial>(p, row, column);
  if (row < rows) Tile<1, kVectors, kPartial>(p, row, column);
}

void Multiply(const GatheredProduct& p) {
  int64_t column = 0;
  for (; column + kTileVectors * kLanes <= p.columns; column += kTileVectors * kLanes)
    MultiplyStrip<kTileVectors, false>(p, column);
  for (; column + 2 * kLanes <= p.columns; column += 2 * kLanes) MultiplyStrip<2, false>(p, column);
  for (; column + kLanes <= p.columns; column += kLanes) MultiplyStrip<1, false>(p, column);
  if (column < p.columns) MultiplyStrip<1, true>(p, column);
}

void AddColumnSums(const float* matrix, int64_t rows, int64_t columns, float* sums) {
  for (int64_t j = 0; j < columns; j += kLanes) {
    Vector sum = hn::Zero(kTag);
    for (int64_t i = 0; i < rows; ++i)
      sum = hn::Add(sum, Load(matrix + i * columns + j, columns - j));
    Store(hn::Add(sum, Load(sums + j, columns - j)), sums + j, columns - j);
  }
}

HWY_INLINE Vector Pixels(const float* from, int64_t count) { return Load(from, count); }

HWY_INLINE Vector Pixels(const uint8_t* from, int64_t count) {
  const hn::Rebind<uint8_t, Tag> bytes;
  const auto loaded = count >= kLanes ? hn::LoadU(bytes, from) : hn::LoadN(bytes, from, count);
  return hn::ConvertTo(kTag, hn::PromoteTo(hn::Rebind<int32_t, Tag>(), loaded));
}

template <typename T>
HWY_INLINE void StandardizeAny(const Standardization rule, int64_t size, const T* x, float* y) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const int64_t left = size - i;
    const Vector centred = hn::Sub(Pixels(x + i, left), Load(rule.mean + i, left));
    Store(hn::Clamp(hn::Mul(centred, Load(rule.factor + i, left)), Splat(-rule.clip),
                    Splat(rule.clip)),
          y + i, left);
  }
}

void StandardizeBytes(const Standardization& rule, int64_t size, const uint8_t* x, float* y) {
  StandardizeAny(rule, size, x, y);
}

void StandardizeFloats(const Standardization& rule, int64_t size, const float* x, float* y) {
  StandardizeAny(rule, size, x, y);
}

}  // namespace
}  // namespace greenroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace greenroom::kernels {
namespace {

constexpr int64_t kPlacesInABlock = 256;
// A weight's gradient sums over this many windows at a time, which stay in the first cache.
constexpr int64_t kPlacesInABand = 96;

std::vector<int64_t> Multiples(int64_t step, int64_t count) {
  std::vector<int64_t> multiples(count);
  for (int64_t i = 0; i < count; ++i) multiples[i] = i * step;
  return multiples;
}

// Every sum of one of `outer` and one of `inner`.
std::vector<int64_t> Grid(const std::vector<int64_t>& outer, const std::vector<int64_t>& inner) {
  std::vector<int64_t> sums;
  sums.reserve(outer.size() * inner.size());
  for (const int64_t start : outer) {
    for (const int64_t offset : inner) sums.push_back(start + offset);
  }
  return sums;
}

}  // namespace

HWY_EXPORT(Multiply);
HWY_EXPORT(AddColumnSums);
HWY_EXPORT(StandardizeBytes);
HWY_EXPORT(StandardizeFloats);

Convolution::Convolution(const ConvolutionShape& shape)
    : shape_(shape),
      block_(std::max<int64_t>(1, kPlacesInABlock / shape.places())),
      rows_(Multiples(shape.filters, std::max(block_ * shape.places(), shape.window()))),
      filters_(Multiples(1, shape.filters)) {
  const int64_t line = shape.width * shape.channels;
  corners_ = Grid(Multiples(shape.image(), block_),
                  Grid(Multiples(shape.stride * line, shape.Places(shape.height)),
                       Multiples(shape.stride * shape.channels, shape.Places(shape.width))));
  elements_ =
      Grid(Multiples(shape.height * line, shape.frames),
           Grid(Multiples(line, shape.kernel), Multiples(1, shape.kernel * shape.channels)));
}

void Convolution::Forward(int64_t count, const float* x, const float* weight, const float* bias,
                          bool relu, float* y) const {
  HWY_DYNAMIC_DISPATCH(Multiply)({.a = x,
                                  .a_rows = std::span(corners_).first(count * shape_.places()),
                                  .a_depths = elements_,
                                  .b = weight,
                                  .b_stride = shape_.filters,
                                  .columns = shape_.filters,
                                  .c = y,
                                  .c_rows = rows_.data(),
                                  .bias = bias,
                                  .relu = relu});
}

void Convolution::AddParameterGradients(int64_t count, const float* x, const float* dz,
                                        float* weight_gradient, float* bias_gradient) const {
  const int64_t places = count * shape_.places();
  const int64_t bands = (places + kPlacesInABand - 1) / kPlacesInABand;
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t first = places * band / bands;
    const int64_t size = places * (band + 1) / bands - first;
    const float* own = dz + first * shape_.filters;
    HWY_DYNAMIC_DISPATCH(Multiply)({.a = x,
                                    .a_rows = elements_,
                                    .a_depths = std::span(corners_).subspan(first, size),
                                    .b = own,
                                    .b_stride = shape_.filters,
                                    .columns = shape_.filters,
                                    .c = weight_gradient,
                                    .c_rows = rows_.data()});
    HWY_DYNAMIC_DISPATCH(AddColumnSums)(own, size, shape_.filters, bias_gradient);
  }
}

// One line of a window is in one piece, so each takes a product.
void Convolution::AddInputGradient(int64_t count, const float* weight, const float* dz,
                                   float* dx) const {
  const int64_t line = shape_.kernel * shape_.channels;
  for (int64_t first = 0; first < shape_.window(); first += line) {
    HWY_DYNAMIC_DISPATCH(Multiply)({.a = dz,
                                    .a_rows = std::span(rows_).first(count * shape_.places()),
                                    .a_depths = filters_,
                                    .b = weight + first,
                                    .b_stride = shape_.window(),
                                    .columns = line,
                                    .c = dx + elements_[first],
                                    .c_rows = corners_.data()});
  }
}

void Standardize(const Standardization& rule, int64_t size, const uint8_t* x, float* y) {
  HWY_DYNAMIC_DISPATCH(StandardizeBytes)(rule, size, x, y);
}

void Standardize(const Standardization& rule, int64_t size, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(StandardizeFloats)(rule, size, x, y);
}

}  // namespace greenroom::kernels
#endif  // HWY_ONCE
