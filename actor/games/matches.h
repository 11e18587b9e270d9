// Whole games from which nothing is learned.
#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "actor/evaluate.h"
#include "envs/checkup.h"

namespace greenroom {

// Evaluate, for a game. A file that plays only some of the agents is given one side, whatever
// `evaluation` says, and any team-mates that it cannot play act at random.
absl::StatusOr<std::vector<Episode>> EvaluateGame(const PolicyFile& file, Environment& environment,
                                                  const Evaluation& evaluation,
                                                  const std::stop_token& stop);

// Succeeds if `opponent` is for this game, and plays every agent but those of some one side.
absl::Status CheckCanOppose(const PolicyFile& opponent, const Lineup& lineup);

struct GameCheckup {
  Checkup checkup;  // Its rewards are the returns of whole games.
  // One agent's gain was the others' loss, so that the mean of their returns says nothing.
  bool constant_sum = false;
};

// Plays at random for a moment.
absl::StatusOr<GameCheckup> RunGameCheckup(Environment& environment, int64_t info_count,
                                           const std::stop_token& stop);

}  // namespace greenroom
