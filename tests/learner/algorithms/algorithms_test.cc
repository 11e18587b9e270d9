// What every registered algorithm must do.
#include "common/core/registry.h"
#include "envs/builtin/simulator.h"
#include "tests/learner/algorithms/rig.h"

namespace greenroom {
namespace {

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

class AlgorithmTest : public testing::TestWithParam<std::string> {
 protected:
  static std::string Own(const std::string& assignment) { return GetParam() + "." + assignment; }

  // An offline algorithm has no rollouts, and draws few items in their place.
  static std::string Rows(int count) {
    return Own(IsOffline(GetParam()) ? "updates_per_policy=2"
                                     : absl::StrCat("rollout_steps=", count));
  }

  // The built-in tasks, one discrete and one continuous, that the algorithm can be given.
  static std::vector<std::string> Tasks() {
    const Config config = Must(ParseConfig("env: any", Choosing(GetParam())));
    std::vector<std::string> tasks;
    for (const std::string name : {"cartpole", "pendulum"}) {
      if (config.algorithm->MakePlan(config, Must(MakeEnvironment({.name = name}, 1))->spec()).ok())
        tasks.push_back("env=" + name);
    }
    EXPECT_FALSE(tasks.empty());
    return tasks;
  }
};

TEST_P(AlgorithmTest, LearnsWithItsDefaults) {
  if (IsOffline(GetParam())) GTEST_SKIP() << "tests/datasets gives it data to learn from";
  for (const std::string& task : Tasks()) {
    const bool discrete = task == "env=cartpole";
    const auto make = [&] {
      return Must(discrete ? MakeEnvironment({.name = "cartpole"}, 8)
                           : SimulatorBatch<Aim>::Make({}, 8));
    };
    Rig rig(GetParam(), {}, make());
    // A random policy earns 22 on CartPole. In Aim, ignoring the cue earns -1.33 at best.
    EXPECT_TRUE(rig.Reaches(discrete ? 200 : -0.05, *make())) << task;
  }
}

TEST_P(AlgorithmTest, ResumesBitForBit) {
  for (const char* fused : {"learner.fused=true", "learner.fused=false"}) {
    Overrides overrides = {Tasks().back(), fused, "network.hidden=[16]", Rows(16),
                           Own("learning_rate={start: 0.01, end: 0, steps: 5000}")};
    if (GetParam() == "ppo") overrides.emplace_back("ppo.kl_target=0.001");
    if (GetParam() == "dqn") overrides.emplace_back("dqn.atoms=11");
    EXPECT_TRUE(ResumesToTheSameBits(GetParam(), overrides, 10));
  }
}

TEST_P(AlgorithmTest, FusedAndPlainFormsTakeTheSameSteps) {
  for (const std::string& task : Tasks()) {
    // Adam magnifies the rounding in a gradient near 0, unless its epsilon is large.
    Overrides overrides = {task, Rows(15), Own("adam_epsilon=1e-3")};
    if (GetParam() == "impala") overrides.emplace_back("network.shared=true");
    Rig fused(GetParam(), overrides);
    overrides.emplace_back("learner.fused=false");
    Rig plain(GetParam(), overrides);
    for (int i = 0; i < 2; ++i) {
      const Columns batch = fused.Act();
      fused.Learn(batch);
      plain.Learn(batch);
    }
    for (const auto& [name, weight] : Must(plain.trainer->PolicyWeights())) {
      EXPECT_THAT(Values<float>(fused.Publish()->weights.at(name)),
                  testing::Pointwise(testing::FloatNear(1e-4), Values<float>(weight)))
          << name;
    }
  }
}

TEST_P(AlgorithmTest, ANanInAGradientIsNoticed) {
  Rig rig(GetParam(), {Tasks().front()});
  Columns batch = rig.Act();
  EXPECT_TRUE(Must(rig.trainer->IsSound()));
  const char* read = rig.plan.clones ? kObservation : batch.contains(kWeight) ? kWeight : kReward;
  batch.at(read).As<float>()[0] = NAN;
  ASSERT_OK(rig.trainer->Learn({&batch, 1}, 0));
  EXPECT_FALSE(Must(rig.trainer->IsSound()));
}

INSTANTIATE_TEST_SUITE_P(All, AlgorithmTest,
                         testing::ValuesIn(Registry<AlgorithmDefinition>::Names()),
                         [](const auto& name) { return name.param; });

TEST(DeviceChoiceTest, AMissingGpuIsAClearError) {
  Rig rig("ppo", {});
  rig.config.device = "cuda:99";
  EXPECT_ERROR(MakeTorchTrainer(rig.config, rig.plan, 1), "there is no cuda:99");
}

}  // namespace
}  // namespace greenroom
