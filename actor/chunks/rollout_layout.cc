#include "actor/chunks/layout.h"
#include "policy/acting/frame_stack.h"

namespace greenroom {
namespace {

class RolloutLayout final : public ChunkLayout {
 public:
  explicit RolloutLayout(int64_t rows) : rows_(rows) {}

  int64_t Begin(std::span<const float> running_returns, Chunk& chunk) override {
    std::ranges::copy(running_returns, chunk.columns.at(kRunningReturn).As<float>().begin());
    return 0;
  }

  // The first row brings what the policy remembered: its state, and the older frames of its stacks.
  void AddRow(int64_t row, const Columns& outputs, Chunk& chunk) override {
    if (row > 0) return;
    const std::string_view history = kHistoryPrefix;
    for (auto& [name, column] : chunk.columns) {
      if (name == kState) column.SetRow(0, outputs.at(kState).bytes());
      if (name.starts_with(history))
        CopyOlderFrames(outputs.at(name.substr(history.size())), column);
    }
  }

  // Rows that were not reached stay, not valid, as after a time limit.
  absl::Status Finish(const End& end, Chunk& chunk) override {
    if (end.rows == rows_) return absl::OkStatus();
    const RowWriter::Outcomes last = RowWriter(chunk.columns).OutcomesOf(end.rows - 1);
    std::ranges::copy(last.valid, last.truncated.begin());
    return absl::OkStatus();
  }

 private:
  const int64_t rows_;
};

}  // namespace

std::unique_ptr<ChunkLayout> MakeRolloutLayout(const ChunkPlan& plan) {
  return std::make_unique<RolloutLayout>(plan.rows);
}

}  // namespace greenroom
