#include "actor/games/tape.h"

#include "policy/recording/chunk_schema.h"

namespace greenroom {

absl::StatusOr<Tape::Layout> Tape::Layout::Of(const PolicyDescription& policy,
                                              const ChunkPlan& plan) {
  GR_ASSIGN_OR_RETURN(const Schema chunk, ChunkSchema(policy, plan, 1));
  Layout layout = {.history =
                       plan.holds_items() ? RepeatedRows(policy, plan) : policy.frame_stack - 1};
  const auto place = [&](const std::string& name, size_t size) {
    return Field{name, std::exchange(layout.size, layout.size + size), size};
  };
  const auto add = [&](const std::string& name, std::vector<Field>& fields) {
    const ColumnType& type = chunk.at(name);
    fields.push_back(place(name, type.bytes() / type.shape.front()));
  };
  for (const Space& leaf : policy.spec.observations) add(leaf.name, layout.observed);
  if (chunk.contains(kCriticState)) add(kCriticState, layout.observed);
  for (const Space& leaf : policy.spec.actions) add(leaf.name, layout.chosen);
  for (const std::string& name : plan.recorded) add(name, layout.chosen);
  layout.state = place(kState, policy.state_size * sizeof(float));
  return layout;
}

Tape::Tape(const Layout& layout, int64_t agent_index)
    : layout_(&layout),
      agent_index_(agent_index),
      bytes_((layout.history + 1) * layout.size, '\0'),
      outcomes_(layout.history + 1) {}

// A row starts as a copy of the one before, so that one that is never acted on has sound outputs.
void Tape::Observe(Reader observation) {
  bytes_.append(bytes_, bytes_.size() - layout_->size, layout_->size);
  outcomes_.emplace_back();
  const std::string_view index(reinterpret_cast<const char*>(&agent_index_), sizeof(agent_index_));
  for (const Layout::Field& field : layout_->observed) {
    const std::string_view shown = observation(field.name);
    Write(field, shown.empty() ? index : shown);
  }
  awaits_ = Awaits::kAction;
}

void Tape::Act(const Columns& outputs, int64_t row) {
  for (const Layout::Field& field : layout_->chosen)
    Write(field, RowOf(outputs.at(field.name), row));
  if (layout_->state.size > 0) Write(layout_->state, RowOf(outputs.at(kState), row));
  outcomes_.back().valid = 1;
  awaits_ = Awaits::kOutcome;
}

void Tape::Reward(float reward) {
  if (awaits_ == Awaits::kOutcome) outcomes_.back().reward += reward;
}

void Tape::End(bool terminated, Reader observation) {
  if (awaits_ != Awaits::kOutcome) return;
  (terminated ? outcomes_.back().terminated : outcomes_.back().truncated) = 1;
  Observe(observation);
  awaits_ = Awaits::kEpisode;
}

void Tape::Interrupt() {
  if (std::exchange(awaits_, Awaits::kEpisode) == Awaits::kEpisode) return;
  outcomes_.back() = {};
  if (outcomes_.size() < 2) return;
  Outcome& before = outcomes_[outcomes_.size() - 2];
  before.truncated = before.valid;
}

int64_t Tape::ready(bool followed_by_outputs) const {
  const int64_t whole = std::ssize(outcomes_) - layout_->history - 1;
  return followed_by_outputs && awaits_ == Awaits::kAction ? whole - 1 : whole;
}

std::string_view Tape::At(int64_t row, const Layout::Field& field) const {
  return std::string_view(bytes_).substr((layout_->history + row) * layout_->size + field.offset,
                                         field.size);
}

void Tape::Advance(int64_t rows, double gamma) {
  for (int64_t row = 0; row < rows; ++row) {
    const Outcome& outcome = OutcomeAt(row);
    running_return_ =
        outcome.valid == 0 ? 0 : outcome.reward + static_cast<float>(gamma) * running_return_;
  }
  bytes_.erase(0, rows * layout_->size);
  outcomes_.erase(outcomes_.begin(), outcomes_.begin() + rows);
}

void Tape::Write(const Layout::Field& field, std::string_view bytes) {
  CHECK_EQ(bytes.size(), field.size);
  bytes.copy(bytes_.data() + bytes_.size() - layout_->size + field.offset, field.size);
}

}  // namespace greenroom
