#include "learner/preset.h"

#include "common/core/registry.h"
#include "common/os/machine.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

constexpr const char* kPong = "{env: 'gym:ALE/Pong-v5', algorithm: ppo}";

Config Settled(const Space& observation, const std::vector<std::string>& overrides = {}) {
  Config config = Must(ParseConfig("{env: any, algorithm: ppo}", overrides));
  CHECK_OK(SettlePreset({{observation}, {Space::Discrete(kAction, 2)}}, config));
  return config;
}

TEST(PresetTest, GoesByTheEnvironmentUnlessItIsNamed) {
  const Space screen = Space::Bytes(kObservation, {64, 64, 3});
  EXPECT_EQ(Settled(screen).preset, "images");
  EXPECT_EQ(Settled(screen).ToJson()["ppo"]["batch_size"], 256);
  for (const Config& config :
       {Settled(Space::Box(kObservation, {0}, {1})), Settled(screen, {"preset=vectors"}),
        Settled(screen, {"network.encoder=flatten"})}) {
    EXPECT_EQ(config.preset, "vectors");
    EXPECT_EQ(config.ToJson()["ppo"]["batch_size"], 64);
  }
  const Json atari = Settled(screen, {"env=gym:ALE/Pong-v5"}).ToJson();
  EXPECT_EQ(atari["preset"], "atari");
  EXPECT_EQ(atari["ppo"]["reward_clipping"], "clamp_one");
  EXPECT_EQ(atari["network"]["hidden"], Json::array());
  EXPECT_ERROR(ParseConfig(kPong, {"preset=image"}), "did you mean 'images'?");
}

TEST(PresetTest, NeverOverridesAKeyThatIsGiven) {
  const Json given =
      Settled(Space::Bytes(kObservation, {64, 64, 3}), {"ppo.batch_size=64"}).ToJson();
  EXPECT_EQ(given["ppo"]["batch_size"], 64);
  EXPECT_EQ(Must(ParseConfig(kPong, {"ppo.clip=0.3", "ppo.clip="})).ToJson()["ppo"]["clip"], 0.1);
}

// A config that an earlier release stored has no `preset`, and none of the keys that came with it.
TEST(PresetTest, ChangesNothingInAStoredConfig) {
  for (const std::string& algorithm : Registry<AlgorithmDefinition>::Names()) {
    if (algorithm == "pqn" || IsOffline(algorithm)) continue;
    const Json stored =
        Must(ParseConfig(kPong, {"algorithm=" + algorithm, "preset=vectors"})).ToJson();
    Json old = stored;
    old.erase("preset");
    old["network"].erase("layer_norm");
    for (const char* preset : {"preset=images", "preset=atari"}) {
      Json opened = Must(ParseConfig(ToYaml(old), {preset})).ToJson();
      opened["preset"] = "vectors";
      EXPECT_EQ(opened, stored) << algorithm << " " << preset;
    }
  }
}

TEST(PresetTest, AtariGetsAWorkerForEachCoreOfThisMachine) {
  const auto workers = [](const std::string& setting) {
    return Must(ParseConfig(kPong, {setting})).env.workers;
  };
  EXPECT_EQ(workers("actors=1"), std::min(AvailableCores(), 16));
  for (const char* one : {"actors=5000", "envs_per_actor=1", "env_workers=1", "deploy.target=ssh"})
    EXPECT_EQ(workers(one), 1) << one;
}

TEST(HumanScoreTest, StandsForEachGamesOwnReturn) {
  const auto target = [](const std::string& env, const std::string& score) {
    return Must(ParseConfig(kPong, {"env=" + env, "stop.human_score=" + score})).HumanReturn();
  };
  EXPECT_THAT(target("gym:ALE/Pong-v5", "0"), testing::Optional(testing::DoubleEq(-20.7)));
  EXPECT_THAT(target("gym:PongNoFrameskip-v4", "1"), testing::Optional(testing::DoubleEq(14.6)));
  EXPECT_THAT(target("gym:ALE/Breakout-v5", "2"), testing::Optional(testing::DoubleEq(59.3)));
  for (const char* other : {"env=cartpole", "env=gym:ALE/Tetris-v5"})
    EXPECT_ERROR(ParseConfig(kPong, {other, "stop.human_score=1"}), "use stop.return");
}

}  // namespace
}  // namespace greenroom
