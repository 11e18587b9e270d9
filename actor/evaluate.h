#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "envs/env_config.h"
#include "policy/file/policy_file.h"

namespace greenroom {

struct Evaluation {
  int64_t episodes = 0;
  uint64_t seed = 0;
  bool deterministic = true;
  int64_t info_count = 0;       // As EnvConfig has it.
  int64_t longest = INT64_MAX;  // An episode is cut after this many steps, with a warning.
  // In a game: the policy takes each side in turn, and the opponent the others. With none, they act
  // at random.
  bool one_side = false;
  std::shared_ptr<const PolicyFile> opponent = nullptr;
  // With one agent: hears of each episode that counts, at its end, by its environment's index.
  std::function<absl::Status(int64_t)> on_episode = nullptr;
};

void WarnOfCuts(int64_t cut, const Evaluation& evaluation);

// A good policy may never end a Python or plugin episode that has no time limit.
int64_t LongestEvaluation(const EnvConfig& env);

// Plays whole episodes, and learns nothing. Each episode has its own seed, so the result does not
// depend on the size of the batch, and short episodes are not favoured. The environment's wrappers
// get the policy's statistics, and keep them unchanged from then on.
absl::StatusOr<std::vector<Episode>> Evaluate(std::shared_ptr<const PolicyFile> file,
                                              Environment& environment,
                                              const Evaluation& evaluation,
                                              const std::stop_token& stop = {});

}  // namespace greenroom
