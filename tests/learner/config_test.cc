#include "learner/config.h"

#include "common/core/registry.h"
#include "learner/sizing.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

constexpr const char* kPpo = "{env: cartpole, algorithm: ppo, ppo: {gamma: 0.9}}";

TEST(ConfigTest, NeedsAnEnvironmentAndAnAlgorithm) {
  EXPECT_ERROR(ParseConfig("algorithm: ppo"), "env is required");
  EXPECT_ERROR(ParseConfig("{env: cartpole, ppo: {gamma: 1}}"), "algorithm is required");
  EXPECT_ERROR(ParseConfig("{env: cartpole, algoritm: ppo}"), "did you mean 'algorithm'?");
  EXPECT_ERROR(ParseConfig("{env: cartpole, algorithm: PPO}"), "did you mean 'ppo'?");
}

TEST(ConfigTest, ChecksOptionsAgainstEachOther) {
  EXPECT_ERROR(ParseConfig(kPpo, {"env_workers=17"}), "cannot exceed envs_per_actor");
  EXPECT_ERROR(ParseConfig(kPpo, {"device=gpu"}), "device must be");
  EXPECT_ERROR(ParseConfig(kPpo, {"ppo.kl_target=0.1", "ppo.kl_weight=0"}), "cannot adapt");
  EXPECT_ERROR(ParseConfig(kPpo, {"algorithm=impala", "impala.batch_size=300"}), "such as 512");
}

TEST(ConfigTest, OffPolicyOptionsAreChecked) {
  EXPECT_ERROR(ParseConfig(kPpo, {"exploration.kind=ou"}),
               "exploration.kind is for off-policy algorithms");
  EXPECT_ERROR(ParseConfig(kPpo, {"replay.alpha=2"}), "replay.alpha is for off-policy algorithms");
  EXPECT_ERROR(ParseConfig(kPpo, {"algorithm=dqn", "replay.capacity=10"}),
               "replay.min_size (1000) must be");
  EXPECT_ERROR(ParseConfig(kPpo, {"algorithm=d4pg", "d4pg.gamma=1"}), "needs d4pg.v_min and v_max");
  const Config sac = Must(ParseConfig(kPpo, {"algorithm=sac"}));
  EnvSpec spec = CountingEnvironment(1, 1).spec();
  EXPECT_ERROR(sac.algorithm->MakePlan(sac, spec),
               "sac does not fit the action space Discrete(2); use dqn");
  spec.actions = {Space::Box(kAction, {0, 0}, {1, INFINITY})};
  EXPECT_ERROR(sac.algorithm->MakePlan(sac, spec), "dimension 1 is from 0 to inf");
}

TEST(ConfigTest, AnotherAlgorithmsOptionsAreAMistakeUnlessItWasOverridden) {
  EXPECT_ERROR(ParseConfig(kPpo, {"impala.gamma=0.5"}),
               "'impala' holds options of another algorithm");
  EXPECT_EQ(Must(ParseConfig(kPpo, {"algorithm=impala"})).algorithm_name, "impala");
}

TEST(ConfigTest, AResolvedConfigResolvesToItself) {
  for (const std::string& algorithm : Registry<AlgorithmDefinition>::Names()) {
    std::vector<std::string> overrides = Choosing(algorithm);
    overrides.insert(overrides.end(),
                     {"run_dir=x", IsOffline(algorithm) ? "stop.updates=1e3" : "stop.steps=1e3"});
    const std::string resolved = Must(ParseConfig(kPpo, overrides)).ToYaml();
    EXPECT_EQ(Must(ParseConfig(resolved)).ToYaml(), resolved);
    EXPECT_THAT(resolved, testing::Not(testing::HasSubstr("run_dir")));
  }
}

TEST(ConfigTest, AResumeKeepsItsBatchAndNamesWhatItCannotChange) {
  const Config stored = Must(ParseConfig(kPpo, {"actors=2"}));
  const Config larger = Must(ParseConfig(stored.ToYaml(), {"actors=9", "ppo.learning_rate=0.1"}));
  EXPECT_OK(larger.CheckCanResume(stored));
  EXPECT_EQ(Must(larger.algorithm->MakePlan(larger, CountingEnvironment(1, 1).spec()))
                .grants.batch_chunks,
            2);
  EXPECT_ERROR(
      Must(ParseConfig(stored.ToYaml(), {"network.hidden=[8]", "seed=2"})).CheckCanResume(stored),
      "cannot change seed (1 -> 2), network.hidden ([64, 64] -> [8])");
}

TEST(SizingTest, RefusesARunThatCannotFitWithItsSize) {
  const auto check = [](const std::vector<std::string>& overrides, double available) {
    const Config config = Must(ParseConfig(kPpo, overrides));
    const Plan plan = Must(config.algorithm->MakePlan(config, CountingEnvironment(1, 1).spec()));
    const MemoryNeeds needs = Must(EstimateMemory(config, plan));
    return CheckFits(config, needs, needs.learner, available);
  };
  EXPECT_OK(check({}, 1e9));
  EXPECT_ERROR(check({"replay.max_bytes=1000"}, 1e9), "cannot hold one chunk of 63.6 kB");
  EXPECT_ERROR(check({"network.hidden=[65536, 65536]"}, 1e9), "GB of memory");
  EXPECT_ERROR(check({"envs_per_actor=65536", "ppo.rollout_steps=1e6"}, 1e30),
               "a chunk would take 2.0 TB");
}

TEST(SizingTest, CountsTheCopiesThatASaveAndAnArrivingPolicyMake) {
  const Config config = Must(ParseConfig(kPpo, {"network.hidden=[4096, 4096]"}));
  const Plan plan = Must(config.algorithm->MakePlan(config, CountingEnvironment(1, 1).spec()));
  const MemoryNeeds needs = Must(EstimateMemory(config, plan));
  const double layer = 4096.0 * 4096 * 4;  // The policy has one, and so has the value.
  EXPECT_NEAR(needs.learner / layer, 2 * (4 + 3) + 4, 0.1);
  EXPECT_NEAR(needs.actor / layer, 4, 0.1);
}

TEST(SizingTest, ActivationsAreChargedToTheDeviceThatComputes) {
  const Config config =
      Must(ParseConfig(kPpo, {"network.hidden=[4096]", "ppo.rollout_steps=4096"}));
  const Plan plan = Must(config.algorithm->MakePlan(config, CountingEnvironment(1, 1).spec()));
  const double activations = 4096.0 * static_cast<double>(config.envs_per_actor) * 4096 * 4;
  const MemoryNeeds on_cpu = Must(EstimateMemory(config, plan, /*on_gpu=*/false));
  EXPECT_GT(on_cpu.learner, activations);
  EXPECT_EQ(on_cpu.gpu, 0);
  const MemoryNeeds on_gpu = Must(EstimateMemory(config, plan, /*on_gpu=*/true));
  EXPECT_LT(on_gpu.learner, activations / 10);
  EXPECT_GT(on_gpu.gpu, activations);
}

}  // namespace
}  // namespace greenroom
