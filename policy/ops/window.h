#pragma once

#include <cstdint>

#include "common/data/column.h"
#include "common/data/json.h"

namespace greenroom {

// A square that slides over a float32 image of [height, width, channels].
struct Window {
  // From an op's `kernel`, `stride` and `padding`. Fails unless they fit `image`. It may let Json's
  // exceptions escape.
  static absl::StatusOr<Window> Over(const ColumnType& image, const Json& attributes);

  // How many places it has along a side of `size`.
  int64_t Places(int64_t size) const { return (size + 2 * padding - kernel) / stride + 1; }
  ColumnType Output(int64_t depth) const {
    return {DType::kFloat32, {Places(height), Places(width), depth}};
  }

  static constexpr int64_t kMaxKernel = 64;  // And the longest stride.

  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
};

}  // namespace greenroom
