#pragma once

#include <vector>

#include "common/data/spec.h"

namespace greenroom {

// Whether an element of a box has two real bounds. float32's largest value often stands for none.
bool IsBounded(const Space& space, size_t element);

// Converts a batch of actions from policy units to the environment's. A discrete action gains its
// space's start. A bounded number is clipped to [-1, 1] and stretched over its bounds; any other is
// only clipped to the bounds that it has. Both sets of columns hold every leaf of `spaces`.
void ToEnvironmentActions(const std::vector<Space>& spaces, const Columns& policy_actions,
                          Columns& environment_actions);

// The reverse.
void ToPolicyActions(const std::vector<Space>& spaces, const Columns& environment_actions,
                     Columns& policy_actions);

// What a number of a box becomes in the environment's own dtype: whole if that is, and within the
// bounds that it has there. The Python worker does the same to each action.
double ToNative(const Space& box, size_t element, float action);

// The same as a float32, which lies within those bounds if any float32 does.
float ToNativeFloat(const Space& box, size_t element, float action);

}  // namespace greenroom
