#pragma once

#include <memory>

#include "envs/environment.h"

namespace greenroom {

inline constexpr const char* kPreviousReward = "obs/previous_reward";

// Adds to each observation the action that led to it, as "obs/previous_action", or that step's
// reward, as "obs/previous_reward". At an episode's start a box or a reward is 0, and a discrete
// action has a value of its own, one past its last.
absl::StatusOr<std::unique_ptr<Environment>> WithPreviousStep(std::unique_ptr<Environment> inner,
                                                              bool action, bool reward);

}  // namespace greenroom
