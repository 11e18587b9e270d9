#pragma once

#include "common/core/chunk.h"
#include "policy/policy_file.h"

namespace greenroom {

// The columns of a chunk that an actor with `environments` environments makes with `policy`.
absl::StatusOr<Schema> ChunkSchema(const PolicyDescription& policy, const ChunkPlan& plan,
                                   int64_t environments);

}  // namespace greenroom
