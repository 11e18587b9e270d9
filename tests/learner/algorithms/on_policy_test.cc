#include "tests/learner/algorithms/rig.h"

namespace greenroom {
namespace {

class OnPolicyTest : public testing::TestWithParam<std::string> {};

TEST_P(OnPolicyTest, NormalisersSeeEachStepOnceWhateverTheChunkLength) {
  for (const int rows : {1, 2, 8}) {
    Rig rig(GetParam(),
            {absl::StrCat(GetParam(), ".rollout_steps=", rows), GetParam() + ".gamma=0.5"},
            std::make_unique<CountingEnvironment>(8, 3));
    for (int i = 0; i < 8 / rows; ++i) rig.Learn(rig.Act());
    const Columns state = Must(rig.trainer->Save());
    // Observations 0, 1, 2, and running returns 1, 2.5, 4.25.
    EXPECT_FLOAT_EQ(rig.Publish()->weights.at("features.mean").As<float>()[0], 1);
    EXPECT_FLOAT_EQ(rig.Publish()->weights.at("features.variance").As<float>()[0], 2.0 / 3);
    EXPECT_NEAR(state.at("update/returns/mean").As<double>()[0], 7.75 / 3, 1e-9);
  }
}

INSTANTIATE_TEST_SUITE_P(All, OnPolicyTest, testing::Values("impala", "ppo"),
                         [](const auto& name) { return name.param; });

TEST(PpoTest, TheFirstMinibatchHasRatioOneWhileStatisticsMove) {
  for (const char* env : {"env=cartpole", "env=pendulum"}) {
    Rig rig("ppo", {env, "ppo.epochs=1", "ppo.batch_size=1e6", "ppo.learning_rate=0.01"});
    for (int i = 0; i < 5; ++i) {
      rig.Learn(rig.Act());
      const MetricValues metrics = Must(rig.trainer->TakeMetrics());
      EXPECT_LT(metrics.at("approx_kl"), 1e-10);
      EXPECT_NEAR(metrics.at("kl"), 0, 1e-6);
      EXPECT_EQ(metrics.at("clip_fraction"), 0);
      EXPECT_LE(metrics.at("explained_variance"), 1);
    }
  }
}

TEST(PpoTest, SplitsAPassEvenly) {
  Rig rig("ppo", {"ppo.rollout_steps=13", "ppo.epochs=3", "ppo.batch_size=50"});
  EXPECT_EQ(rig.Learn(rig.Act()).updates, 9);
}

TEST(PpoTest, ThePenaltyAdaptsTowardsItsTarget) {
  for (const auto& [target, weight] : {std::pair("1e-9", 8.0), std::pair("10", 0.125)}) {
    Rig rig("ppo", {absl::StrCat("ppo.kl_target=", target), "ppo.rollout_steps=16"});
    for (int i = 0; i < 3; ++i) rig.Learn(rig.Act());
    ASSERT_OK(rig.trainer->TakeMetrics());
    rig.Learn(rig.Act());
    EXPECT_EQ(Must(rig.trainer->TakeMetrics()).at("kl_weight"), weight);
  }
}

}  // namespace
}  // namespace greenroom
