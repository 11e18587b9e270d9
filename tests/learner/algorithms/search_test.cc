#include "learner/algorithms/ppo/plan.h"
#include "tests/learner/algorithms/rig.h"

namespace greenroom {
namespace {

Overrides Searching(Overrides more) {
  more.insert(more.begin(),
              {"env=pendulum", "ppo.rollout_steps=16", "network.hidden=[16]",
               "ppo.search={end_step: 1e6, stretch_steps: 4, simulations: 8, actions: 4}"});
  return more;
}

template <typename T>
void Set(Columns& batch, const char* name, int64_t row, T value) {
  batch.at(name).SetRow(row, Column::Of(std::vector<T>(batch.at(name).shape()[1], value)).bytes());
}

// An untrained network values the observation 0 at 0. With γ·λ = 0.25, rewards of 1 and 8 have the
// returns 3 and 8.
TEST(PpoSearchTest, TheValuesTargetIsTheGaeReturnOverTheStretch) {
  Rig rig("ppo", Searching({"ppo.epochs=1", "ppo.gamma=0.5", "ppo.lambda=0.5",
                            "ppo.normalize_rewards=false"}));
  Columns batch = rig.Act();
  for (const auto& [row, reward] : {std::pair(0, 1.0F), std::pair(1, 8.0F), std::pair(2, 99.0F)}) {
    Set(batch, "search/reward", row, reward);
    Set<uint8_t>(batch, "search/valid", row, row < 2);
  }
  EXPECT_EQ(rig.Learn(batch).updates, 1);
  const MetricValues metrics = Must(rig.trainer->TakeMetrics());
  EXPECT_NEAR(metrics.at("search_value_loss"), (9 + 64) / 2.0, 1e-4);
  EXPECT_EQ(metrics.at("search_filled"), 0.5);
  EXPECT_FALSE(metrics.contains("policy_loss"));
}

TEST(PpoSearchTest, ActorsAndTheLearnerScaleRewardsAlike) {
  for (const std::string clipping : {"none", "clamp_one", "soft_asymmetric"}) {
    for (const float reward : {-1e4F, -7.0F, 3.0F}) {
      Rig rig("ppo", Searching({"ppo.epochs=1", "ppo.reward_clipping=" + clipping}));
      Columns batch = rig.Act();
      Set(batch, "search/reward", 0, reward);
      Set<uint8_t>(batch, "search/valid", 0, 1);
      rig.Learn(batch);
      const float scale = rig.Publish()->weights.at("reward_scale.value").As<float>()[0];
      EXPECT_LT(scale, 0.2);
      const double expected =
          Must(SearchPlan::FromYaml(rig.plan.chunk.search)).LearnedReward(reward, scale);
      EXPECT_NEAR(std::sqrt(Must(rig.trainer->TakeMetrics()).at("search_value_loss")),
                  std::abs(expected), 1e-5)
          << clipping << " " << reward;
    }
  }
}

TEST(PpoSearchTest, ThePolicyComesToTheSearchsTarget) {
  Rig rig("ppo", Searching({"ppo.epochs=400", "ppo.learning_rate=0.01",
                            "ppo.normalize_observations=false"}));
  Columns batch = rig.Act();
  Set<uint8_t>(batch, "search/valid", 0, 1);
  Set(batch, kSearchMean, 0, 0.7F);
  Set(batch, kSearchLogStd, 0, -1.0F);
  rig.Learn(batch);
  LocalPolicy policy(1, LocalPolicy::Mode::kLikeliest);
  ASSERT_OK(policy.Load(rig.Publish()));
  const Columns& outputs = *Must(policy.Act({{kObservation, FloatColumn({1, 3}, {0, 0, 0})}}, {}));
  EXPECT_NEAR(outputs.at("mean").As<float>()[0], 0.7, 0.02);
  EXPECT_NEAR(outputs.at("log_std").As<float>()[0], -1, 0.02);
}

TEST(PpoSearchTest, BeforeItsWindowItIsPlainPpo) {
  Rig waiting("ppo", Searching({"ppo.search.start_step=1e5"}));
  Rig plain("ppo", {"env=pendulum", "ppo.rollout_steps=16", "network.hidden=[16]"});
  for (Rig* rig : {&waiting, &plain}) {
    for (int i = 0; i < 3; ++i) rig->Learn(rig->Act());
  }
  for (const auto& [name, weight] : Must(plain.trainer->PolicyWeights())) {
    EXPECT_TRUE(waiting.Publish()->weights.at(name) == weight) << name;
  }
}

TEST(PpoSearchTest, WithALagTheLearnerWaitsForChunksThatWereSearched) {
  for (const auto& [lag, last_of_ppo] : {std::pair(0, 1000), std::pair(1, 1000 + 16 * 8)}) {
    const Rig rig("ppo",
                  Searching({"ppo.search.start_step=1000", absl::StrCat("ppo.max_lag=", lag)}));
    const PpoSearch& search = dynamic_cast<const Ppo&>(*rig.config.algorithm).search;
    EXPECT_FALSE(search.IsSearchBatch(rig.config, rig.plan, last_of_ppo));
    EXPECT_TRUE(search.IsSearchBatch(rig.config, rig.plan, last_of_ppo + 1));
    EXPECT_FALSE(search.IsSearchBatch(rig.config, rig.plan, 1'000'000));
  }
}

TEST(PpoSearchTest, ResumesBitForBit) {
  EXPECT_TRUE(ResumesToTheSameBits("ppo", Searching({}), 3));
}

}  // namespace
}  // namespace greenroom
