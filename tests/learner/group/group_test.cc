// A group of learners over loopback, whose trainers only add.
#include <future>
#include <list>

#include "learner/group/follower.h"
#include "learner/group/leader.h"
#include "replay/client/client.h"
#include "replay/server/service.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using testing::ElementsAre;

// More than two pieces.
constexpr int64_t kManyValues = 600'000;

// Its state is the sum of every "x" that any rank has seen. A priority is its x plus that sum.
class AddingTrainer final : public Trainer {
 public:
  AddingTrainer(Peers& peers, bool overlaps) : peers_(peers), overlaps_(overlaps) {}

  std::string device() const override { return "cpu"; }
  bool overlaps() const override { return overlaps_; }

  absl::StatusOr<Learned> Learn(std::span<const Columns> parts, int64_t /*env_steps*/) override {
    Learned learned = {1, Values<float>(parts.front().at("x"))};
    double sum = 0;
    for (const float x : learned.priorities) sum += x;
    if (sum < 0) return Failed("out of memory");
    GR_RETURN_IF_ERROR(peers_.AllReduce(std::span(&sum, 1)));
    total_ += sum;
    for (float& x : learned.priorities) x += static_cast<float>(total_);
    return learned;
  }

  absl::Status Begin(std::span<const Columns> parts, int64_t env_steps) override {
    GR_ASSIGN_OR_RETURN(begun_.emplace_back(), Learn(parts, env_steps));
    return absl::OkStatus();
  }

  absl::StatusOr<Collected> Collect() override {
    Collected collected = {begun_.front()};
    begun_.pop_front();
    return collected;
  }

  absl::StatusOr<Columns> PolicyWeights() override { return Columns(); }
  absl::StatusOr<MetricValues> TakeMetrics() override {
    return MetricValues{{"rank", static_cast<double>(peers_.rank())}};
  }
  absl::StatusOr<bool> IsSound() override { return true; }
  absl::StatusOr<Columns> Save() override {
    return Columns{{"total", Column::Of(std::array{total_})}};
  }
  absl::Status Restore(const Columns& state) override {
    total_ = state.at("total").As<double>()[0];
    return absl::OkStatus();
  }

 private:
  Peers& peers_;
  const bool overlaps_;
  double total_ = static_cast<double>(peers_.rank());  // Until rank 0 has sent its own.
  std::list<Learned> begun_;
};

class GroupTest : public testing::Test {
 protected:
  struct Follower {
    std::stop_source stop;
    std::stop_source abandon;
    std::future<absl::Status> end;
  };

  ~GroupTest() override { service.HangUpOnAll(absl::CancelledError("")); }

  Follower& AddFollower() {
    Follower& follower = followers.emplace_back();
    follower.end = std::async(std::launch::async, FollowGroup,
                              Connect(Must(Address::Parse(server->process().address()))), workplace,
                              follower.stop.get_token(), follower.abandon.get_token());
    return follower;
  }

  absl::StatusOr<std::unique_ptr<Trainer>> Lead(int64_t learners) {
    config.learners = learners;
    return LeadGroup(config, plan, workplace, service, board);
  }

  absl::StatusOr<std::unique_ptr<Trainer>> Form(int64_t learners) {
    for (int64_t rank = 1; rank < learners; ++rank) AddFollower();
    return Lead(learners);
  }

  static std::vector<Columns> Batch(const std::vector<float>& values) {
    return {{{"x", FloatColumn({1, std::ssize(values)}, values)}}};
  }

  Config config = Must(ParseConfig("{env: cartpole, algorithm: dqn, dqn: {batch_size: 12}}"));
  const Plan plan = Must(config.algorithm->MakePlan(config, CountingEnvironment(1, 1).spec()));
  bool overlaps = false;
  std::function<absl::Status(Peers&)> at_start = [](Peers&) { return absl::OkStatus(); };
  const Workplace workplace = {{"here", 7},
                               [this](const Config&, const Plan&, int,
                                      Peers* peers) -> absl::StatusOr<std::unique_ptr<Trainer>> {
                                 GR_RETURN_IF_ERROR(at_start(*peers));
                                 return std::make_unique<AddingTrainer>(*peers, overlaps);
                               }};
  ReportBoard board;
  std::stop_source interrupt;
  std::stop_source finish;
  GroupService service{interrupt, finish.get_token()};
  std::unique_ptr<RoleServer> server =
      Must(RoleServer::Start("learner", {}, &service, [](MetricSink&) {}));
  std::list<Follower> followers;
};

class PeersTest : public GroupTest, public testing::WithParamInterface<int64_t> {};

TEST_P(PeersTest, EveryRankGetsTheSameSumsAndRankZerosBytes) {
  const auto value = [](int64_t rank, int64_t index) {
    return 1.0F / static_cast<float>(1 + 3 * rank + index);
  };
  std::vector<float> expected(kManyValues);
  for (int64_t rank = 0; rank < GetParam(); ++rank) {
    for (int64_t i = 0; i < kManyValues; ++i) expected[i] += value(rank, i);
  }
  std::atomic<int64_t> ranks = 0;
  at_start = [&](Peers& peers) {
    std::vector<float> values(kManyValues);
    for (int64_t i = 0; i < kManyValues; ++i) values[i] = value(peers.rank(), i);
    EXPECT_OK(peers.AllReduce(std::span(values)));
    EXPECT_TRUE(values == expected);
    double precise = 1 + 0x1p-40;
    EXPECT_OK(peers.AllReduce(std::span(&precise, 1)));
    EXPECT_EQ(precise, static_cast<double>(GetParam()) * (1 + 0x1p-40));
    EXPECT_OK(peers.AllReduce(std::span<float>()));
    EXPECT_EQ(Must(peers.Broadcast(absl::StrCat("from ", peers.rank()))), "from 0");
    ranks += int64_t{1} << peers.rank();
    return peers.Health();
  };
  ASSERT_OK(Form(GetParam()));
  EXPECT_EQ(ranks, (1 << GetParam()) - 1);
}

INSTANTIATE_TEST_SUITE_P(Sizes, PeersTest, testing::Values(2, 3, 4));

TEST_F(GroupTest, ResultsAreThoseOfTheWholeBatchInItsOrder) {
  const auto trainer = Must(Form(3));
  EXPECT_THAT(Must(trainer->Learn(Batch({1, 2, 3, 4, 5, 6}), 0)).priorities,
              ElementsAre(22, 23, 24, 25, 26, 27));
  EXPECT_EQ(Must(trainer->TakeMetrics()).at("rank"), 1);
  EXPECT_ERROR(trainer->Restore({}), "'total' is missing");
  ASSERT_OK(trainer->Restore({{"total", Column::Of(std::array{100.0})}}));
  ASSERT_OK(trainer->Begin(Batch({1, 2, 3}), 0));
  EXPECT_THAT(Must(trainer->Collect()).learned.priorities, ElementsAre(107, 108, 109));
}

TEST_F(GroupTest, ASecondBatchBeginsBeforeTheFirstIsCollected) {
  overlaps = true;
  const auto trainer = Must(Form(2));
  EXPECT_TRUE(trainer->overlaps());
  ASSERT_OK(trainer->Begin(Batch({1, 2}), 0));
  ASSERT_OK(trainer->Begin(Batch({10, 20}), 0));
  EXPECT_EQ(Must(trainer->TakeMetrics()).at("rank"), 0.5);
  EXPECT_THAT(Must(trainer->Collect()).learned.priorities, ElementsAre(4, 5));
  EXPECT_THAT(Must(trainer->Collect()).learned.priorities, ElementsAre(43, 53));
}

// Two shards, which set aside the chunks that rank 0 hears of.
class DrawingGroupTest : public GroupTest {
 protected:
  struct Shard {
    Shard() { service.Configure({{kQueueTable, 10, 1 << 20, 1}}, {}, 0); }
    ShardAddress address(uint64_t boot) const {
      return {boot, Must(Address::Parse(server->process().address()))};
    }

    ReplayService service;
    std::unique_ptr<RoleServer> server =
        Must(RoleServer::Start("replay", {}, &service, [](MetricSink&) {}));
  };

  DrawingGroupTest() { directory.Set({shards[0].address(0), shards[1].address(1)}); }

  // The shard keeps the chunk for as long as its ticket is in `held`.
  Ticket Store(uint64_t shard, const std::vector<float>& values) {
    ShardDirectory one;
    one.Set({shards.at(shard).address(shard)});
    RemoteWriter writer({kQueueTable}, one, [](const Work&, const absl::Status&) {});
    EXPECT_OK(writer.Write({.actor_boot = 1,
                            .sequence = ++sequence,
                            .policy = {1, 0},
                            .columns = Batch(values).front()}));
    const Chunk head = reader.Read(120).value_or(Chunk());
    EXPECT_THAT(head.columns, testing::IsEmpty());
    return *held.emplace_back(head.ticket);
  }

  const Schema schema = SchemaOf(Batch({0, 0, 0}).front());
  std::array<Shard, 2> shards;
  ShardDirectory directory;
  RemoteReader reader{kQueueTable, directory, 4, 1 << 20, /*sets_aside=*/true};
  uint64_t sequence = 0;
  std::vector<std::shared_ptr<const Ticket>> held;
};

TEST_F(DrawingGroupTest, EachLearnerDrawsItsShareEvenAcrossChunksAndShards) {
  const auto trainer = Must(Form(3));
  const std::vector tickets = {Store(0, {1, 2, 3}), Store(1, {4, 5, 6})};
  ASSERT_OK(trainer->DrawShares(tickets, schema));
  EXPECT_THAT(Must(trainer->Learn({}, 0)).priorities, ElementsAre(22, 23, 24, 25, 26, 27));
}

TEST_F(DrawingGroupTest, ALostShardCostsOneBatchWhicheverLearnerMissesIt) {
  const auto trainer = Must(Form(2));
  const Ticket kept = Store(0, {1, 2, 3});
  const Ticket lost = Store(1, {4, 5, 6});
  shards[1].server = nullptr;
  for (const std::vector<Ticket>& tickets : {std::vector{kept, lost}, std::vector{lost, kept}})
    EXPECT_TRUE(absl::IsUnavailable(trainer->DrawShares(tickets, schema)));
  ASSERT_OK(trainer->DrawShares(std::vector{Store(0, {0, 0, 1}), kept}, schema));
  EXPECT_THAT(Must(trainer->Learn({}, 0)).priorities, ElementsAre(7, 7, 8, 8, 9, 10));
}

TEST_F(DrawingGroupTest, AShardLetsAChunkGoWithItsTicket) {
  const auto trainer = Must(Form(3));
  const std::vector tickets = {Store(0, {1, 2, 3})};
  for (int i = 0; i < 5; ++i) Store(0, {0, 0, 0});
  EXPECT_OK(trainer->DrawShares(tickets, schema));
  held.clear();
  for (int i = 0; i < 5; ++i) Store(0, {0, 0, 0});
  EXPECT_ERROR(trainer->DrawShares(tickets, schema), "no chunk for that ticket");
}

TEST_F(DrawingGroupTest, AFollowerRefusesAChunkOfAnotherShape) {
  const auto trainer = Must(Form(2));
  const std::vector tickets = {Store(0, {1, 2, 3}), Store(0, {4, 5})};
  EXPECT_ERROR(trainer->DrawShares(tickets, schema), "an actor's chunk");
}

TEST_F(GroupTest, ALostFollowerInterruptsTheLearnerWhichCanStillSave) {
  const auto trainer = Must(Form(3));
  followers.back().abandon.request_stop();
  EXPECT_TRUE(absl::IsCancelled(trainer->Learn(Batch({1, 2, 3}), 0).status()));
  EXPECT_TRUE(interrupt.stop_requested());
  EXPECT_TRUE(absl::IsCancelled(followers.front().end.get()));
  EXPECT_EQ(Must(trainer->TakeMetrics()).at("rank"), 0);
  EXPECT_OK(trainer->Save());
}

TEST_F(GroupTest, AFollowerThatIsToldToStopWorksUntilRankZeroLetsItGo) {
  const auto trainer = Must(Form(2));
  followers.front().stop.request_stop();
  ASSERT_FALSE(Sleep(120, interrupt.get_token()));
  EXPECT_THAT(Must(trainer->Learn(Batch({1, 2}), 0)).priorities, ElementsAre(4, 5));
}

TEST_F(GroupTest, ASpareComesAndGoesUnnoticed) {
  const auto trainer = Must(Form(2));
  Follower& spare = AddFollower();
  spare.stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(spare.end.get()));
  EXPECT_OK(trainer->Learn(Batch({1, 2}), 0));
  EXPECT_FALSE(interrupt.stop_requested());
}

TEST_F(GroupTest, AFollowersFaultIsAnErrorThatNamesIt) {
  const auto trainer = Must(Form(2));
  EXPECT_ERROR(trainer->Learn(Batch({1, -1}), 0), "a follower (process 7 on here): out of memory");
  EXPECT_FALSE(interrupt.stop_requested());
}

TEST_F(GroupTest, RanksThatFallOutOfStepFailAndDoNotHang) {
  at_start = [](Peers& peers) {
    double value = 0;
    return peers.rank() == 0 ? peers.AllReduce(std::span(&value, 1)) : absl::OkStatus();
  };
  EXPECT_ERROR(Form(2), "one said DONE where EXCHANGE was due");
}

TEST_F(GroupTest, AWaitForFollowersIsShownAndCanBeStopped) {
  AddFollower();
  auto leading = std::async(std::launch::async, [&] { return Lead(3).status(); });
  while (board.Latest().waiting_for != "its learners: 2 of 3 are here") Sleep(0.01, {});
  finish.request_stop();
  EXPECT_TRUE(absl::IsCancelled(leading.get()));
}

// What a link makes of one piece.
absl::Status Hear(const Shape& shape, const std::string& data) {
  v1::GroupNote note;
  v1::Column& column = *note.add_columns();
  column.set_dtype("uint8");
  column.mutable_shape()->Assign(shape.begin(), shape.end());
  bool said = false;
  Link link;
  link.Serve({[&](v1::GroupPiece& piece) {
                piece.set_note(note.SerializeAsString());
                piece.set_data(data);
                return !std::exchange(said, true);
              },
              [](const v1::GroupPiece&) { return true; }, [] {}},
             {});
  return link.status();
}

TEST(LinkTest, AMessageMustBeWhatItsNoteSays) {
  EXPECT_ERROR(Hear({-1}, ""), "bad shape");
  EXPECT_ERROR(Hear({1}, "ab"), "more bytes than its columns take");
  EXPECT_ERROR(Hear({int64_t{1} << 39}, ""), "it has over");
  EXPECT_TRUE(absl::IsCancelled(Hear({3}, "ab")));
}

}  // namespace
}  // namespace greenroom
