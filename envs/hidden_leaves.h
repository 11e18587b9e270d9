#pragma once

#include <memory>

#include "envs/env_config.h"

namespace greenroom {

// Takes the leaves that `config` hides from the policy out of the observation. Those of
// `critic_only` are joined in kCriticState, where a choice is one-hot.
absl::StatusOr<std::unique_ptr<Environment>> WithHiddenLeaves(std::unique_ptr<Environment> inner,
                                                              const EnvConfig& config);

}  // namespace greenroom
