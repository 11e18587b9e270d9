// Lineups, the files that hold them, and the pool.
#include "learner/games/pool.h"
#include "learner/run_plan.h"
#include "policy/acting/local_policy.h"
#include "policy/file/one_agent.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"
#include "tests/support/memory_file_system.h"

namespace greenroom {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Key;

GameSpec Hunt() {
  const auto kind = [](int64_t count) {
    return EnvSpec{{Space::Box(kObservation, {0}, {1})}, {Space::Discrete(kAction, count)}};
  };
  return {{kind(3), kind(2)}, {{"wolf_0", 0}, {"wolf_1", 0}, {"deer[1]", 1}}};
}

Config ConfigOf(const std::vector<std::string>& overrides) {
  return Must(
      ParseConfig("{env: 'python:a:b', algorithm: ppo, network: {hidden: [3]}}", overrides));
}

absl::StatusOr<Plan> PlanOf(const std::vector<std::string>& overrides) {
  Config config = ConfigOf(overrides);
  return PlanRun(config, SpecOf(Hunt()), nullptr, {});
}

std::shared_ptr<PolicyFile> PolicyOf(const std::vector<std::string>& overrides = {}) {
  const Plan plan = Must(PlanOf(overrides));
  auto file = std::make_shared<PolicyFile>(OutlineOf(plan));
  for (size_t i = 0; i < plan.All().size(); ++i)
    AddPolicyPart(i, RandomPolicy(plan.All()[i]->policy.spec, overrides)->weights, file->weights);
  return file;
}

TEST(LineupTest, AgentsWithEqualSpacesShareAPolicyUnlessTheConfigSaysOtherwise) {
  using Group = Lineup::Group;
  EXPECT_THAT(Must(PlanOf({})).lineup->policies,
              ElementsAre(Group{"wolf", {0, 1}}, Group{"deer[1]", {2}}));
  const Plan plan = Must(PlanOf({"agents.policies={a: ['deer[1]'], b: '*_1', c: [wolf_0]}",
                                 "agents.teams={pack: 'wolf_*'}"}));
  EXPECT_THAT(plan.lineup->policies,
              ElementsAre(Group{"a", {2}}, Group{"b", {1}}, Group{"c", {0}}));
  EXPECT_THAT(plan.lineup->sides, ElementsAre(Group{"pack", {0, 1}}, Group{"deer[1]", {2}}));
}

TEST(LineupTest, ALineupThatCannotPlayIsRefusedWithItsCause) {
  EXPECT_ERROR(PlanOf({"agents.policies={a: wolf_3}"}), "agents.policies.a: no agent matches");
  EXPECT_ERROR(PlanOf({"agents.policies={a: 'wolf*'}"}), "gives deer[1] no policy");
  EXPECT_ERROR(PlanOf({"agents.policies={a: '*'}"}), "'a' cannot play both wolf_0");
  EXPECT_ERROR(PlanOf({"agents.teams={a: '*', b: wolf_1}"}), "wolf_1 is in both 'a' and 'b'");
  EXPECT_ERROR(PlanOf({"agents.teams={a: '*'}", "self_play.pool=2"}), "needs two sides");
  EXPECT_ERROR(ParseConfig("{env: a, algorithm: ppo, agents: {teams: {a: []}}}"),
               "lists no agents");
}

TEST(LineupTest, AFileHoldsEveryPolicyAndOneThatDoesNotFitItsAgentsIsRefused) {
  const auto file = PolicyOf();
  const PolicyFile read = Must(DecodePolicy(EncodePolicy(*file)));
  EXPECT_EQ(read.weights, file->weights);
  EXPECT_EQ(read.lineup->policies, file->lineup->policies);
  EXPECT_EQ(read.others.at(0).spec.actions.at(0).count, 2);

  Lineup swapped = *file->lineup;
  std::swap(swapped.policies[0], swapped.policies[1]);
  file->lineup = std::make_shared<Lineup>(swapped);
  EXPECT_ERROR(DecodePolicy(EncodePolicy(*file)), "a policy does not fit its agents");
}

TEST(LineupTest, OneAgentsPolicyActsAsTheSharedOneDoesForIt) {
  const auto whole = PolicyOf({"frame_stack=2"});
  const auto logits = [](const PolicyFile& file, std::optional<int64_t> index) {
    LocalPolicy policy(1, LocalPolicy::Mode::kLikeliest);
    CHECK_OK(policy.Load(std::make_shared<PolicyFile>(Must(DecodePolicy(EncodePolicy(file))))));
    Columns seen = {{kObservation, FloatColumn({1, 1}, {0})}};
    if (index) seen[kAgentIndex] = Column::Of(std::array{*index});
    return Must(policy.Act(seen, {}))->at("actor.0");
  };
  EXPECT_EQ(logits(Must(PolicyOfAgent(*whole, "wolf_1")), {}), logits(*whole, 1));
  EXPECT_NE(logits(Must(PolicyOfAgent(*whole, "wolf_0")), {}), logits(*whole, 1));
  EXPECT_ERROR(PolicyOfAgent(*whole, "wolf1"), "did you mean 'wolf_1'?");
  EXPECT_ERROR(CheckPlaysOneAgent(*whole), "export --agent");
}

TEST(PoolTest, APoolChangesTheDefaultsAndNothingThatWasSet) {
  const Json pooled = ConfigOf({"self_play.pool=3"}).ToJson();
  EXPECT_EQ(pooled["ppo"]["entropy_weight"], 0.1);
  EXPECT_EQ(pooled["eval"]["against"], "random");
  EXPECT_EQ(pooled["eval"]["deterministic"], false);
  EXPECT_GT(pooled["eval"]["every_steps"], 0);
  const Json set = ConfigOf({"ppo.entropy_weight=0", "self_play.pool=3"}).ToJson();
  EXPECT_EQ(set["ppo"]["entropy_weight"], 0);
}

class PoolOfThreeTest : public testing::Test {
 protected:
  static Opponents OpponentsOf(const Pool& pool) {
    Opponents opponents;
    pool.AddTo(opponents);
    return opponents;
  }

  MemoryFileSystem files_;
  const RunFolder folder_{"/run", files_};
  const Config config_ = ConfigOf({"self_play={pool: 3, every_steps: 100, latest: 0.8}"});
  const std::shared_ptr<const PolicyFile> policy_ = PolicyOf();
  Pool pool_{config_, folder_};
};

TEST_F(PoolOfThreeTest, ItKeepsTheNewestAndDrawsMoreOftenThoseThatWin) {
  for (const int64_t steps : {0, 99, 130, 199, 200, 350}) pool_.Follow({}, policy_, steps);
  pool_.Follow({{2, {.wins = 998}}, {3, {.wins = 499, .losses = 499}}, {4, {.losses = 998}}},
               policy_, 360);
  const Opponents opponents = OpponentsOf(pool_);
  EXPECT_THAT(opponents.files, ElementsAre(Key(2), Key(3), Key(4)));
  std::map<int64_t, double> shares;
  for (uint64_t seed = 0; seed < 10'000; ++seed) shares[opponents.Draw(seed).opponent] += 1e-4;
  // Their weights are 0.01, 1/4 and 1.
  EXPECT_THAT(shares[2], DoubleNear(0.008, 0.003));
  EXPECT_THAT(shares[3], DoubleNear(0.199, 0.015));
  EXPECT_THAT(shares[4], DoubleNear(0.793, 0.015));
  EXPECT_DOUBLE_EQ(opponents.Draw(0).share, 0.2);
  EXPECT_EQ(opponents.Draw(0).oldest, 2);
}

TEST_F(PoolOfThreeTest, TenWinsForEachLossAreFourHundredPoints) {
  pool_.Follow({}, policy_, 0);
  EXPECT_EQ(pool_.Rating(), 0);
  pool_.Follow({{1, {.wins = 10'000, .losses = 1000}}}, policy_, 50);
  EXPECT_THAT(pool_.Rating(), testing::Optional(DoubleNear(400, 1)));
}

TEST_F(PoolOfThreeTest, ItIsRestoredWholeAndOnlyItsMembersKeepTheirFiles) {
  Columns state;
  for (int64_t steps = 0; steps < 500; steps += 50) {
    pool_.Follow({{1 + steps / 200, {.wins = 3, .draws = 1}}}, policy_, steps);
    state = Must(pool_.Save());
    ASSERT_OK(pool_.RemoveDeparted());
  }
  EXPECT_THAT(Must(files_.List(folder_.pool())),
              ElementsAre("000003.safetensors", "000004.safetensors", "000005.safetensors"));
  Pool restored(config_, folder_);
  ASSERT_OK(restored.Restore(state));
  EXPECT_EQ(Must(restored.Save()), state);
  EXPECT_EQ(OpponentsOf(restored).files.at(4)->weights, policy_->weights);

  ASSERT_OK(files_.Write(folder_.pool() / "000004.safetensors", "damaged"));
  Pool without(config_, folder_);
  ASSERT_OK(without.Restore(state));
  EXPECT_THAT(OpponentsOf(without).files, ElementsAre(Key(3), Key(5)));
}

}  // namespace
}  // namespace greenroom
