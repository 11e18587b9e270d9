// The server and its clients, over loopback.
#include "replay/server/service.h"

#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
#include "replay/client/client.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

constexpr double kLong = 60;

Chunk MakeChunk(uint64_t sequence, const Shape& shape = {4}) {
  Chunk chunk = {
      1, sequence, {1, 7}, {sequence, 3, {{2.5, 3, {1}}}}, {{"x", Column({DType::kUint8, shape})}}};
  chunk.columns["x"].As<uint8_t>().back() = sequence;
  return chunk;
}

struct Shard {
  explicit Shard(int64_t max_items = 10) {
    service.Configure({{"queue", max_items, 1 << 24, 1}}, {}, 0);
  }
  Address address() const { return Must(Address::Parse(server->process().address())); }

  ReplayService service;
  std::unique_ptr<RoleServer> server =
      Must(RoleServer::Start("replay", {}, &service, [](MetricSink&) {}));
};

class ReplayServiceTest : public testing::Test {
 protected:
  absl::Status NextFate() {
    return fates.Pop(kLong).value_or(absl::UnknownError("no fate was told"));
  }

  BoundedQueue<absl::Status> fates{100, 100};
  ShardDirectory writer_shards;
  ShardDirectory reader_shards;
  RemoteWriter writer{
      {"queue"}, writer_shards, [this](const Work&, absl::Status fate) { fates.Push(fate, 0, 0); }};
  RemoteReader reader{"queue", reader_shards, 1, 1};
};

TEST_F(ReplayServiceTest, CarriesLargeChunksWholeAndInOrder) {
  const Shard shard;
  writer_shards.Set({{1, shard.address()}});
  reader_shards.Set({{1, shard.address()}});
  const Shape pixels = {256, 4, 84, 84};
  for (uint64_t sequence = 1; sequence <= 3; ++sequence)
    ASSERT_OK(writer.Write(MakeChunk(sequence, pixels)));
  for (uint64_t sequence = 1; sequence <= 3; ++sequence) {
    const Chunk chunk = reader.Read(kLong).value_or(Chunk());
    EXPECT_TRUE(chunk.columns == MakeChunk(sequence, pixels).columns);
    EXPECT_EQ(chunk.policy, (PolicyVersion{1, 7}));
    EXPECT_THAT(chunk.work,
                testing::FieldsAre(sequence, 3,
                                   testing::ElementsAre(testing::FieldsAre(
                                       2.5, 3, std::vector{1.0}, testing::IsEmpty(), -1, 0, 0, 0)),
                                   0));
  }
}

TEST_F(ReplayServiceTest, AChunkSentToAShardThatLeavesIsDroppedAndNotMoved) {
  const Shard full(1);
  const Shard next;
  writer_shards.Set({{1, full.address()}});
  ASSERT_OK(writer.Write(MakeChunk(1)));
  ASSERT_OK(NextFate());
  // Once the writer has room for 4, it has taken 2, which the full shard keeps waiting.
  for (uint64_t sequence = 2; sequence <= 4; ++sequence)
    ASSERT_OK(writer.Write(MakeChunk(sequence)));
  EXPECT_EQ(fates.Pop(0.2), std::nullopt);
  writer_shards.Set({{2, next.address()}});
  EXPECT_TRUE(absl::IsUnavailable(NextFate()));
  reader_shards.Set({{2, next.address()}});
  EXPECT_EQ(reader.Read(kLong).value_or(Chunk()).sequence, 3);
}

TEST_F(ReplayServiceTest, BadRequestsGetTheReason) {
  const Shard shard;
  const auto insert = [&](const std::function<void(v1::InsertRequest&)>& change) {
    v1::InsertRequest request;
    request.set_table("queue");
    Encode(MakeChunk(1), *request.mutable_chunk());
    change(request);
    grpc::ClientContext context;
    const auto stream = v1::Replay::NewStub(Connect(shard.address()))->Insert(&context);
    stream->WriteLast(request, {});
    for (v1::InsertResponse response; stream->Read(&response);) {
    }
    return FromGrpc(stream->Finish());
  };
  EXPECT_ERROR(insert([](auto& r) { r.set_table("other"); }),
               "table 'other': there is no such table");
  EXPECT_ERROR(insert([](auto& r) { r.mutable_chunk()->mutable_columns(0)->add_shape(2); }),
               "takes 8 bytes, not 4");
  EXPECT_ERROR(insert([](auto& r) { r.mutable_chunk()->mutable_columns(0)->set_dtype("x"); }),
               "unknown dtype");
  EXPECT_OK(insert([](auto&) {}));
}

}  // namespace
}  // namespace greenroom
