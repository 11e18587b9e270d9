#pragma once

#include "common/core/chunk.h"
#include "policy/policy_file.h"

namespace greenroom {

// The rows from the end of the chunk before: those whose items had to wait, and before them the
// older frames of their stacks.
inline int64_t RepeatedRows(const PolicyDescription& policy, const ChunkPlan& plan) {
  return plan.off_policy() ? plan.repeated_rows() + policy.frame_stack - 1 : 0;
}

// The columns of a chunk that an actor with `environments` environments makes with `policy`.
absl::StatusOr<Schema> ChunkSchema(const PolicyDescription& policy, const ChunkPlan& plan,
                                   int64_t environments);

}  // namespace greenroom
