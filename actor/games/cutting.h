// Cuts one policy's part of a chunk from its tapes, in the form that a single agent's chunk has.
#pragma once

#include <span>

#include "actor/games/tape.h"

namespace greenroom {

// Takes the rows from the tapes, and adds the valid ones to `work`.
//
// A rollout has a column for every tape. One with too few rows is cut as by a time limit, and the
// rest of its column is not valid. A table takes chunks of any width, so there only the tapes with
// the most rows give theirs, and there may be none.
absl::StatusOr<Columns> CutChunk(const PolicyDescription& policy, const ChunkPlan& plan,
                                 const Tape::Layout& layout, std::span<Tape> tapes, Work& work);

}  // namespace greenroom
