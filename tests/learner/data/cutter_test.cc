#include "learner/data/cutter.h"

#include "replay/table/stored_chunk.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

// Rows are wide, so that the episodes span several chunks. Step i shows i, and pays it.
TEST(CutterTest, EachStepBeginsOneItemThatStaysInItsEpisode) {
  constexpr int64_t kWidth = 4096;
  constexpr int64_t kSteps = 3;
  const Config config = Must(ParseConfig("{env: any, algorithm: dqn, dqn: {n_step: 3}}"));
  const EnvSpec spec = {
      {Space::Box(kObservation, std::vector<float>(kWidth, 0), std::vector<float>(kWidth, 1e6))},
      {Space::Discrete(kAction, 2)}};
  std::vector<StoredChunk::Window> windows;
  Schema row_schema;
  int chunks = 0;
  Cutter cutter =
      Must(Cutter::Make(Must(config.algorithm->MakePlan(config, spec)), [&](Columns chunk) {
        const StoredChunk::Parts parts =
            Must(StoredChunk::Make(std::move(chunk), config.replay.table));
        for (const StoredChunk::Start& start : parts.starts)
          windows.push_back({parts.chunk, start.position});
        row_schema = parts.row_schema;
        ++chunks;
        return absl::OkStatus();
      }));

  Columns seen = AllocateBatch(spec.observations, 1);
  const Columns action = AllocateBatch(spec.actions, 1);
  std::map<float, float> ends;  // Of each step's episode.
  Random random(1);
  const auto show = [&](int64_t row) {
    return seen.at(kObservation).As<float>()[0] = static_cast<float>(row);
  };
  for (int64_t row = 0; row < 1000; ++row) {
    const int64_t end = row + 1 + random.Below(9);
    for (; row < end; ++row) {
      const float shown = show(row);
      ends[shown] = static_cast<float>(end);
      ASSERT_OK(cutter.AddStep(seen, action, shown, false, row + 1 == end));
    }
    show(row);
    ASSERT_OK(cutter.AddFinal(seen));
  }
  ASSERT_OK(cutter.Finish());

  EXPECT_GT(chunks, 3);
  ASSERT_EQ(windows.size(), ends.size());
  for (const StoredChunk::Window& window : windows) {
    const Columns item = StoredChunk::Gather({&window, 1}, row_schema, config.replay.table);
    const std::span<const float> shown = item.at(kObservation).As<float>();
    const float first = shown[0];
    ASSERT_TRUE(ends.contains(first));
    EXPECT_EQ(item.at(kReward).As<float>()[0], first);
    EXPECT_EQ(shown[kWidth], std::min(first + kSteps, ends.extract(first).mapped()));
  }
}

}  // namespace
}  // namespace greenroom
