#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "actor/chunks/extension.h"
#include "actor/search/expander.h"

namespace greenroom {

// Adds stretches of search to an actor's chunks. Each begins where one of the actor's environments
// stood at a random row, and runs in a second batch of environments, so that the episodes are only
// ever read. That batch exists only during the search's window. Not thread-safe.
class Searcher final : public ChunkExtension {
 public:
  using EnvironmentFactory = std::function<absl::StatusOr<std::unique_ptr<Environment>>()>;

  Searcher(SearchPlan plan, const ChunkPlan& chunk, int64_t environments,
           EnvironmentFactory make_environments, uint64_t seed);

  void Begin(const Standing& standing) override;
  absl::Status Visit(int64_t row, Environment& episodes, std::span<const Move> moves,
                     const Columns& observations) override;
  absl::Status Finish(const PolicyFile& policy, Chunk& chunk, const std::stop_token& stop,
                      const std::stop_token& hurry) override;
  Columns Save() const override;
  absl::Status Restore(const Columns& state) override;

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
