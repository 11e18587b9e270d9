// What every registered algorithm must do, and what PPO must do besides.
#include "actor/actor.h"
#include "actor/evaluate.h"
#include "common/core/registry.h"
#include "envs/builtin/simulator.h"
#include "learner/algorithms/torch_trainer.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using Overrides = std::vector<std::string>;

// A trainer and one actor, in step.
struct Rig {
  Rig(const std::string& algorithm, const Overrides& overrides,
      std::unique_ptr<Environment> given = nullptr)
      : config(Must(ParseConfig(
            "{env: cartpole, envs_per_actor: 8, device: cpu, algorithm: " + algorithm + "}",
            overrides))),
        environment(given ? std::move(given)
                          : Must(MakeEnvironment(config.env, config.envs_per_actor))),
        plan(Must(config.algorithm->MakePlan(config, environment->spec()))),
        trainer(Must(MakeTorchTrainer(config, plan, 1))),
        actor({.plan = plan.chunk, .seed = static_cast<uint64_t>(config.seed)}, *environment,
              policy, replay) {}

  std::shared_ptr<const PolicyFile> Publish() {
    return policy.file = std::make_shared<PolicyFile>(
               PolicyFile{.description = plan.policy, .weights = Must(trainer->PolicyWeights())});
  }

  Chunk Act() {
    Publish();
    CHECK_OK(actor.Serve({}));
    return std::exchange(replay.chunks, {}).front();
  }

  void Learn(const Chunk& chunk) {
    CHECK_OK(trainer->Learn({&chunk, 1}, steps));
    steps += chunk.work.steps;
  }

  void Train(int64_t until) {
    while (steps < until) Learn(Act());
  }

  double Score() {
    double mean = 0;
    for (const Episode& episode : Must(Evaluate(Publish(), *environment, {.episodes = 20})))
      mean += episode.total_reward / 20;
    return mean;
  }

  Config config;
  std::unique_ptr<Environment> environment;
  Plan plan;
  std::unique_ptr<Trainer> trainer;
  FixedPolicy policy;
  ChunkList replay;
  Actor actor;
  int64_t steps = 0;
};

class AlgorithmTest : public testing::TestWithParam<std::string> {
 protected:
  static std::string Own(const std::string& assignment) { return GetParam() + "." + assignment; }
};

TEST_P(AlgorithmTest, LearnsDiscreteActionsWithItsDefaults) {
  Rig rig(GetParam(), {});
  rig.Train(60'000);
  EXPECT_GT(rig.Score(), 200);  // A random policy earns 22.
}

// Two steps. The first action, from -4 to 4, should be twice the cue, and only the second step
// pays.
struct Aim {
  using Action = float;
  static constexpr int64_t kMaxEpisodeSteps = 2;

  static EnvSpec Spec() {
    return {{Space::Box(kObservation, {-1, 0, -6}, {1, 2, 6})}, {Space::Box(kAction, {-4}, {4})}};
  }
  void Reset(Random& random) { state = {random.Uniform(-1, 1), 0, 0}; }
  Outcome Step(Action action) {
    auto& [cue, steps, miss] = state;
    if (++steps == 2) return {-miss * miss, true};
    miss = action - 2 * cue;
    return {};
  }
  void Observe(float* out) const { std::ranges::copy(state, out); }

  std::array<double, 3> state{};
};

TEST_P(AlgorithmTest, LearnsContinuousActionsFromADelayedReward) {
  Rig rig(GetParam(), {}, Must(SimulatorBatch<Aim>::Make({}, 8)));
  while (rig.steps < 400'000 && rig.Score() < -0.05) rig.Train(rig.steps + 10'000);
  EXPECT_GT(rig.Score(), -0.05);  // Ignoring the cue earns -1.33 at best.
}

TEST_P(AlgorithmTest, ResumesBitForBit) {
  for (const char* fused : {"learner.fused=true", "learner.fused=false"}) {
    Overrides overrides = {"env=pendulum", fused, Own("rollout_steps=16"),
                           Own("learning_rate={start: 0.01, end: 0, steps: 5000}")};
    if (GetParam() == "ppo") overrides.emplace_back("ppo.kl_target=0.001");
    Rig unbroken(GetParam(), overrides);
    for (int i = 0; i < 10; ++i) unbroken.Learn(unbroken.Act());
    overrides.emplace_back("seed=2");  // So that nothing agrees unless it was restored.
    Rig resumed(GetParam(), overrides);
    ASSERT_OK(resumed.trainer->Restore(Must(unbroken.trainer->Save())));
    ASSERT_OK(resumed.actor.Restore(Must(unbroken.actor.Save())));
    resumed.steps = unbroken.steps;
    for (int i = 0; i < 10; ++i) {
      unbroken.Learn(unbroken.Act());
      resumed.Learn(resumed.Act());
    }
    EXPECT_TRUE(Must(resumed.trainer->Save()) == Must(unbroken.trainer->Save()));
  }
}

TEST_P(AlgorithmTest, FusedAndPlainFormsTakeTheSameSteps) {
  for (const char* variant : {"env=pendulum", "network.shared=true"}) {
    Rig fused(GetParam(), {variant, Own("rollout_steps=15")});
    Rig plain(GetParam(), {variant, Own("rollout_steps=15"), "learner.fused=false"});
    for (int i = 0; i < 2; ++i) {
      const Chunk chunk = fused.Act();
      fused.Learn(chunk);
      plain.Learn(chunk);
    }
    for (const auto& [name, weight] : Must(plain.trainer->PolicyWeights())) {
      EXPECT_THAT(Values<float>(fused.Publish()->weights.at(name)),
                  testing::Pointwise(testing::FloatNear(1e-4), Values<float>(weight)))
          << name;
    }
  }
}

TEST_P(AlgorithmTest, ANanInAGradientIsNoticed) {
  Rig rig(GetParam(), {});
  Chunk chunk = rig.Act();
  EXPECT_TRUE(Must(rig.trainer->IsSound()));
  chunk.columns.at(kLogProb).As<float>()[0] = NAN;
  rig.Learn(chunk);
  EXPECT_FALSE(Must(rig.trainer->IsSound()));
}

TEST_P(AlgorithmTest, NormalisersSeeEachStepOnceWhateverTheChunkLength) {
  for (const int rows : {1, 2, 8}) {
    Rig rig(GetParam(), {Own(absl::StrCat("rollout_steps=", rows)), Own("gamma=0.5")},
            std::make_unique<CountingEnvironment>(8, 3));
    for (int i = 0; i < 8 / rows; ++i) rig.Learn(rig.Act());
    const Columns state = Must(rig.trainer->Save());
    // Observations 0, 1, 2, and running returns 1, 2.5, 4.25.
    EXPECT_FLOAT_EQ(rig.Publish()->weights.at("features.mean").As<float>()[0], 1);
    EXPECT_FLOAT_EQ(rig.Publish()->weights.at("features.variance").As<float>()[0], 2.0 / 3);
    EXPECT_NEAR(state.at("update/returns/mean").As<double>()[0], 7.75 / 3, 1e-9);
  }
}

INSTANTIATE_TEST_SUITE_P(All, AlgorithmTest,
                         testing::ValuesIn(Registry<AlgorithmDefinition>::Names()),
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
  const Chunk chunk = rig.Act();
  EXPECT_EQ(Must(rig.trainer->Learn({&chunk, 1}, 0)), 9);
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

TEST(DeviceTest, AMissingGpuIsAClearError) {
  EXPECT_ERROR(CheckDeviceExists("cuda:99"), "there is no cuda:99");
}

}  // namespace
}  // namespace greenroom
