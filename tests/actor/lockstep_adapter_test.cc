// An actor on vectors that do not fit a chunk's columns. tests/simulators/vectors.py has them.
#include <set>

#include "actor/actor.h"
#include "envs/env_config.h"
#include "policy/acting/local_policy.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

struct Variant {
  const char* name;
  const char* mode;
  int64_t columns;
  int64_t workers = 1;
};

class LockstepAdapterTest : public testing::TestWithParam<Variant> {};

// Each column must be what a lone environment and a lone policy with a memory would have made.
TEST_P(LockstepAdapterTest, EachColumnHoldsWholeEpisodesThatThePolicyPlayed) {
  constexpr int64_t kRows = 32;
  const int64_t columns = GetParam().columns;
  const auto environment =
      Must(MakeEnvironment({.name = "python:vectors:three_ladders",
                            .arguments = {{"kind", "opaque"}, {"mode", GetParam().mode}},
                            .workers = GetParam().workers,
                            .log_info = {"top"},
                            .replace_workers = false},
                           columns));
  FixedPolicy policy;
  const auto file = RandomPolicy(environment->spec(), {"network.lstm=2", "frame_stack=2"});
  // So small that neither an episode's name nor anything else saturates the network.
  for (auto& [name, weights] : file->weights) {
    if (name.ends_with(".variance")) continue;
    for (float& weight : weights.As<float>()) weight /= 10;
  }
  policy.file = file;
  ChunkList replay;
  StepCounts counts;
  Actor actor({.plan = {"queue", kRows, 0.5, {kLogProb}},
               .seed = 1,
               .info_count = 1,
               .counts = &counts,
               .columns = columns},
              *environment, policy, replay);
  LocalPolicy twin(columns, LocalPolicy::Mode::kLikeliest);
  ASSERT_OK(twin.Load(file));

  std::vector<uint8_t> starts(columns, 1);
  std::set<float> names;
  int repeated_names = 0;
  for (int round = 0; round < 12; ++round) {
    ASSERT_OK(actor.Serve({}));
    const Columns& chunk = replay.chunks.back().columns;
    for (int64_t row = 0; row < kRows; ++row) {
      Column seen({DType::kFloat32, {columns, 3}});
      std::ranges::copy(chunk.at(kObservation).Rows(row, row + 1).As<float>(),
                        seen.As<float>().begin());
      const Columns& outputs = *Must(twin.Act({{kObservation, seen}}, starts));
      for (int64_t i = 0; i < columns; ++i) {
        SCOPED_TRACE(absl::StrCat("chunk ", round, ", row ", row, ", column ", i));
        const int64_t cell = row * columns + i;
        const bool valid = chunk.at(kValid).As<uint8_t>()[cell] != 0;
        const bool first = std::exchange(starts[i], !valid) != 0;
        if (!valid) continue;
        const auto now = chunk.at(kObservation).As<float>().subspan(3 * cell, 3);
        const auto next = chunk.at(kObservation).As<float>().subspan(3 * (cell + columns), 3);
        ASSERT_EQ(first, now[1] == 0);
        if (first && !names.insert(now[0]).second) ++repeated_names;
        ASSERT_EQ(next[0], now[0]);
        ASSERT_EQ(next[1], now[1] + 1);
        ASSERT_EQ(next[2], 1 + chunk.at(kAction).As<int64_t>()[cell]);
        ASSERT_EQ(chunk.at(kReward).As<float>()[cell], next[1]);
        ASSERT_EQ(
            chunk.at(kTerminated).As<uint8_t>()[cell] + chunk.at(kTruncated).As<uint8_t>()[cell],
            next[1] == 1 + static_cast<int64_t>(now[0]) % 4);
        for (int64_t k = 4 * i; row == 0 && k < 4 * (i + 1); ++k)
          ASSERT_NEAR(chunk.at(kState).As<float>()[k], outputs.at(kState).As<float>()[k], 1e-6);
      }
    }
    for (const Episode& episode : replay.chunks.back().work.episodes) {
      ASSERT_EQ(episode.length, episode.info.at(0));
      ASSERT_EQ(2 * episode.total_reward, episode.length * (episode.length + 1));
    }
  }
  // No episode is recorded twice. Some 600 draws from a million names repeat 0.2 on average.
  EXPECT_LE(repeated_names, 3);
  // A lone environment has 2.5 steps in 3.5 rows, which is 71%.
  EXPECT_GT(counts.steps, 12 * kRows * columns * 2 / 3);
  EXPECT_EQ(counts.interrupted_episodes, 0);
}

INSTANTIATE_TEST_SUITE_P(Vectors, LockstepAdapterTest,
                         testing::Values(Variant{"SameStep", "SameStep", 6},
                                         Variant{"Disabled", "Disabled", 3},
                                         Variant{"SpareMembers", "NextStep", 4},
                                         Variant{"OneColumn", "NextStep", 1},
                                         Variant{"SameStepInTwoWorkers", "SameStep", 4, 2}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace greenroom
