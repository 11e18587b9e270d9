#pragma once

#include "common/data/chunk.h"

namespace greenroom {

// The priority of each item of an off-policy chunk, as Ape-X's actors work it out: the size of its
// n-step error under the action values that they acted on. Those are the column plan.action_values,
// and `last_values` [environment, action] for the chunk's last observation.
Column FirstPriorities(const Columns& chunk, const Column& last_values, const ChunkPlan& plan);

// Puts those in `chunk`, in place of the action values.
void Prioritize(const Column& last_values, const ChunkPlan& plan, int64_t frame_stack,
                Columns& chunk);

}  // namespace greenroom
