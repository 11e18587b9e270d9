// How several learners divide a batch.
#pragma once

#include <span>
#include <string_view>

#include "learner/config.h"

namespace greenroom {

// Refuses a `count` that the learners cannot share evenly. `what` names the keys that set it.
absl::Status CheckDivides(const Config& config, std::string_view what, int64_t count);

// Joins `parts` along their second dimension, and returns the `rank`th of `size` equal ranges of
// it. They may be only some of a batch's equal parts, which has so many `before` and `after` them.
absl::StatusOr<Columns> ShareOf(std::span<const Columns> parts, int64_t rank, int64_t size,
                                int64_t before = 0, int64_t after = 0);

}  // namespace greenroom
