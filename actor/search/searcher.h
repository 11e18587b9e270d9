#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "actor/search/expander.h"
#include "envs/env_config.h"

namespace greenroom {

// Adds stretches of search to an actor's chunks. Each begins where one of the actor's environments
// stood at a random row, and runs in a second batch of environments, so that the episodes are only
// ever read. That batch exists only during the search's window. Not thread-safe.
class Searcher {
 public:
  using EnvironmentFactory = std::function<absl::StatusOr<std::unique_ptr<Environment>>()>;

  // For an actor of `environments` environments, whose seed is `seed`. Null if `plan` has no
  // search.
  static absl::StatusOr<std::unique_ptr<Searcher>> For(const ChunkPlan& plan, EnvConfig config,
                                                       int64_t environments, uint64_t seed,
                                                       std::stop_token stop = {});

  Searcher(SearchPlan plan, const ChunkPlan& chunk, int64_t environments,
           EnvironmentFactory make_environments, uint64_t seed);

  // For each chunk, in this order:
  void Begin(const Standing& standing);
  // Comes before the step of each row, with the moves that are about to be made.
  absl::Status Visit(int64_t row, Environment& episodes, std::span<const Move> moves,
                     const Columns& observations);
  // Fails with kCancelled soon after `stop` is requested. `hurry` cuts the stretches short.
  absl::Status Finish(const PolicyFile& policy, Chunk& chunk, const std::stop_token& stop = {},
                      const std::stop_token& hurry = {});

  // Between chunks.
  Columns Save() const;
  absl::Status Restore(const Columns& state);

 private:
  struct Start {
    int64_t row = 0;  // It is the first valid row from this one on.
    std::optional<Position> position;
  };
  using Trees = std::vector<std::optional<Tree>>;  // One for each environment, while it lasts.

  absl::Status Search(const PolicyFile& policy, Chunk& chunk, const std::stop_token& halt);
  absl::Status Walk(const EnvSpec& spec, int64_t first, Chunk& chunk, const std::stop_token& halt);
  absl::Status Simulate(Trees& trees, int64_t& steps, const std::stop_token& halt);
  absl::Status Tolerate(const absl::Status& status);

  const SearchPlan plan_;
  const int64_t rows_;
  const double gamma_;
  const int64_t environments_;
  const EnvironmentFactory make_environments_;
  Random random_;
  std::unique_ptr<Expander> expander_;
  std::vector<Start> starts_;  // [stretch, environment], or empty outside the window.
  int crashes_in_a_row_ = 0;
};

// Succeeds if `environment` can save and restore its state, and else says why it cannot be
// searched. It abandons the episodes that it was in.
absl::Status CheckSearchable(Environment& environment, int64_t info_count);

}  // namespace greenroom
