#pragma once

#include "common/data/chunk.h"
#include "policy/file/policy_file.h"

namespace greenroom {

// The rows from the end of the chunk before: those whose items had to wait, and before them the
// older frames of their stacks.
inline int64_t RepeatedRows(const PolicyDescription& policy, const ChunkPlan& plan) {
  return plan.holds_items() ? plan.n_step - plan.stride + policy.frame_stack - 1 : 0;
}

// Off-policy, the state with which an item starts is stored once, in pieces of this size, over its
// first `stride` rows. On-policy, a chunk has one row of state: that of its own start.
inline int64_t StatePiece(const PolicyDescription& policy, const ChunkPlan& plan) {
  return (policy.state_size + plan.stride - 1) / plan.stride;
}

// The columns of a chunk that an actor with `environments` environments makes with `policy`.
absl::StatusOr<Schema> ChunkSchema(const PolicyDescription& policy, const ChunkPlan& plan,
                                   int64_t environments);

}  // namespace greenroom
