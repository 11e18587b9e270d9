// One environment's state, moved to another batch.
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

#include "common/core/random.h"
#include "common/core/registry.h"
#include "tests/envs/player.h"

namespace greenroom {
namespace {

using enum Move;

// The same for every environment.
void ChooseAtRandom(Random random, Player& player) {
  for (const Space& space : player.environment->spec().actions) {
    Column one(space.type);
    if (space.kind == Space::Kind::kBox) {
      for (float& x : one.As<float>()) x = static_cast<float>(random.Uniform(-0.4, 0.4));
    } else {
      for (int64_t& x : one.As<int64_t>()) x = random.Below(2);
    }
    for (int64_t i = 0; i < player.environment->size(); ++i) {
      player.actions.at(space.name).SetRow(i, one.bytes());
    }
  }
}

// All that environment `index` shows over the next steps and resets.
std::vector<std::string> Future(Player& player, int64_t index) {
  std::vector<std::string> future;
  std::vector moves(player.environment->size(), kIdle);
  moves[index] = kStep;
  const StepResult& result = player.result;
  for (uint64_t step = 0; step < 25; ++step) {
    ChooseAtRandom(Random(step), player);
    for (const auto& [name, column] : player.See(moves)) {
      future.emplace_back(column.Rows(index, index + 1).bytes());
    }
    future.push_back(absl::StrFormat("%a %d %d", result.rewards[index], result.terminated[index],
                                     result.truncated[index]));
    moves[index] = result.terminated[index] + result.truncated[index] > 0 ? kReset : kStep;
  }
  return future;
}

class StatesTest : public testing::TestWithParam<std::string> {};

TEST_P(StatesTest, AStateHasTheSameFutureInAnotherBatch) {
  EnvConfig config = {.name = GetParam(),
                      .max_episode_steps = 12,
                      .previous_action = true,
                      .previous_reward = true};
  Player first(config, 2);
  first.environment->Seed(1, 5);
  first.See(kReset);
  for (uint64_t step = 0; step < 3; ++step) {
    ChooseAtRandom(Random(100 + step), first);
    first.See(kStep);
  }
  std::vector<std::string> states(2);
  ASSERT_OK(first.environment->SaveStates(std::array<int64_t, 2>{1, 0}, states));
  const std::vector<std::string> expected = Future(first, 1);

  if (config.name.find("simulators") != std::string::npos) config.workers = 2;
  Player second(config, 3);
  ASSERT_OK(second.environment->LoadStates(std::array<int64_t, 2>{2, 0},
                                           std::array<std::string_view, 2>{states[0], states[1]}));
  EXPECT_TRUE(Future(second, 2) == expected);
  EXPECT_FALSE(Future(second, 0) == expected);
}

std::string NameOf(const testing::TestParamInfo<std::string>& test) {
  return absl::StrReplaceAll(test.param, {{":", "_"}, {"-", "_"}});
}

INSTANTIATE_TEST_SUITE_P(Builtin, StatesTest,
                         testing::ValuesIn(Registry<BuiltinEnvironment>::Names()), NameOf);
// Ant and Humanoid each read positions before they step.
INSTANTIATE_TEST_SUITE_P(Python, StatesTest,
                         testing::Values("gym:HalfCheetah-v5", "gym:Ant-v5", "gym:Humanoid-v5",
                                         "gym:FrozenLake-v1", "python:simulators:wrapped_walk"),
                         NameOf);

INSTANTIATE_TEST_SUITE_P(Plugin, StatesTest, testing::Values("plugin:" GREENROOM_TEST_PLUGIN),
                         [](const auto& /*test*/) { return "puck"; });

TEST(NoStatesTest, TheReasonNamesTheLayerAtFault) {
  Player player({.name = "python:simulators:Counter"}, 1);
  const absl::Status status = player.environment->SaveStates({}, {});
  EXPECT_TRUE(absl::IsUnimplemented(status));
  EXPECT_ERROR(status, "its Counter has no get_state() and set_state(state)");
}

TEST(NoStatesTest, AWorkerThatDiedOfAStateIsReplacedInTheNextStep) {
  Player player({.name = "python:simulators:wrapped_walk"}, 1);
  player.See(kReset);
  EXPECT_ERROR(player.environment->LoadStates(std::array<int64_t, 1>{},
                                              std::array<std::string_view, 1>{"?"}),
               "UnpicklingError");
  player.See(kStep);
  EXPECT_EQ(player.result.interrupted[0], 1);
}

}  // namespace
}  // namespace greenroom
