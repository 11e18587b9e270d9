// Every built-in environment, against Gymnasium's.
#include <cmath>

#include "common/core/registry.h"
#include "envs/env_config.h"
#include "tests/envs/player.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

struct Twin {
  const char* gym_id;
  int speed_index;  // Pushing the way that this observation points gains energy, and so finds the
                    // goal.
  bool terminates;
};

const Twin& TwinOf(const std::string& name) {
  static const auto* twins = new std::map<std::string, Twin>{
      {"acrobot", {"Acrobot-v1", 5, true}},
      {"cartpole", {"CartPole-v1", 3, true}},
      {"mountain_car", {"MountainCar-v0", 1, true}},
      {"mountain_car_continuous", {"MountainCarContinuous-v0", 1, true}},
      {"pendulum", {"Pendulum-v1", 2, false}}};
  return twins->at(name);
}

class BuiltinTest : public testing::TestWithParam<std::string> {};

TEST_P(BuiltinTest, MatchesGymnasiumStepForStep) {
  constexpr int kEpisodes = 6;
  const Twin& twin = TwinOf(GetParam());
  Player ours({.name = GetParam()}, 1);
  Json starts;
  for (int episode = 0; episode < kEpisodes; ++episode) {
    ours.environment->Seed(0, episode);
    ours.Do(Move::kReset);
    starts.push_back(Values<double>(Must(ours.environment->Save()).at("state")));
  }
  Player theirs({.name = "python:simulators:started_at",
                 .arguments = {{"gym_id", twin.gym_id}, {"starts", starts}},
                 .action_masks = false},
                1);
  ASSERT_OK(CheckCompatible(theirs.environment->spec(), ours.environment->spec()));

  Random random(1);
  int terminations = 0;
  int truncations = 0;
  for (int episode = 0; episode < kEpisodes; ++episode) {
    ours.environment->Seed(0, episode);
    std::vector<float> seen = ours.Do(Move::kReset);
    ASSERT_THAT(theirs.Do(Move::kReset), Pointwise(FloatNear(1e-6), seen));
    for (int step = 0; ours.result.terminated[0] + ours.result.truncated[0] == 0; ++step) {
      const float cue =
          seen[twin.speed_index] + (GetParam() == "cartpole" ? 0.2F * seen[1] + 4 * seen[2] : 0);
      const double push = episode % 2 == 0 ? std::copysign(1.0, cue) : random.Uniform(-0.6, 0.6);
      ours.Choose(push);
      theirs.Choose(push);
      seen = ours.Do(Move::kStep);
      ASSERT_THAT(theirs.Do(Move::kStep), Pointwise(FloatNear(1e-4), seen))
          << episode << ", " << step;
      ASSERT_THAT(theirs.result.rewards, Pointwise(FloatNear(1e-4), ours.result.rewards));
      ASSERT_EQ(theirs.result.terminated, ours.result.terminated);
      ASSERT_EQ(theirs.result.truncated, ours.result.truncated);
    }
    terminations += ours.result.terminated[0];
    truncations += ours.result.truncated[0];
  }
  EXPECT_EQ(terminations > 0, twin.terminates);
  EXPECT_GT(truncations, 0);
}

TEST_P(BuiltinTest, StartsWhereGymnasiumDoes) {
  constexpr int64_t kSize = 20;
  const auto extremes = [](const std::string& name) {
    Player player({.name = name}, kSize);
    for (int64_t i = 0; i < kSize; ++i) player.environment->Seed(i, i);
    const size_t width = player.environment->spec().observations.front().type.shape.front();
    std::pair bounds(std::vector<float>(width, INFINITY), std::vector<float>(width, -INFINITY));
    for (int round = 0; round < 100; ++round) {
      const std::vector<float> seen = player.Do(Move::kReset);
      for (size_t i = 0; i < seen.size(); ++i) {
        bounds.first[i % width] = std::min(bounds.first[i % width], seen[i]);
        bounds.second[i % width] = std::max(bounds.second[i % width], seen[i]);
      }
    }
    return bounds;
  };
  const auto [low, high] = extremes(GetParam());
  const auto [gym_low, gym_high] = extremes(absl::StrCat("gym:", TwinOf(GetParam()).gym_id));
  for (size_t i = 0; i < low.size(); ++i) {
    EXPECT_NEAR(low[i], gym_low[i], 0.02 * (high[i] - low[i])) << i;
    EXPECT_NEAR(high[i], gym_high[i], 0.02 * (high[i] - low[i])) << i;
  }
}

class SavingTest : public BuiltinTest {};

TEST_P(SavingTest, ARestoredStateRepeatsItself) {
  Player first({.name = GetParam(), .max_episode_steps = 3}, 2);
  first.environment->Seed(1, 9);
  first.See(Move::kReset);
  first.See(Move::kStep);
  Player second({.name = GetParam(), .max_episode_steps = 3}, 2);
  ASSERT_OK(second.environment->Restore(Must(first.environment->Save())));
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(first.See(Move::kStep) == second.See(Move::kStep));
  EXPECT_THAT(second.result.truncated, testing::Each(1));
  EXPECT_TRUE(first.See(Move::kReset) == second.See(Move::kReset));
}

std::vector<std::string> NamesWithTwins() {
  std::vector<std::string> names = Registry<BuiltinEnvironment>::Names();
  std::erase_if(names,
                [](const auto& name) { return Registry<BuiltinEnvironment>::Find(name)->probe; });
  return names;
}

INSTANTIATE_TEST_SUITE_P(All, BuiltinTest, testing::ValuesIn(NamesWithTwins()),
                         [](const auto& name) { return name.param; });
INSTANTIATE_TEST_SUITE_P(All, SavingTest, testing::ValuesIn(Registry<BuiltinEnvironment>::Names()),
                         [](const auto& name) { return name.param; });

TEST(MakeEnvironmentTest, NamesWhatIsWrong) {
  EXPECT_ERROR(MakeEnvironment({.name = "CartPole"}, 1), "did you mean 'cartpole'?");
  EXPECT_ERROR(MakeEnvironment({.name = "cartpole", .arguments = {{"g", 1}}}, 1),
               "unknown key 'env_args.g'");
  EXPECT_ERROR(MakeEnvironment({.name = "pendulum", .arguments = {{"g", "x"}}}, 1),
               "env_args.g must be a number");
}

TEST(MakeEnvironmentTest, PassesArgumentsOn) {
  Player weightless({.name = "pendulum", .arguments = {{"g", 0}}}, 1);
  const float spin = weightless.Do(Move::kReset)[2];
  EXPECT_EQ(weightless.Do(Move::kStep)[2], spin);
}

TEST(MakeEnvironmentTest, CartPoleCanHideItsVelocities) {
  Player whole({.name = "cartpole"}, 1);
  Player blind({.name = "cartpole", .arguments = {{"velocities", false}}}, 1);
  for (const Move move : {Move::kReset, Move::kStep, Move::kStep}) {
    const auto all = whole.Do(move);
    EXPECT_THAT(blind.Do(move), testing::ElementsAre(all[0], all[2]));
  }
}

}  // namespace
}  // namespace greenroom
