// The input is an InsertRequest as it comes over the wire. It goes into a queue, and into tables of
// several kinds.
#include <numeric>

#include "absl/log/check.h"

#include "common/data/spec.h"
#include "common/rpc/codec.h"
#include "common/rpc/wire.h"
#include "greenroom/v1/replay.pb.h"
#include "replay/table/queue_table.h"
#include "replay/table/table.h"
#include "tests/fuzz/target.h"

namespace greenroom {
namespace {

// Chance seldom changes a shape and its data together, so for this table the data follow the shape.
constexpr const char* kFitted = "fitted";

void FitData(v1::Column& column) {
  constexpr size_t kMaxBytes = 1 << 14;
  const ColumnType type = {ParseDType(column.dtype()).value_or(DType::kUint8),
                           {column.shape().begin(), column.shape().end()}};
  if (CheckShape(type.shape).ok() && type.bytes() <= kMaxBytes) {
    column.mutable_data()->resize(type.bytes(), '\1');
  }
}

std::vector<TableOptions> TableKinds() {
  return {
      {.capacity = 8},
      {.capacity = 50, .sampler = "uniform", .length = 3, .transitions = true},
      {.max_bytes = 4000, .evictor = "prioritized", .compress = false, .length = 2, .stride = 2},
      {.capacity = 50, .alpha = 4, .length = 2, .transitions = true, .frame_stack = 3},
      {.capacity = 50, .sampler = "fifo", .max_times_sampled = 2, .frame_stack = 2}};
}

void PassThroughQueue(const Chunk& chunk) {
  QueueTable queue({"queue", 1, 1 << 20, chunk.policy.incarnation});
  Chunk copy = chunk;
  if (!queue.Insert(copy, 0).ok()) return;
  v1::Chunk message;
  Encode(queue.Take(0).value(), message);
  CHECK(Decode(std::move(message)).value().columns == chunk.columns);
}

absl::Status InsertAndSample(const Chunk& chunk, const TableOptions& options) {
  constexpr int64_t kCount = 2;
  Table table(options, 1);
  for (uint64_t actor = 0; actor < 3; ++actor) {
    Chunk copy = chunk;
    copy.actor_boot = actor;
    GR_RETURN_IF_ERROR(table.Insert(copy, 0));
    CHECK_LE(table.stats().items, options.capacity);
    if (table.stats().items == 0) continue;
    const Samples samples = table.Sample(kCount, 0).value();
    for (const auto& [name, column] : samples.columns) {
      CHECK_EQ(column.shape().at(1), kCount);
      CHECK(column.dtype() == chunk.columns.at(name).dtype());
    }
    for (const double probability : samples.probabilities) {
      CHECK(probability > 0 && probability <= 1) << probability;
    }
    CHECK_OK(table.UpdatePriorities(samples.boot, samples.keys, std::vector{0.0F, 2.0F}));
  }
  return absl::OkStatus();
}

absl::Status Run(std::string_view input) {
  const grpc::Slice slice(input.data(), input.size());
  grpc::ByteBuffer bytes(&slice, 1);
  v1::InsertRequest request;
  GR_RETURN_IF_ERROR(ParseWithinLimits(bytes, request));
  if (request.table() == kFitted) {
    for (v1::Column& column : *request.mutable_chunk()->mutable_columns()) FitData(column);
  }
  GR_ASSIGN_OR_RETURN(const Chunk chunk, Decode(std::move(*request.mutable_chunk())));
  PassThroughQueue(chunk);
  absl::Status verdict;
  bool stored = false;
  for (const TableOptions& options : TableKinds()) {
    verdict = InsertAndSample(chunk, options);
    stored |= verdict.ok();
  }
  return stored ? absl::OkStatus() : verdict;
}

std::string Request(const std::string& table, const ColumnType& observation, bool priorities) {
  const Shape rows = {5, 2};
  Columns columns = Allocate({{kObservation, observation.Batched({6, 2})},
                              {kAction, {DType::kInt64, rows}},
                              {kValid, {DType::kUint8, rows}}});
  const std::span<uint8_t> valid = columns[kValid].As<uint8_t>();
  std::ranges::fill(valid, 1);
  valid[5] = 0;
  if (priorities) {
    const std::span<float> values =
        (columns[kPriority] = Column({DType::kFloat32, rows})).As<float>();
    std::iota(values.begin(), values.end(), 0.0F);
  }
  v1::InsertRequest request;
  request.set_table(table);
  Encode(Chunk{7, 1, {1, 2}, {3, 9, {{1.5, 2, {0.5}}}}, std::move(columns)},
         *request.mutable_chunk());
  return request.SerializeAsString();
}

Seeds MakeSeeds() {
  Seeds seeds;
  for (const std::string table : {"exact", kFitted}) {
    seeds[table + "-vectors"] = Request(table, {DType::kFloat32, {2}}, false);
    seeds[table + "-images"] = Request(table, {DType::kUint8, {2, 3}}, false);
    seeds[table + "-priorities"] = Request(table, {DType::kFloat64, {}}, true);
  }
  return seeds;
}

const bool kRegistered = Registry<FuzzTarget>::Add("chunk", {Run, MakeSeeds});

}  // namespace
}  // namespace greenroom
