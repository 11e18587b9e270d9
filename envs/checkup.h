// Plays an environment at random for a moment, to find its faults before a run does.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "envs/env_config.h"

namespace greenroom {

struct Checkup {
  int64_t environments = 0;
  int64_t steps = 0;
  double seconds = 0;  // Spent in the environment, after its first reset.
  int64_t episodes = 0;
  float least_reward = 0;
  float most_reward = 0;
  std::string why_no_states;  // Empty if they can be saved.
  std::vector<std::string> warnings;
};

// Steps a batch of `size` for about a second. Fails with kInvalidArgument at a fault that would end
// a run.
absl::StatusOr<Checkup> RunCheckup(EnvConfig config, int64_t size, const std::stop_token& stop);

}  // namespace greenroom
