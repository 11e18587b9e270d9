#include "ATen/ATen.h"

#include "learner/algorithms/update.h"
#include "tests/learner/algorithms/rig.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

// Episodes of `length` steps that earn 1, 2, 3, ..., whatever the action.
std::unique_ptr<Environment> Counting(int64_t length, bool truncates, bool continuous) {
  auto environment = std::make_unique<CountingEnvironment>(8, length);
  environment->truncates = truncates;
  if (continuous) environment->spaces.actions = {Space::Box(kAction, {-1}, {1})};
  return environment;
}

TEST(NStepTest, ReturnsAreTheSameForAnyChunkLength) {
  for (const bool truncates : {true, false}) {
    for (const int rows : {1, 2, 7, 30}) {
      Rig rig("dqn",
              {"dqn.n_step=3", absl::StrCat("dqn.rollout_steps=", rows), "replay.sampler=uniform"},
              Counting(4, truncates, false));
      for (int i = 0; i < 30 / rows; ++i) {
        rig.Publish();
        ASSERT_OK(rig.actor.Serve({}));
        ASSERT_OK(rig.table->Insert(rig.replay.chunks.back(), 0));
      }
      const Samples samples = Must(rig.table->Sample(500, 0));
      TensorMap batch;
      for (const auto& [name, column] : samples.columns) batch[name] = View(column);
      const Tensor from = batch[kObservation][0].flatten().to(at::kLong);
      const auto by_start = [&](const std::vector<float>& values) {
        return at::tensor(values).take(from);
      };
      const NStepReturns returns = NStep(StepsOf(batch), 0.5);
      EXPECT_TRUE(Close(from.bincount() > 0, at::ones({4})));
      EXPECT_TRUE(Close(batch[kObservation][1].flatten(), by_start({3, 4, 4, 4})));
      EXPECT_TRUE(Close(returns.rewards, by_start({2.75, 4.5, 5, 4})));
      EXPECT_TRUE(Close(returns.discounts, truncates ? by_start({0.125, 0.125, 0.25, 0.5})
                                                     : by_start({0.125, 0, 0, 0})));
    }
  }
}

TEST(DqnTest, EveryVariantLearnsTheTrueValues) {
  for (const char* variant :
       {"dqn.double=true", "dqn.double=false", "dqn.dueling=false", "dqn.atoms=51"}) {
    Rig rig("dqn",
            {variant, "dqn.gamma=0.5", "dqn.n_step=1", "network.hidden=[32, 32]",
             "dqn.target_period=20", "dqn.learning_rate={start: 0.002, end: 0, steps: 10000}"},
            Counting(3, false, false));
    while (rig.steps < 10'000) rig.Learn(rig.Act());
    LocalPolicy policy(3, LocalPolicy::Mode::kLikeliest);
    ASSERT_OK(policy.Load(rig.Publish()));
    const Column values =
        Must(policy.Act({{kObservation, FloatColumn({3, 1}, {0, 1, 2})}}, {}))->at("q");
    EXPECT_THAT(Values<float>(values),
                testing::Pointwise(testing::FloatNear(0.02), {2.75, 2.75, 3.5, 3.5, 3.0, 3.0}))
        << variant;
  }
}

TEST(D4pgTest, FindsASupportThatClampsNothingUnlessOneIsSet) {
  const auto metrics = [](const char* option) {
    Rig rig("d4pg", {"d4pg.gamma=0.5", "d4pg.n_step=1", option}, Counting(3, false, true));
    rig.Learn(rig.Act());
    return Must(rig.trainer->TakeMetrics());
  };
  // The last reward, 3, ends its episode. The 2 before it could go on for ever.
  EXPECT_THAT(metrics("seed=1"),
              testing::IsSupersetOf(MetricValues{{"v_min", 0}, {"v_max", 4}, {"clamped_mass", 0}}));
  EXPECT_GT(metrics("d4pg.v_max=2").at("clamped_mass"), 0.5);
}

TEST(D4pgTest, WeightsScaleTheLossAndNotThePriorityAndL2SparesBiases) {
  const auto learn = [](float weight, const char* l2) {
    Rig rig("d4pg", {"d4pg.updates_per_policy=1", l2}, Counting(3, false, true));
    Columns batch = rig.Act();
    std::ranges::fill(batch.at(kWeight).As<float>(), weight);
    const Columns before = Part("networks/critic", Must(rig.trainer->Save()));
    const std::vector<float> priorities = rig.Learn(batch).priorities;
    std::vector<std::string> moved;
    for (const auto& [name, column] : Part("networks/critic", Must(rig.trainer->Save()))) {
      if (column != before.at(name) && name != "q.support") moved.push_back(name);
    }
    return std::pair(priorities, moved);
  };
  const auto [priorities, unmoved] = learn(0, "d4pg.critic_l2=0");
  EXPECT_THAT(unmoved, testing::IsEmpty());
  EXPECT_EQ(priorities, learn(1, "d4pg.critic_l2=0").first);
  EXPECT_THAT(learn(0, "d4pg.critic_l2=0.1").second,
              testing::AllOf(testing::SizeIs(4), testing::Each(testing::EndsWith(".weight"))));
}

TEST(TargetTest, MovesByItsRateEachPeriod) {
  for (const double rate : {1.0, 0.25}) {
    Rig rig("td3", {"env=pendulum", "td3.updates_per_policy=1", "td3.target_period=2",
                    absl::StrCat("td3.target_rate=", rate)});
    const auto weight = [&](const std::string& network) {
      const Columns state = Must(rig.trainer->Save());
      return View(state.at("networks/" + network + "/q1.weight")).clone();
    };
    const Tensor first = weight("critic");
    rig.Learn(rig.Act());
    EXPECT_TRUE(Close(weight("target_critic"), first));
    rig.Learn(rig.Act());
    EXPECT_FALSE(Close(weight("critic"), first));
    EXPECT_TRUE(Close(weight("target_critic"), first.lerp(weight("critic"), rate)));
  }
}

TEST(SacTest, TheTemperatureSteersEntropyToItsTarget) {
  Rig rig("sac", {"sac.target_entropy=-0.5", "sac.temperature_learning_rate=0.02",
                  "network.hidden=[16]", "env=pendulum", "sac.gamma=0.5"});
  for (int i = 0; i < 300; ++i) rig.Learn(rig.Act());
  ASSERT_OK(rig.trainer->TakeMetrics());
  for (int i = 0; i < 50; ++i) rig.Learn(rig.Act());
  EXPECT_NEAR(Must(rig.trainer->TakeMetrics()).at("entropy"), -0.5, 0.1);  // It starts near 0.68.
}

}  // namespace
}  // namespace greenroom
