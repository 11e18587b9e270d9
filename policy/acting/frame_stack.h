// Stacks are [environment, frame, ...], oldest frame first. Before its episode's start, a stack
// repeats the first frame, as replay's do.
#pragma once

#include <cstdint>
#include <span>

#include "common/data/column.h"

namespace greenroom {

// Adds one of `frames` to each of `stacks`, and drops its oldest. A stack begins anew where
// `episode_starts`, which may be empty, is 1.
void PushFrames(const Column& frames, std::span<const uint8_t> episode_starts, Column& stacks);

// Fills `older` with all but the newest frame of each stack.
void CopyOlderFrames(const Column& stacks, Column& older);

}  // namespace greenroom
