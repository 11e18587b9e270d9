#include "policy/recording/chunk_schema.h"
#include "tests/learner/algorithms/rig.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

void SetWeight(Trainer& trainer, const std::string& name, const Tensor& value) {
  Columns state = Must(trainer.Save());
  Column& weight = state.at("networks/actor_critic/" + name);
  weight = ToColumn(value.expand(weight.shape()));
  ASSERT_OK(trainer.Restore(state));
}

// Q is 1, 2 and 4 in every state, and the last action is masked in the third row alone.
TEST(PqnTest, TargetsAreQLambdaOverTheAllowedActions) {
  const Config config = Must(ParseConfig(
      "{env: any, algorithm: pqn, envs_per_actor: 1, network: {hidden: []}, pqn: {rollout_steps: "
      "3, "
      "epochs: 1, gamma: 0.5, lambda: 0.5, normalize_rewards: false, learning_rate: 0}}"));
  const EnvSpec spec = {{Space::Box(kObservation, {0}, {1}), Space::Bytes(kMask, {3}, 1)},
                        {Space::Discrete(kAction, 3)}};
  const Plan plan = Must(config.algorithm->MakePlan(config, spec));
  const auto trainer = Must(MakeTorchTrainer(config, plan, 1));
  SetWeight(*trainer, "q.bias", at::tensor({1.0F, 2.0F, 4.0F}));

  Columns batch = Allocate(Must(ChunkSchema(plan.policy, plan.chunk, 1)));
  std::ranges::fill(batch.at(kValid).As<uint8_t>(), 1);
  std::ranges::fill(batch.at(kMask).As<uint8_t>(), 1);
  batch.at(kMask).As<uint8_t>()[2 * 3 + 2] = 0;
  std::ranges::copy(std::array{1, 0, 3}, batch.at(kReward).As<float>().begin());
  std::ranges::copy(std::array{2, 0, 1}, batch.at(kAction).As<int64_t>().begin());
  ASSERT_OK(trainer->Learn({&batch, 1}, 0));

  const double third = 3 + 0.5 * 4;
  const double second = 0 + 0.5 * (0.5 * 2 + 0.5 * third);
  const double first = 1 + 0.5 * (0.5 * 4 + 0.5 * second);
  const double squares = std::pow(first - 4, 2) + std::pow(second - 1, 2) + std::pow(third - 2, 2);
  const MetricValues metrics = Must(trainer->TakeMetrics());
  EXPECT_NEAR(metrics.at("loss"), squares / 3 / 2, 1e-5);
  EXPECT_NEAR(metrics.at("mean_q"), (4 + 4 + 2) / 3.0, 1e-5);
}

TEST(PqnTest, ItsActorsExploreAndItHasNoReplay) {
  const auto actions_taken = [](const std::string& epsilon) {
    Rig rig("pqn", {"exploration.epsilon=" + epsilon});
    SetWeight(*rig.trainer, "q.bias", at::tensor({0.0F, 100.0F}));
    EXPECT_EQ(rig.plan.chunk.exploration, rig.config.exploration.ToYaml());
    return View(rig.Act().at(kAction)).to(at::kFloat).mean().item<float>();
  };
  EXPECT_EQ(actions_taken("0"), 1);
  EXPECT_NEAR(actions_taken("1"), 0.5, 0.1);
  EXPECT_ERROR(ParseConfig("{env: cartpole, algorithm: pqn, replay: {min_size: 5}}"),
               "replay.min_size is for off-policy algorithms");
}

TEST(DeadUnitsTest, CountsTheUnitsThatNeverFireAndThoseThatHaveStopped) {
  for (const char* norm : {"network.layer_norm=true", "network.layer_norm=false"}) {
    Rig rig("pqn", {"network.hidden=[8]", "pqn.epochs=25", "pqn.learning_rate=1e-5", norm});
    const auto dead_with = [&](int64_t silenced) {
      SetWeight(*rig.trainer, "critic.0.bias", at::where(at::arange(8) < silenced, -100.0, 5.0));
      for (int i = 0; i < 4; ++i) rig.Learn(rig.Act());
      return Must(rig.trainer->TakeMetrics()).at("dead_units");
    };
    EXPECT_EQ(dead_with(2), 0.25) << norm;
    EXPECT_EQ(dead_with(0), 0) << norm;
    EXPECT_EQ(dead_with(4), 0.5) << norm;
  }
  Rig smooth("ppo", {});
  smooth.Learn(smooth.Act());
  EXPECT_FALSE(Must(smooth.trainer->TakeMetrics()).contains("dead_units"));
}

}  // namespace
}  // namespace greenroom
