// A unit is a power of two by which a learner divides some numbers, so that their size suits a
// network. It is 0 until one of them has been seen, and from then on it only grows.
//
// Rewards have one, off-policy. So has each box that is scaled by its bound, which may be far above
// all that it holds. That unit makes the weight `scale` of the node that reads the box.
#pragma once

#include <string>

#include "learner/plan.h"
#include "learner/store/checkpoints.h"

namespace greenroom {

// The part of an update's state that holds them. A box's is named after its weight.
inline constexpr const char* kUnits = "units";
inline constexpr const char* kRewardUnit = "rewards";

// DQN's action values in the task's own units. The node's `scale` is the unit of rewards.
inline constexpr const char* kRawQ = "raw_q";

// Whether `node` reads a box that has a unit.
bool HasUnit(const Node& node);

// Its name in a trainer's state.
inline std::string UnitStateName(std::string_view unit) {
  return absl::StrCat("update/", kUnits, "/", unit);
}

// Sets the units in a new trainer's `state` to those that the weights of `source` learned with.
void CopyUnits(const Checkpoint& source, const Plan& plan, Columns& state);

}  // namespace greenroom
