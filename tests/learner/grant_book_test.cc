#include "learner/loop/grant_book.h"

#include "common/core/random.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class GrantBookTest : public testing::Test {
 protected:
  void Open(const GrantRules& rules, int actors) {
    for (ActorId actor = 0; actor < actors; ++actor) book.AddActor(actor);
    book.Open(rules, {1, 0});
  }

  // Who has been granted something since the last call.
  std::vector<ActorId> Dealt() { return std::exchange(dealt, {}); }

  // The actor finishes its oldest grant with policy `number`.
  std::optional<int64_t> Deliver(ActorId actor, int64_t number) {
    const uint64_t grant = held[actor].front().id;
    held[actor].pop_front();
    book.Stored(grant);
    return book.Admit(grant, {1, number});
  }

  double now = 0;
  std::vector<ActorId> dealt;
  std::map<ActorId, std::deque<Grant>> held;
  GrantBook book{[this](ActorId actor, const Grant& grant) {
                   dealt.push_back(actor);
                   held[actor].push_back(grant);
                 },
                 [this] { return now; }};
};

TEST_F(GrantBookTest, AStrictRunGrantsOneBatchForEachPolicyInTurn) {
  Open({2, 0}, 3);
  EXPECT_THAT(Dealt(), ElementsAre(0, 1));
  EXPECT_EQ(Deliver(0, 0), 0);
  EXPECT_EQ(Deliver(1, 0), 0);
  EXPECT_THAT(Dealt(), IsEmpty());
  book.Advance({1, 1});
  EXPECT_THAT(Dealt(), ElementsAre(2, 0));
  EXPECT_EQ(held[2].front().oldest_policy, (PolicyVersion{1, 1}));
}

TEST_F(GrantBookTest, ABatchThatIsStillBeingLearnedFromCountsAsLagAndKeepsItsRoom) {
  Open({1, 1}, 2);
  EXPECT_THAT(Dealt(), ElementsAre(0, 1));
  EXPECT_EQ(Deliver(0, 0), 0);
  EXPECT_EQ(Deliver(1, 0), 1);
  book.Advance({1, 1});
  ASSERT_THAT(Dealt(), ElementsAre(0));
  EXPECT_EQ(held[0].front().oldest_policy, (PolicyVersion{1, 1}));
  EXPECT_EQ(Deliver(0, 0), std::nullopt);
}

TEST_F(GrantBookTest, AllowedLagIsGrantedAhead) {
  Open({2, 1}, 2);
  EXPECT_THAT(Dealt(), ElementsAre(0, 1, 0, 1));
  Deliver(0, 0);
  Deliver(0, 0);
  book.Advance({1, 1});
  EXPECT_EQ(Deliver(1, 0), 1);
  EXPECT_EQ(Deliver(0, 1), 0);
  book.Advance({1, 2});
  Dealt();
  EXPECT_EQ(Deliver(1, 0), std::nullopt);
  EXPECT_EQ(Dealt().size(), 1);
}

TEST_F(GrantBookTest, ADeadActorsGrantGoesToAnotherAtOnce) {
  Open({2, 0}, 2);
  Dealt();
  book.RemoveActor(1);
  EXPECT_THAT(Dealt(), ElementsAre(0));
  book.RemoveActor(0);
  book.AddActor(5);
  EXPECT_THAT(Dealt(), ElementsAre(5, 5));
}

TEST_F(GrantBookTest, AnOverdueGrantIsGivenAgainAndItsLateChunkIsSurplus) {
  Open({2, 0}, 2);
  Dealt();
  now = 100;
  book.RenewOverdue();
  EXPECT_THAT(Dealt(), IsEmpty()) << "a simulator may simply be slow";
  Deliver(0, 0);
  now = 399;
  book.RenewOverdue();
  EXPECT_THAT(Dealt(), IsEmpty());
  now = 401;
  book.RenewOverdue();
  EXPECT_THAT(Dealt(), ElementsAre(0));
  Deliver(0, 0);
  book.Advance({1, 1});
  EXPECT_THAT(Dealt(), ElementsAre(0, 0)) << "the late actor gets no more meanwhile";
  EXPECT_EQ(Deliver(1, 0), std::nullopt);
  EXPECT_THAT(Dealt(), IsEmpty());
}

TEST_F(GrantBookTest, LostChunksAreGrantedAgain) {
  Open({1, 0}, 1);
  book.Dropped(held[0].back().id);
  book.Stored(held[0].back().id);
  book.ShardLost(0);
  book.Stored(held[0].back().id);
  now = 6;
  book.RenewOverdue();
  EXPECT_EQ(Dealt().size(), 4);
}

TEST_F(GrantBookTest, DefaultLagGrowsWithTheLiveActors) {
  Open({1, std::nullopt}, 1);
  book.Advance({1, 100});
  EXPECT_EQ(Deliver(0, 80), std::nullopt);
  for (ActorId actor = 1; actor < 8; ++actor) book.AddActor(actor);
  EXPECT_EQ(Deliver(0, 80), 20);
  EXPECT_THAT(held[7], testing::SizeIs(2));
}

TEST_F(GrantBookTest, MostOfACrowdHasWorkToGoOnWithWhileABatchIsLearnedFrom) {
  Open({100, std::nullopt}, 100);
  for (ActorId actor = 0; actor < 100; ++actor) Deliver(actor, 0);
  EXPECT_THAT(book.ActorsHolding(2), testing::SizeIs(92));
}

TEST_F(GrantBookTest, ABatchThatIsWithdrawnIsGrantedAgainForTheSamePolicy) {
  Open({1, 0}, 1);
  EXPECT_EQ(Deliver(0, 0), 0);
  EXPECT_THAT(held[0], IsEmpty());
  book.Withdraw();
  EXPECT_EQ(Deliver(0, 0), 0);
}

TEST_F(GrantBookTest, AnotherIncarnationsChunkIsNeverUsedAndAClosedBookDealsNothing) {
  Open({1, 5}, 1);
  Dealt();
  EXPECT_EQ(book.Admit(held[0].front().id, {0, 0}), std::nullopt);
  book.Close();
  Deliver(0, 0);
  book.Advance({1, 1});
  EXPECT_THAT(Dealt(), IsEmpty());
}

class LimitedGrantsTest : public GrantBookTest {
 protected:
  // Chunks of 10 items, batches of 32, and 4 samples for each item past the first 100.
  LimitedGrantsTest() { Open({.limiter = LimiterRules{100, 1000, 4, 10, 32}}, 3); }

  // Actors work until nothing more is granted. Returns the items that they stored.
  int64_t Act() {
    int64_t items = 0;
    while (!dealt.empty()) {
      for (const ActorId actor : Dealt()) {
        const uint64_t grant = held[actor].front().id;
        held[actor].pop_front();
        book.Stored(grant, 10);
        items += 10;
      }
    }
    return items;
  }

  int64_t Learn() {
    int64_t items = 0;
    for (; book.AwaitSampleTurn(0); items += 32) book.Sampled(32);
    return items;
  }
};

TEST_F(LimitedGrantsTest, EachSideWaitsForTheOtherAndTheRatioHolds) {
  EXPECT_EQ(Learn(), 0);
  EXPECT_THAT(held[2].front().standing, testing::FieldsAre(20, 2, 3));
  int64_t inserted = 0;
  int64_t sampled = 0;
  for (int round = 0; round < 100; ++round) {
    const int64_t items = Act();
    ASSERT_GT(items, 0);
    ASSERT_LE(items, round == 0 ? 200 : 100);
    inserted += items;
    sampled += Learn();
  }
  EXPECT_NEAR(static_cast<double>(sampled) / static_cast<double>(inserted - 100), 4, 0.02);
}

TEST_F(LimitedGrantsTest, AnEmptiedReplayCausesNeitherAHangNorABurst) {
  Act();
  book.ShardLost(0);
  EXPECT_EQ(Learn(), 0);
  EXPECT_EQ(Act(), 100);
  EXPECT_THAT(Learn(), testing::AllOf(testing::Gt(0), testing::Lt(400)));
}

TEST_F(LimitedGrantsTest, RestoredItemsEndTheWarmUpAndEarnNoBurst) {
  book.Recount(1000);
  // Half of the window for one actor, 72 samples, in batches of 32.
  EXPECT_EQ(Learn(), 96);
  EXPECT_THAT(Act(), testing::AllOf(testing::Gt(0), testing::Lt(100)));
  EXPECT_GT(Learn(), 0);
}

TEST_F(LimitedGrantsTest, LearningGoesOnOrWaitsByWhatTheSurvivingShardsHold) {
  Act();
  book.ShardLost(1);
  book.Recount(100);
  EXPECT_GT(Learn(), 0);
  Act();
  book.ShardLost(1);
  book.Recount(30);
  EXPECT_EQ(Learn(), 0);
  EXPECT_EQ(Act(), 70);
  EXPECT_THAT(Learn(), testing::AllOf(testing::Gt(0), testing::Lt(400)));
}

class GrantChurnTest : public GrantBookTest, public testing::WithParamInterface<int64_t> {};

TEST_P(GrantChurnTest, ActorsThatComeAndGoNeverStallOrOverfillARun) {
  const GrantRules rules = {3, GetParam()};
  Open(rules, 1);
  Random random(GetParam());
  std::vector<ActorId> live = {0};
  int64_t number = 0;
  int64_t in_batch = 0;
  for (ActorId event = 1; event < 3000; ++event) {
    const int64_t index = random.Below(std::ssize(live));
    const ActorId actor = live[index];
    if (const int64_t kind = random.Below(20); kind == 0) {
      book.AddActor(live.emplace_back(event));
    } else if (kind == 1 && live.size() > 1) {
      held.erase(actor);
      live.erase(live.begin() + index);
      book.RemoveActor(actor);
    } else if (!held[actor].empty()) {
      const std::optional<int64_t> lag = Deliver(actor, held[actor].front().oldest_policy.number);
      ASSERT_LE(lag.value_or(0), GetParam());
      if (lag && ++in_batch == rules.batch_chunks) {
        in_batch = 0;
        book.Advance({1, ++number});
      }
    }
    int64_t outstanding = 0;
    for (const auto& [id, grants] : held) outstanding += std::ssize(grants);
    ASSERT_GT(outstanding, 0);
    ASSERT_LE(outstanding + in_batch, rules.batch_chunks * (GetParam() + 1));
  }
  EXPECT_GT(number, 50);
}

INSTANTIATE_TEST_SUITE_P(Lags, GrantChurnTest, testing::Values(0, 1, 4));

}  // namespace
}  // namespace greenroom
