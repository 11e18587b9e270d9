#pragma once

#include <span>
#include <vector>

#include "common/core/random.h"
#include "common/data/spec.h"

namespace greenroom {

// Puts a uniformly random action in `row` of `actions`, in the environment's own units. It keeps to
// `mask`, unless that is empty.
void DrawAction(const std::vector<Space>& spaces, std::span<const uint8_t> mask, Random& random,
                Columns& actions, int64_t row);

}  // namespace greenroom
