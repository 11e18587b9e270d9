#include "actor/games/cutting.h"

#include "actor/chunks/priorities.h"
#include "actor/chunks/row_writer.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

using Field = Tape::Layout::Field;

void Put(std::string_view bytes, int64_t cell, Column& column) {
  bytes.copy(reinterpret_cast<char*>(column.data()) + cell * bytes.size(), bytes.size());
}

// Fills `column` of the chunk with the tape's rows from `first` on. Those from `end` on repeat that
// one, and are not valid.
void CopyRows(const Tape::Layout& layout, const Tape& tape, int64_t first, int64_t end,
              int64_t column, Columns& chunk, Work& work) {
  const int64_t width = chunk.at(kValid).shape()[1];
  for (const std::vector<Field>* fields : {&layout.observed, &layout.chosen}) {
    for (const Field& field : *fields) {
      Column& target = chunk.at(field.name);
      for (int64_t row = 0; row < target.shape().front(); ++row)
        Put(tape.At(std::min(first + row, end), field), row * width + column, target);
    }
  }
  const RowWriter writer(chunk);
  const bool is_cut = end - first < chunk.at(kValid).shape().front();
  for (int64_t row = first; row < end; ++row) {
    const Tape::Outcome& outcome = tape.OutcomeAt(row);
    const auto [rewards, terminated, truncated, valid] = writer.OutcomesOf(row - first);
    rewards[column] = outcome.reward;
    terminated[column] = outcome.terminated;
    truncated[column] = is_cut && row + 1 == end ? outcome.valid : outcome.truncated;
    valid[column] = outcome.valid;
    if (row >= 0) work.steps += outcome.valid;
  }
}

// Before its episode's start, a stack repeats the first frame.
void CopyOlderFrames(const Tape::Layout& layout, const Tape& tape, int64_t column, Columns& chunk) {
  int64_t row = 0;
  for (int64_t place = layout.history - 1; place >= 0; --place) {
    if (tape.OutcomeAt(row - 1).valid != 0) --row;
    for (const Field& field : layout.observed) {
      if (field.name == kCriticState) continue;
      Put(tape.At(row, field), column * layout.history + place,
          chunk.at(kHistoryPrefix + field.name));
    }
  }
}

absl::StatusOr<Columns> CutRollouts(const PolicyDescription& policy, const ChunkPlan& plan,
                                    const Tape::Layout& layout, std::span<Tape> tapes, Work& work) {
  GR_ASSIGN_OR_RETURN(const Schema schema, ChunkSchema(policy, plan, std::ssize(tapes)));
  Columns chunk = Allocate(schema);
  for (int64_t column = 0; column < std::ssize(tapes); ++column) {
    Tape& tape = tapes[column];
    const int64_t rows = std::min(tape.ready(false), plan.rows);
    CopyRows(layout, tape, 0, rows, column, chunk, work);
    CopyOlderFrames(layout, tape, column, chunk);
    if (layout.state.size > 0) Put(tape.At(0, layout.state), column, chunk.at(kState));
    chunk.at(kRunningReturn).As<float>()[column] = tape.running_return();
    tape.Advance(rows, plan.gamma);
  }
  return chunk;
}

// Each row holds one piece of the state with which the latest item began.
void CopyStatePieces(const PolicyDescription& policy, const ChunkPlan& plan,
                     const Tape::Layout& layout, const Tape& tape, int64_t column, Column& pieces) {
  const size_t size = StatePiece(policy, plan) * sizeof(float);
  for (int64_t row = policy.frame_stack - 1; row < pieces.shape().front(); ++row) {
    const int64_t phase = (row - (policy.frame_stack - 1)) % plan.stride;
    std::string state(tape.At(row - phase - layout.history, layout.state));
    state.resize(size * plan.stride);
    Put(std::string_view(state).substr(phase * size, size), row * pieces.shape()[1] + column,
        pieces);
  }
}

absl::StatusOr<Columns> CutItems(const PolicyDescription& policy, ChunkPlan plan,
                                 const Tape::Layout& layout, std::span<Tape> tapes, Work& work) {
  int64_t most = 0;
  for (const Tape& tape : tapes) most = std::max(most, tape.ready(true));
  plan.rows = std::min(plan.rows, most / plan.stride * plan.stride);
  if (plan.rows == 0) return Columns();
  std::vector<Tape*> full;
  for (Tape& tape : tapes) {
    if (tape.ready(true) >= plan.rows) full.push_back(&tape);
  }
  GR_ASSIGN_OR_RETURN(const Schema schema, ChunkSchema(policy, plan, std::ssize(full)));
  Columns chunk = Allocate(schema);
  const auto values = std::ranges::find(layout.chosen, plan.action_values, &Field::name);
  Column last_values({DType::kFloat32, {std::ssize(full), HeadWidth(policy.spec.actions.front())}});
  for (int64_t column = 0; column < std::ssize(full); ++column) {
    Tape& tape = *full[column];
    CopyRows(layout, tape, -layout.history, plan.rows, column, chunk, work);
    if (layout.state.size > 0)
      CopyStatePieces(policy, plan, layout, tape, column, chunk.at(kState));
    if (values != layout.chosen.end()) last_values.SetRow(column, tape.At(plan.rows, *values));
    tape.Advance(plan.rows, plan.gamma);
  }
  if (!plan.action_values.empty()) Prioritize(last_values, plan, policy.frame_stack, chunk);
  return chunk;
}

}  // namespace

absl::StatusOr<Columns> CutChunk(const PolicyDescription& policy, const ChunkPlan& plan,
                                 const Tape::Layout& layout, std::span<Tape> tapes, Work& work) {
  return plan.holds_items() ? CutItems(policy, plan, layout, tapes, work)
                            : CutRollouts(policy, plan, layout, tapes, work);
}

}  // namespace greenroom
