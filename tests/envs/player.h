#pragma once

#include <cmath>

#include "envs/env_config.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {

// An environment with the memory that stepping it takes.
struct Player {
  Player(const EnvConfig& config, int64_t size)
      : environment(Must(MakeEnvironment(config, size))),
        actions(Allocate(Batched(SchemaOf(environment->spec().actions), {environment->size()}))),
        result(environment->spec(), environment->size(), std::ssize(config.log_info)) {}

  const Columns& See(const std::vector<Move>& moves) {
    CHECK_OK(environment->Step(moves, actions, result));
    return result.observations;
  }
  const Columns& See(Move move) { return See(std::vector(environment->size(), move)); }
  std::vector<float> Do(Move move) { return Values<float>(See(move).at(kObservation)); }

  // Sets the first action's first number. `push` is from -1 to 1, and a box gets a quarter more
  // than its bounds allow.
  void Choose(double push) {
    const Space& space = environment->spec().actions.front();
    Column& column = actions.at(kAction);
    if (space.discrete()) {
      column.As<int64_t>()[0] = std::llround((push + 1) / 2 * static_cast<double>(space.count - 1));
    } else {
      column.As<float>()[0] = static_cast<float>(1.25 * push * space.High(0));
    }
  }

  std::unique_ptr<Environment> environment;
  Columns actions;
  StepResult result;
};

}  // namespace greenroom
