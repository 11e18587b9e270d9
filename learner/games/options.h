// The options of a game of several agents. docs/games.md explains them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/core/options.h"
#include "policy/file/lineup.h"

namespace greenroom {

struct AgentOptions {
  void Declare(Options options);
  absl::Status Check() const;
  bool operator==(const AgentOptions&) const = default;

  // Fails with kInvalidArgument if these do not suit `game`.
  absl::StatusOr<Lineup> LineupFor(const GameSpec& game) const;

  // Each is a map from a name to patterns of agents' names.
  Json policies = Json::object();
  Json teams = Json::object();
  std::string critic = "own";
};

struct SelfPlayOptions {
  void Declare(Options options);

  int64_t pool = 0;
  std::optional<int64_t> every_steps;
  double latest = 0.5;
  int64_t average_steps = 0;
};

}  // namespace greenroom
