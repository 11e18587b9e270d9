// One sampler over several shards, on loopback.
#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
#include "replay/client/remote_sampler.h"
#include "replay/client/shard_census.h"
#include "replay/server/service.h"
#include "tests/support/items.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

constexpr int64_t kBatch = 20'000;

struct Shard {
  Shard(int64_t first, const std::vector<float>& priorities) {
    service.Configure({}, {{"table", {.alpha = 1}}}, first);
    if (priorities.empty()) return;
    v1::InsertRequest request;
    request.set_table("table");
    Encode(NumberedItems(1, first, priorities), *request.mutable_chunk());
    grpc::ClientContext context;
    const auto stream = v1::Replay::NewStub(Connect(address))->Insert(&context);
    stream->WriteLast(request, {});
    v1::InsertResponse response;
    CHECK(stream->Read(&response) && stream->Finish().ok());
  }

  ReplayService service;
  std::unique_ptr<RoleServer> server =
      Must(RoleServer::Start("replay", {}, &service, [](MetricSink&) {}));
  Address address = Must(Address::Parse(server->process().address()));
};

// The parameter is how many draws are in flight.
class ShardingTest : public testing::TestWithParam<size_t> {
 protected:
  ShardingTest() {
    directory.Set(
        {{1, small.address}, {2, medium.address}, {3, large.address}, {4, empty.address}});
  }

  // The draw after those that may already have been made, and the one that learns of a change.
  Draw Fresh() {
    for (size_t i = 0; i < 2 + 2 * GetParam(); ++i) Next();
    return Next();
  }
  Draw Next() { return Must(sampler.Sample(60)).value(); }

  static void ExpectProbabilities(const Draw& draw, const std::vector<double>& expected) {
    for (int64_t i = 0; i < kBatch; ++i) {
      ASSERT_NEAR(draw.probabilities[i], expected.at(draw.columns.at("id").As<int64_t>()[i]),
                  1e-12);
    }
  }

  Shard small{0, {1}};
  Shard medium{1, {2, 3}};
  Shard large{3, {4, 10, 20}};
  Shard empty{6, {}};
  ShardDirectory directory;
  RemoteSampler sampler{"table", directory, kBatch, 1, true, GetParam()};
};

TEST_P(ShardingTest, UnequalShardsAreDrawnAsOneTableInEveryPartOfABatch) {
  const std::vector<double> expected = {0.025, 0.05, 0.075, 0.1, 0.25, 0.5};
  const Draw draw = Next();
  ExpectProbabilities(draw, expected);
  const std::span<const int64_t> ids = draw.columns.at("id").As<int64_t>();
  // 20.5 is the 0.999 quantile at 5 degrees of freedom.
  EXPECT_LT(ChiSquare(ids, expected), 20.5);
  EXPECT_LT(ChiSquare(ids.first(2000), expected), 20.5);
}

TEST_P(ShardingTest, EachPriorityReturnsToItsOwner) {
  const Draw draw = Next();
  std::vector<float> priorities;
  for (const int64_t id : draw.columns.at("id").As<int64_t>())
    priorities.push_back(static_cast<float>(6 - id));
  ASSERT_OK(sampler.UpdatePriorities(draw, priorities));
  ExpectProbabilities(Fresh(), {6.0 / 21, 5.0 / 21, 4.0 / 21, 3.0 / 21, 2.0 / 21, 1.0 / 21});
}

TEST_P(ShardingTest, AShardThatIsDownHasNoMass) {
  Next();
  large.server.reset();
  ExpectProbabilities(Fresh(), {1.0 / 6, 2.0 / 6, 3.0 / 6});
}

TEST_P(ShardingTest, AShardKeepsItsItemsUnderNewOptions) {
  Next();
  large.service.Configure({}, {{"table", {.capacity = 2, .alpha = 0}}}, 1);
  ExpectProbabilities(Fresh(), {1.0 / 8, 2.0 / 8, 3.0 / 8, 0, 1.0 / 8, 1.0 / 8});
}

TEST_P(ShardingTest, TheCensusFollowsShardsThatComeAndGo) {
  BoundedQueue<int64_t> totals{100, 100};
  const ShardCensus census({"table"}, directory, [&](int64_t total) { totals.Push(total, 0, 0); });
  EXPECT_EQ(totals.Pop(60), 6);
  directory.Set({{1, small.address}, {4, empty.address}});
  EXPECT_EQ(totals.Pop(60), 1);
  medium.server.reset();
  directory.Set({{1, small.address}, {5, medium.address}, {6, large.address}});
  EXPECT_EQ(totals.Pop(60), 4) << "a shard that does not answer counts for nothing";
}

INSTANTIATE_TEST_SUITE_P(, ShardingTest, testing::Values(1, 2), testing::PrintToStringParamName());

// Answers nothing until it has two requests.
struct PairingShard final : v1::Replay::Service {
  grpc::Status Sample(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::SampleResponse, v1::SampleRequest>* stream) override {
    v1::SampleRequest request;
    if (!stream->Read(&request) || !stream->Read(&request)) return grpc::Status::CANCELLED;
    return {grpc::StatusCode::INVALID_ARGUMENT, "two were in flight"};
  }
};

TEST(RemoteSamplerTest, AsksForASecondDrawBeforeTheFirstHasCome) {
  PairingShard shard;
  const auto server = Must(RoleServer::Start("replay", {}, &shard, [](MetricSink&) {}));
  ShardDirectory directory;
  directory.Set({{1, Must(Address::Parse(server->process().address()))}});
  EXPECT_ERROR(RemoteSampler("table", directory, 1, 1, true, 2).Sample(60), "two were in flight");
}

}  // namespace
}  // namespace greenroom
