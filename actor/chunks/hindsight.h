// Hindsight experience replay (Andrychowicz et al., 2017). docs/goals.md describes it.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "actor/chunks/extension.h"
#include "common/core/random.h"

namespace greenroom {

// Once an episode has ended, stretches of it are copied with a goal that they reached. The copies
// queue up as episodes of their own, and leave in further columns of the next chunks.
class Hindsight final : public ChunkExtension {
 public:
  // A longer episode is relabelled in parts.
  static constexpr int64_t kMostSteps = 2000;

  Hindsight(ChunkPlan plan, int64_t environments, uint64_t seed);

  void Begin(const Standing& /*standing*/) override {}
  absl::Status Visit(int64_t row, Environment& episodes, std::span<const Move> moves,
                     const Columns& observations) override;
  absl::Status Review(int64_t row, Environment& episodes, const Columns& chunk,
                      std::span<const Move> moves) override;
  absl::Status Finish(const PolicyFile& policy, Chunk& chunk, const std::stop_token& stop,
                      const std::stop_token& hurry) override;

  // No environment with goals can be saved.
  Columns Save() const override { return {}; }
  absl::Status Restore(const Columns& /*state*/) override { return absl::OkStatus(); }

 private:
  using Row = std::string;  // One environment's cell of each column, end to end.
  struct Cell {
    size_t offset = 0;
    size_t bytes = 0;
  };

  void LayOut(const Columns& chunk);
  Row Read(const Columns& chunk, int64_t row, int64_t environment, bool is_final) const;
  void Write(const std::string& column, const void* value, Row& row) const;
  std::vector<Stretch> DrawStretches(int64_t steps);
  absl::Status Relabel(int64_t environment, Environment& episodes);
  void Queue(std::span<const Row> rows, const Columns& goals, int64_t index,
             std::span<const float> rewards, std::span<const uint8_t> terminated);

  const ChunkPlan plan_;
  const double copies_;  // Of each step, on average.
  Random random_;
  bool keeps_goals_ = false;
  std::map<std::string, Cell> cells_;
  size_t row_bytes_ = 0;
  bool from_start_ = false;     // The policy depends on earlier steps, so a stretch has them all.
  int64_t repeated_rows_ = -1;  // Unknown before the first chunk's end.
  std::vector<std::vector<Row>> episodes_;
  double owed_ = 0;  // Steps that are still to be copied.
  std::deque<Row> queue_;
};

// Takes some random steps, and fails if their rewards are not those that hindsight would compute.
absl::Status CheckGoals(Environment& environment, int64_t info_count, const std::stop_token& stop);

}  // namespace greenroom
