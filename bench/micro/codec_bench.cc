// What a chunk and a policy cost on their way to and from the wire.
#include "bench/micro/job.h"
#include "benchmark/benchmark.h"

#include "common/rpc/codec.h"
#include "common/rpc/wire.h"
#include "policy/acting/local_policy.h"

namespace greenroom {
namespace {

// 64 rows of 16 environments.
Chunk ChunkOf(const ColumnType& observation) {
  Schema schema = Batched({{kAction, {DType::kInt64}},
                           {kLogProb, {DType::kFloat32}},
                           {kReward, {DType::kFloat32}},
                           {kTerminated, {DType::kUint8}},
                           {kTruncated, {DType::kUint8}},
                           {kValid, {DType::kUint8}}},
                          {64, 16});
  schema[kObservation] = observation.Batched({65, 16});
  return {.sequence = 1, .columns = Allocate(schema)};
}

grpc::ByteBuffer ToBytes(const v1::Chunk& message) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  CHECK(grpc::SerializationTraits<v1::Chunk>::Serialize(message, &bytes, &owned).ok());
  return bytes;
}

void EncodeChunk(benchmark::State& state, const ColumnType& observation) {
  Chunk chunk = ChunkOf(observation);
  while (state.KeepRunning()) {
    v1::Chunk message;
    Encode(std::move(chunk), message);
    benchmark::DoNotOptimize(ToBytes(message));
    chunk = Decode(std::move(message)).value();  // Takes the columns back, and copies none.
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(ByteCount(chunk.columns)));
}

void DecodeChunk(benchmark::State& state, const ColumnType& observation) {
  v1::Chunk sent;
  Encode(ChunkOf(observation), sent);
  const grpc::ByteBuffer bytes = ToBytes(sent);
  while (state.KeepRunning()) {
    grpc::ByteBuffer shared = bytes;
    v1::Chunk message;
    CHECK_OK(ParseWithinLimits(shared, message));
    benchmark::DoNotOptimize(Decode(std::move(message)));
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(bytes.Length()));
}

BENCHMARK_CAPTURE(EncodeChunk, vectors, ColumnType{DType::kFloat32, {4}});
BENCHMARK_CAPTURE(EncodeChunk, images, ColumnType{DType::kUint8, {84, 84}});
BENCHMARK_CAPTURE(DecodeChunk, vectors, ColumnType{DType::kFloat32, {4}});
BENCHMARK_CAPTURE(DecodeChunk, images, ColumnType{DType::kUint8, {84, 84}});

constexpr const char* kSmallPolicy = "{env: cartpole, algorithm: ppo}";

void PublishPolicy(benchmark::State& state) {
  const Job job(kSmallPolicy);
  while (state.KeepRunning()) benchmark::DoNotOptimize(EncodePolicy(*job.policy));
}

void TakePolicy(benchmark::State& state) {
  const std::string bytes = EncodePolicy(*Job(kSmallPolicy).policy);
  LocalPolicy policy(16, LocalPolicy::Mode::kSample);
  while (state.KeepRunning()) {
    CHECK_OK(policy.Load(std::make_shared<const PolicyFile>(DecodePolicy(bytes).value())));
  }
}

BENCHMARK(PublishPolicy);
BENCHMARK(TakePolicy);

}  // namespace
}  // namespace greenroom
