// Chunks on their way from the wire into a table.
#include "grpcpp/impl/client_unary_call.h"

#include "common/core/limits.h"
#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
#include "common/rpc/wire.h"
#include "replay/server/service.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

v1::InsertRequest Request(int columns = 1) {
  Chunk chunk = {.actor_boot = 1, .sequence = 1};
  for (int i = 0; i < columns; ++i) {
    chunk.columns[absl::StrCat("x", i)] = Column({DType::kUint8, {1, 1}});
  }
  v1::InsertRequest request;
  request.set_table("table");
  Encode(std::move(chunk), *request.mutable_chunk());
  return request;
}

grpc::ByteBuffer Buffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

// A refusal by count must come before anything is built.
absl::Status Parse(const std::string& bytes, google::protobuf::Message&& message) {
  grpc::ByteBuffer buffer = Buffer(bytes);
  absl::Status status = ParseWithinLimits(buffer, message);
  EXPECT_EQ(message.ByteSizeLong(), status.ok() ? bytes.size() : 0);
  return status;
}

std::string Repeat(std::string_view bytes, int64_t times) {
  std::string repeated;
  for (int64_t i = 0; i < times; ++i) repeated += bytes;
  return repeated;
}

TEST(MessageLimitsTest, PartsAreCountedBeforeTheyAreParsed) {
  EXPECT_OK(Parse(Request(kMaxColumns).SerializeAsString(), v1::InsertRequest()));
  EXPECT_ERROR(Parse(Request(kMaxColumns + 1).SerializeAsString(), v1::InsertRequest()),
               "over 1,024 columns");
  // Messages that follow each other merge.
  EXPECT_ERROR(Parse(Repeat(Request().SerializeAsString(), kMaxColumns + 1), v1::InsertRequest()),
               "over 1,024 columns");
  v1::Work work;
  work.add_episodes();
  EXPECT_ERROR(Parse(Repeat(work.SerializeAsString(), kMaxEpisodes + 1), v1::Work()),
               "over 4,000,000 episodes");
  v1::Column column;
  column.mutable_shape()->Resize(1'000'000, 1);
  EXPECT_ERROR(Parse(Repeat(column.SerializeAsString(), 33), v1::Column()),
               "over 32,000,000 fields");
}

TEST(MessageLimitsTest, MalformedBytesAreRefused) {
  const std::string whole = Request().SerializeAsString();
  for (const std::string& bytes :
       {whole.substr(0, whole.size() - 1), std::string("\x12\xFF\xFF\xFF\xFF\x07"),
        std::string(100'000, '\x7B'), std::string(1, '\0')}) {
    EXPECT_ERROR(Parse(bytes, v1::InsertRequest()), "not valid protobuf");
  }
  EXPECT_OK(Parse(whole + "\x78\x01", v1::InsertRequest()));  // A field of some later version.
}

TEST(MessageLimitsTest, AChunksNumbersAndNamesAreChecked) {
  const auto after = [](const std::function<void(v1::Chunk&)>& change) {
    v1::Chunk message = Request().chunk();
    change(message);
    return Decode(std::move(message));
  };
  EXPECT_OK(after([](auto& c) { c.mutable_columns(0)->set_name(std::string(256, 'x')); }));
  EXPECT_ERROR(after([](auto& c) { c.mutable_columns(0)->set_name(std::string(257, 'x')); }),
               "...': its name is longer than 256 bytes");
  EXPECT_ERROR(after([](auto& c) { c.MergeFrom(Request(kMaxColumns).chunk()); }), "1,024 columns");
  EXPECT_ERROR(after([](auto& c) { c.MergeFrom(Request().chunk()); }), "'x0' comes twice");
  EXPECT_ERROR(after([](auto& c) { c.mutable_columns(0)->add_shape(INT64_MAX); }), "bad shape");
  EXPECT_ERROR(after([](auto& c) { c.mutable_columns(0)->add_shape(1 << 30); }), "bytes, not 1");
  EXPECT_ERROR(after([](auto& c) { c.mutable_work()->set_steps(INT64_MAX); }), "steps must be");
  EXPECT_ERROR(after([](auto& c) { c.mutable_policy()->set_number(-1); }), "policy number must");
  EXPECT_ERROR(after([](auto& c) { c.mutable_work()->add_episodes()->set_length(-1); }),
               "episode length must");
}

TEST(MessageLimitsTest, ATableBoundsItsItems) {
  Table table({}, 0);
  Chunk chunk = {.sequence = 1, .columns = {{"x", Column({DType::kUint8, {4097, 4096}})}}};
  EXPECT_ERROR(table.Insert(chunk, 0), "the limit is 16777216");
  EXPECT_ERROR(ParseTables("tables: {a: {length: 1e6, columns: {x: {shape: [1e6, 1e6]}}}}", "a"),
               "would not fit the largest chunk");
  std::string yaml = "tables:\n";
  for (size_t i = 0; i < kMaxTables; ++i) absl::StrAppend(&yaml, "  t", i, ": {}\n");
  EXPECT_OK(ParseTables(yaml, "a"));
  EXPECT_ERROR(ParseTables(yaml + "  last: {}", "a"), "over 256 tables");
}

TEST(MessageLimitsTest, TheServerGivesTheReasonAndCarriesOn) {
  ReplayService service;
  service.Configure({}, {{"table", {}}}, 0);
  const auto server = Must(RoleServer::Start("replay", {}, &service, [](MetricSink&) {}));
  const auto channel = Connect(Must(Address::Parse(server->process().address())));
  const auto insert = [&](const std::string& bytes) {
    grpc::ClientContext context;
    grpc::ByteBuffer response;
    return FromGrpc(grpc::internal::BlockingUnaryCall(
        channel.get(), {"/greenroom.v1.Replay/Insert", grpc::internal::RpcMethod::NORMAL_RPC},
        &context, Buffer(bytes), &response));
  };
  EXPECT_EQ(insert("\xFF"), Invalid("the message is not valid protobuf"));
  EXPECT_EQ(insert(Request(kMaxColumns + 1).SerializeAsString()),
            Invalid("the message has over 1,024 columns"));
  v1::InsertRequest request = Request();
  EXPECT_OK(insert(request.SerializeAsString()));
  request.set_table(std::string(1'000'000, 'x'));
  EXPECT_ERROR(insert(request.SerializeAsString()), "x...': there is no such table");
}

}  // namespace
}  // namespace greenroom
