#include "learner/data/cutter.h"

#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

constexpr int64_t kBytesInAChunk = 4 << 20;
constexpr int64_t kLeastNewRowsForEachRepeated = 8;

}  // namespace

absl::StatusOr<Cutter> Cutter::Make(const Plan& plan, Take take) {
  ChunkPlan shape = plan.chunk;
  shape.rows = shape.stride;
  GR_ASSIGN_OR_RETURN(const Schema least, ChunkSchema(plan.policy, shape, 1));
  Cutter cutter;
  cutter.take_ = std::move(take);
  cutter.item_rows_ = shape.n_step;
  cutter.row_ = cutter.repeated_rows_ = RepeatedRows(plan.policy, shape);
  const auto row_bytes = static_cast<int64_t>(ByteCount(least)) / (cutter.row_ + shape.rows);
  const int64_t wanted =
      std::max(kBytesInAChunk / row_bytes, kLeastNewRowsForEachRepeated * cutter.repeated_rows_);
  shape.rows = (wanted / shape.stride + 1) * shape.stride;
  cutter.rows_ = cutter.repeated_rows_ + shape.rows;
  GR_ASSIGN_OR_RETURN(cutter.schema_, ChunkSchema(plan.policy, shape, 1));
  cutter.chunk_ = Allocate(cutter.schema_);
  return cutter;
}

absl::Status Cutter::AddStep(const Columns& observations, const Columns& actions, float reward,
                             bool terminated, bool truncated) {
  GR_RETURN_IF_ERROR(Observe(observations));
  Set(actions);
  chunk_.at(kReward).As<float>()[row_] = reward;
  chunk_.at(kTerminated).As<uint8_t>()[row_] = terminated;
  chunk_.at(kTruncated).As<uint8_t>()[row_] = truncated;
  chunk_.at(kValid).As<uint8_t>()[row_++] = 1;
  return absl::OkStatus();
}

absl::Status Cutter::AddFinal(const Columns& observations) {
  GR_RETURN_IF_ERROR(Observe(observations));
  ++row_;
  return absl::OkStatus();
}

// Rows that are not valid fill the items that start near the end.
absl::Status Cutter::Finish() {
  for (int64_t i = 0; i < item_rows_; ++i) GR_RETURN_IF_ERROR(AddFinal({}));
  const int64_t unused = std::max<int64_t>(0, rows_ - std::max(row_, repeated_rows_ + item_rows_));
  for (auto& [name, column] : chunk_) column = column.Rows(0, column.shape()[0] - unused);
  return take_(std::move(chunk_));
}

void Cutter::Set(const Columns& entries) {
  for (const auto& [name, entry] : entries) {
    if (const auto column = chunk_.find(name); column != chunk_.end())
      column->second.SetRow(row_, entry.bytes());
  }
}

// A chunk is whole once it has the observation to bootstrap from, which begins the next one's rows.
absl::Status Cutter::Observe(const Columns& observations) {
  Set(observations);
  if (row_ < rows_) return absl::OkStatus();
  Columns next = Allocate(schema_);
  for (auto& [name, column] : next) {
    const Column kept = chunk_.at(name).Rows(rows_ - repeated_rows_, column.shape()[0]);
    std::ranges::copy(std::as_bytes(std::span(kept.bytes())), column.data());
  }
  row_ = repeated_rows_;
  return take_(std::exchange(chunk_, std::move(next)));
}

}  // namespace greenroom
