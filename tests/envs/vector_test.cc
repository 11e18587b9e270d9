// Python's vector environments, under the moves that an actor makes.
#include <set>

#include "tests/envs/player.h"

namespace greenroom {
namespace {

using enum Move;

struct Variant {
  const char* factory;
  const char* kind;
  const char* mode;
  int64_t limit = 0;
};

EnvConfig ConfigOf(const Variant& variant) {
  EnvConfig config = {.name = absl::StrCat("python:vectors:", variant.factory),
                      .arguments = {{"kind", variant.kind}, {"mode", variant.mode}},
                      .log_info = {"top"},
                      .replace_workers = false};
  if (variant.limit > 0) config.max_episode_steps = variant.limit;
  return config;
}

class VectorTest : public testing::TestWithParam<Variant> {};

TEST_P(VectorTest, EveryTransitionIsTrueAndEveryEpisodeWhole) {
  const Variant& variant = GetParam();
  Player player(ConfigOf(variant), 4);
  const int64_t size = player.environment->size();
  const StepResult& result = player.result;
  for (int64_t i = 0; i < size; ++i) player.environment->Seed(i, i);
  std::vector moves(size, kReset);
  std::vector<float> before;
  std::set<float> names;
  for (int64_t round = 0; round < 80; ++round) {
    for (int64_t i = 0; i < size; ++i) {
      player.actions.at(kAction).As<int64_t>()[i] = 1 + (round + i) % 3;
    }
    const std::vector<Move> made = player.environment->NextMoves(moves);
    const std::vector<float> seen = Values<float>(player.See(made).at(kObservation));
    for (int64_t i = 0; i < size; ++i) {
      SCOPED_TRACE(absl::StrCat("round ", round, ", environment ", i));
      const float name = seen[3 * i];
      const auto rung = static_cast<int64_t>(seen[3 * i + 1]);
      const int64_t length = 1 + static_cast<int64_t>(name) % 4;
      if (made[i] == kIdle) continue;
      if (made[i] == kReset) {
        ASSERT_TRUE(names.insert(name).second);
        ASSERT_EQ(rung, 0);
        ASSERT_EQ(
            result.rewards[i] + static_cast<float>(result.terminated[i] + result.truncated[i]), 0);
        moves[i] = kStep;
        continue;
      }
      ASSERT_EQ(name, before[3 * i]);
      ASSERT_EQ(rung, before[3 * i + 1] + 1);
      ASSERT_EQ(seen[3 * i + 2], 1 + (round + i) % 3);
      ASSERT_EQ(result.rewards[i], rung);
      ASSERT_EQ(result.terminated[i], rung == length && length % 2 == 1);
      ASSERT_EQ(result.truncated[i], (rung == length && length % 2 == 0) || rung == variant.limit);
      if (result.terminated[i] == 0 && result.truncated[i] == 0) continue;
      ASSERT_EQ(result.info[i], length);
      moves[i] = kReset;
    }
    before = seen;
  }
  EXPECT_GT(names.size(), 50);
}

INSTANTIATE_TEST_SUITE_P(Modes, VectorTest,
                         testing::Values(Variant{"ladders", "sync", "SameStep"},
                                         Variant{"ladders", "async", "NextStep"},
                                         Variant{"ladders", "async", "SameStep"},
                                         Variant{"ladders", "async", "Disabled"},
                                         Variant{"ladders", "opaque", "NextStep"},
                                         Variant{"ladders", "opaque", "SameStep"},
                                         Variant{"ladders", "opaque", "Disabled"},
                                         Variant{"three_ladders", "wrapped", "NextStep", 3},
                                         Variant{"three_ladders", "wrapped", "SameStep", 3},
                                         Variant{"three_ladders", "wrapped", "Disabled", 3}),
                         [](const auto& test) {
                           return absl::StrCat(test.param.kind, test.param.mode);
                         });

TEST(VectorLimitsTest, WhatWouldMakeAFalseTransitionIsRefused) {
  EXPECT_ERROR(MakeEnvironment(ConfigOf({"ladders", "opaque", "NextStep", 3}), 2),
               "max_episode_steps needs a vector that can reset one member alone");
  Player player(ConfigOf({"ladders", "wrapped", "NextStep"}), 2);
  std::ranges::fill(player.actions.at(kAction).As<int64_t>(), 1);
  player.See(kReset);
  EXPECT_ERROR(player.environment->Step(std::array{kIdle, kStep}, player.actions, player.result),
               "cannot wait while others step");
}

}  // namespace
}  // namespace greenroom
