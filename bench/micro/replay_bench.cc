// Replay's measurements, each printed as one JSON object. bench/replay.py runs them.
//
//   replay_bench rates ITEM_BYTES BATCH CAPACITY SECONDS  Greenroom and a bare stream, on loopback
//   replay_bench scale ITEMS                              sampling and updating in one table
//   replay_bench stacks STEPS                             memory for 4x84x84 stacks, uncompressed
#include <iostream>

#include "absl/strings/numbers.h"

#include "common/data/spec.h"
#include "common/os/clock.h"
#include "common/os/machine.h"
#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
#include "replay/server/service.h"

namespace greenroom {
namespace {

constexpr int kInFlight = 4;

Column Noise(Shape shape, Random& random) {
  Column column({DType::kUint8, std::move(shape)});
  for (uint8_t& byte : column.As<uint8_t>()) byte = random.Bits();
  return column;
}

// Takes and gives the same messages as replay, and does nothing with them.
class BareService final : public v1::Replay::Service {
 public:
  explicit BareService(const Columns& batch) { Encode(batch, *response_.mutable_columns()); }

  grpc::Status Insert(
      grpc::ServerContext* /*context*/,
      ReplayService::Stream<v1::InsertResponse, v1::InsertRequest>* stream) override {
    for (v1::InsertRequest request; stream->Read(&request);) stream->Write({});
    return grpc::Status::OK;
  }

  grpc::Status Sample(
      grpc::ServerContext* /*context*/,
      ReplayService::Stream<v1::SampleResponse, v1::SampleRequest>* stream) override {
    for (v1::SampleRequest request; stream->Read(&request);) stream->Write(response_);
    return grpc::Status::OK;
  }

 private:
  v1::SampleResponse response_;
};

template <typename Request, typename Response, typename Next>
double AnswersPerSecond(grpc::ClientReaderWriter<Request, Response>& stream, double seconds,
                        Next next) {
  const double start = Now();
  for (int i = 0; i < kInFlight; ++i) stream.Write(next());
  double answers = 0;
  for (Response response; stream.Read(&response); ++answers) {
    if (Now() - start < seconds) {
      stream.Write(next());
    } else if (seconds > 0) {
      stream.WritesDone();
      seconds = 0;
    }
  }
  CHECK_OK(FromGrpc(stream.Finish()));
  return answers / (Now() - start);
}

Json ItemRates(grpc::Service& service, const Columns& batch, double seconds) {
  const auto server = RoleServer::Start("replay", {}, &service, [](MetricSink&) {}).value();
  const auto stub =
      v1::Replay::NewStub(Connect(Address::Parse(server->process().address()).value()));
  const int64_t count = batch.begin()->second.shape().front();
  v1::InsertRequest insert;
  insert.set_table("table");
  Encode(batch, *insert.mutable_chunk()->mutable_columns());
  v1::SampleRequest sample;
  sample.set_table("table");
  sample.set_count(count);

  grpc::ClientContext inserting;
  const double inserts =
      AnswersPerSecond(*stub->Insert(&inserting), seconds, [&]() -> const v1::InsertRequest& {
        insert.mutable_chunk()->set_sequence(insert.chunk().sequence() + 1);
        return insert;
      });
  grpc::ClientContext sampling;
  const double samples =
      AnswersPerSecond(*stub->Sample(&sampling), seconds, [&] { return sample; });
  return {{"insert", inserts * static_cast<double>(count)},
          {"sample", samples * static_cast<double>(count)}};
}

Json Rates(int64_t item_bytes, int64_t count, int64_t capacity, int64_t seconds) {
  Random random(1);
  const Columns batch = {{"data", Noise({count, 1, item_bytes}, random)}};
  ReplayService replay;
  replay.Configure({}, {{"table", {.capacity = capacity}}}, 1);
  BareService bare(batch);
  return {{"greenroom", ItemRates(replay, batch, static_cast<double>(seconds))},
          {"bare", ItemRates(bare, batch, static_cast<double>(seconds))}};
}

Json Scale(int64_t items) {
  constexpr int64_t kChunkItems = 1000;
  constexpr int64_t kBatch = 256;
  constexpr double kSeconds = 2;
  Random random(1);
  Table table({.capacity = items}, 1);
  const Column data = Noise({kChunkItems, 1, 400}, random);
  for (uint64_t sequence = 1; table.stats().items < items; ++sequence) {
    Chunk chunk = {.sequence = sequence, .columns = {{"data", data}}};
    CHECK_OK(table.Insert(chunk, 0));
  }
  std::vector<float> priorities(kBatch);
  double sampled = 0;
  const double start = Now();
  for (; Now() - start < kSeconds; sampled += kBatch) {
    const Samples samples = table.Sample(kBatch, 0).value();
    for (float& priority : priorities) priority = static_cast<float>(random.Uniform(0.1, 2));
    CHECK_OK(table.UpdatePriorities(samples.boot, samples.keys, priorities));
  }
  return {{"sample", sampled / (Now() - start)}};
}

// 3-step transitions, in chunks that have 128 new rows of 4 environments.
Json Stacks(int64_t steps) {
  constexpr int64_t kRows = 3 + 2 + 128;
  constexpr int64_t kEnvironments = 4;
  Random random(1);
  Columns columns = Allocate(Batched({{kAction, {DType::kInt64}},
                                      {kReward, {DType::kFloat32}},
                                      {kTerminated, {DType::kUint8}},
                                      {kTruncated, {DType::kUint8}},
                                      {kValid, {DType::kUint8}}},
                                     {kRows, kEnvironments}));
  std::ranges::fill(columns[kValid].As<uint8_t>(), 1);
  columns[kObservation] = Noise({kRows + 1, kEnvironments, 84, 84}, random);
  const int64_t before = ResidentBytes();
  Table table(
      {.capacity = steps, .compress = false, .length = 3, .transitions = true, .frame_stack = 4},
      1);
  for (uint64_t sequence = 1; table.stats().inserted < 2 * steps; ++sequence) {
    Chunk chunk = {.sequence = sequence, .columns = columns};
    CHECK_OK(table.Insert(chunk, 0));
  }
  return {{"resident_bytes", ResidentBytes() - before}, {"items", table.stats().items}};
}

}  // namespace
}  // namespace greenroom

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a benchmark may abort.
  std::vector<int64_t> numbers(std::max(0, argc - 2));
  for (int i = 2; i < argc; ++i) CHECK(absl::SimpleAtoi(argv[i], &numbers[i - 2])) << argv[i];
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "rates" && numbers.size() == 4) {
    std::cout << greenroom::Rates(numbers[0], numbers[1], numbers[2], numbers[3]) << "\n";
  } else if ((mode == "scale" || mode == "stacks") && numbers.size() == 1) {
    std::cout << (mode == "scale" ? greenroom::Scale : greenroom::Stacks)(numbers[0]) << "\n";
  } else {
    std::cerr << "run bench/replay.py\n";
    return 2;
  }
  return 0;
}
