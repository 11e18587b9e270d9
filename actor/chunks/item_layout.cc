#include "actor/chunks/layout.h"
#include "actor/chunks/priorities.h"
#include "policy/acting/local_policy.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

class ItemLayout final : public ChunkLayout {
 public:
  ItemLayout(ChunkPlan plan, int64_t environments, InferenceLink* inference)
      : plan_(std::move(plan)),
        environments_(environments),
        inference_(inference),
        critic_(environments, LocalPolicy::Mode::kLikeliest) {}

  absl::Status Load(const std::shared_ptr<const PolicyFile>& policy) override {
    frame_stack_ = policy->description.frame_stack;
    state_size_ = policy->description.state_size;
    state_piece_ = StatePiece(policy->description, plan_);
    repeated_rows_ = RepeatedRows(policy->description, plan_);
    if (plan_.action_values.empty() || inference_ != nullptr) return absl::OkStatus();
    return critic_.Load(policy);
  }

  int64_t Begin(std::span<const float> /*running_returns*/, Chunk& chunk) override {
    for (const auto& [name, rows] : repeated_)
      std::ranges::copy(std::as_bytes(std::span(rows.bytes())), chunk.columns.at(name).data());
    return repeated_rows_;
  }

  // Each row holds one piece of the state with which the latest item began.
  void AddRow(int64_t row, const Columns& outputs, Chunk& chunk) override {
    if (state_size_ == 0) return;
    const int64_t phase = (row - (frame_stack_ - 1)) % plan_.stride;
    const Column& present = outputs.at(kState);
    if (phase == 0) item_state_ = present;
    if (item_state_.type() != present.type()) return;  // That item began before the first step.
    const int64_t first = std::min(phase * state_piece_, state_size_);
    const int64_t count = std::min(state_piece_, state_size_ - first);
    const std::span<float> pieces = chunk.columns.at(kState).As<float>();
    for (int64_t i = 0; i < environments_; ++i) {
      std::ranges::copy(item_state_.As<float>().subspan(i * state_size_ + first, count),
                        pieces.subspan((row * environments_ + i) * state_piece_).begin());
    }
  }

  // Cuts the chunk to the rows that it got, keeps its end for the next, and gives it priorities.
  absl::Status Finish(const End& end, Chunk& chunk) override {
    const int64_t unused = repeated_rows_ + plan_.rows - end.rows;
    for (auto& [name, column] : chunk.columns) {
      if (unused > 0) column = column.Rows(0, column.shape().front() - unused);
      if (repeated_rows_ > 0) repeated_[name] = column.Rows(end.rows - repeated_rows_, end.rows);
    }
    if (plan_.action_values.empty()) return absl::OkStatus();
    GR_ASSIGN_OR_RETURN(const Column last_values, LastValues(end));
    Prioritize(last_values, plan_, frame_stack_, chunk.columns);
    return absl::OkStatus();
  }

  void Save(Columns& state) const override {
    Nest("repeated", repeated_, state);
    if (!item_state_.bytes().empty()) state["item_state"] = item_state_;
  }

  void Restore(const Columns& state) override {
    repeated_ = Part("repeated", state);
    if (state.contains("item_state")) item_state_ = state.at("item_state");
  }

 private:
  absl::StatusOr<Column> LastValues(const End& end) {
    if (inference_ != nullptr) {
      GR_ASSIGN_OR_RETURN(const Answer answer,
                          inference_->Ask(Question::kPeek, end.observations, end.episode_starts));
      return answer.values.at(plan_.action_values);
    }
    critic_.Follow(end.outputs);
    GR_ASSIGN_OR_RETURN(const Columns* values, critic_.Act(end.observations, end.episode_starts));
    return values->at(plan_.action_values);
  }

  const ChunkPlan plan_;
  const int64_t environments_;
  InferenceLink* const inference_;
  LocalPolicy critic_;  // Values a chunk's last observation, and leaves exploration undisturbed.
  int64_t frame_stack_ = 1;
  int64_t state_size_ = 0;
  int64_t state_piece_ = 0;
  int64_t repeated_rows_ = 0;
  Columns repeated_;   // The rows that begin the next chunk.
  Column item_state_;  // The policy's, at the start of the latest item.
};

}  // namespace

std::unique_ptr<ChunkLayout> MakeItemLayout(const ChunkPlan& plan, int64_t environments,
                                            InferenceLink* inference) {
  return std::make_unique<ItemLayout>(plan, environments, inference);
}

}  // namespace greenroom
