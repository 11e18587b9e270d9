// How ops read an action mask.
#pragma once

#include <algorithm>
#include <span>

#include "common/data/column.h"

namespace greenroom {

// It is finite, so that a probability of 0 times its logarithm is 0.
inline constexpr float kMaskedScore = -1e9F;

// A mask is a uint8 vector, or a stack of them, of which the last counts.
inline absl::Status CheckMaskType(const ColumnType& type, int64_t offset, int64_t size) {
  if (type.dtype == DType::kUint8 && !type.shape.empty() && ElementCount(type.shape) > 0 &&
      offset >= 0 && offset <= type.shape.back() - size) {
    return absl::OkStatus();
  }
  return Damaged("its mask, ", type.ToString(), ", does not cover ", size, " choices from ",
                 offset);
}

// Part of one environment's mask. Only a final observation may allow nothing, and that is read as
// allowing everything, so that it still has a value.
class RowMask {
 public:
  RowMask(const Column& masks, int64_t row, int64_t offset, int64_t size) {
    const std::span<const uint8_t> all = masks.As<uint8_t>();
    const int64_t end = (row + 1) * (std::ssize(all) / masks.shape().front());
    flags_ = all.subspan(end - masks.shape().back() + offset, size);
    empty_ = std::ranges::count(flags_, 0) == size;
  }

  bool Allows(int64_t choice) const { return empty_ || flags_[choice] != 0; }

 private:
  std::span<const uint8_t> flags_;
  bool empty_ = false;
};

}  // namespace greenroom
