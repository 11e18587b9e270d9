// Kernels over a batch's rows, [rows, width]. LibTorch is slow at these when rows are narrow, since
// it starts a loop for each.
#pragma once

#include "learner/kernels/shared.h"

namespace greenroom::kernels {

// An index is a row of the result.
struct TakeRows {
  GR_SHARED void operator()(int64_t row) const {
    for (int64_t j = 0; j < width; ++j) result[row * width + j] = rows[indices[row] * width + j];
  }

  int64_t width;
  const float* rows;
  const int64_t* indices;
  float* result;
};

// An index is a row.
struct Normalize {
  GR_SHARED void operator()(int64_t row) const {
    for (int64_t j = 0; j < width; ++j)
      result[row * width + j] = Clamp((rows[row * width + j] - mean[j]) * scale[j], -clip, clip);
  }

  int64_t width;
  float clip;
  const float* rows;
  const float* mean;
  const float* scale;
  float* result;
};

// Counts the valid rows of each block, and sums their offsets from a centre, and those squared. An
// index is one column of one block.
struct Moments {
  static constexpr int64_t kBlockRows = 64;

  GR_SHARED void operator()(int64_t i) const {
    const int64_t block = i / columns;
    const int64_t column = i % columns;
    double weights = 0;
    double offsets = 0;
    double squares = 0;
    for (int64_t row = block * kBlockRows; row < count && row < (block + 1) * kBlockRows; ++row) {
      const double offset = rows[row * columns + column] - centre[column];
      weights += valid[row];
      offsets += valid[row] * offset;
      squares += valid[row] * offset * offset;
    }
    double* own = sums + 3 * block * columns + column;
    own[0] = weights;
    own[columns] = offsets;
    own[2 * columns] = squares;
  }

  int64_t count;
  int64_t columns;
  const float* rows;
  const float* valid;
  const double* centre;
  double* sums;  // [blocks, 3, columns]
};

}  // namespace greenroom::kernels
