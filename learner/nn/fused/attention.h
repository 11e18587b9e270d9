#pragma once

#include <vector>

#include "ATen/core/ivalue.h"

namespace greenroom {

// LibTorch's attention on the CPU is made for long sequences, and is slow on a few entities. This
// replaces the arguments of scaled_dot_product_attention with its result, or returns false if they
// do not suit it.
bool TryFusedAttention(std::vector<c10::IValue>& stack);

}  // namespace greenroom
