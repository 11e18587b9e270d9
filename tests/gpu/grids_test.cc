// The GPU's grids, on coroutines. In this program they take the place of the host's loops.
#include <numeric>

#include "learner/cuda/kernels.cu"  // NOLINT(bugprone-suspicious-include)
#include "tests/gpu/cases.h"

namespace greenroom {

void kernels::RunOnHost(const Any& kernel, int64_t count) {
  // Nothing may be read before it is written, or written past the end.
  std::vector<double> scratch(kScratchDoubles + 64, NAN);
  ASSERT_EQ(RunOnGpu(kernel, count, nullptr, scratch.data()), nullptr);
  ASSERT_TRUE(std::all_of(scratch.begin() + kScratchDoubles, scratch.end(),
                          [](double x) { return std::isnan(x); }));
}

namespace {

// Each side of a warp and of a block; more blocks than one can add up in a pass; and more indices
// than the largest grid has threads.
class GridSizeTest : public testing::TestWithParam<int64_t> {};

TEST_P(GridSizeTest, EachIndexRunsOnce) {
  const int64_t count = GetParam();
  const std::vector<float> values(count + 1, 3);
  std::vector<double> sums(count + 1);
  std::vector<double> visits(count + 1);
  kernels::RunOnHost(kernels::Count{values.data(), sums.data(), visits.data()}, count);
  EXPECT_EQ(std::ranges::count(visits, 1), count);
  EXPECT_EQ(visits.back(), 0);
}

TEST_P(GridSizeTest, EachIndexIsAddedOnce) {
  const int64_t count = GetParam();
  Random random(1);
  std::vector<float> values(count + 1);
  // Whole numbers add up exactly in any order, and the totals are small enough for a float.
  for (float& value : values) value = static_cast<float>(1 + random.Below(7));
  std::vector<float> slopes(count);
  float total = NAN;
  kernels::RunOnHost(kernels::Mean{1, 1, values.data(), slopes.data(), &total}, count);
  EXPECT_EQ(total, std::accumulate(values.begin(), values.end() - 1, 0.0));
}

INSTANTIATE_TEST_SUITE_P(, GridSizeTest,
                         testing::Values(0, 1, 31, 33, 255, 256, 257, 70'001, 1'050'003),
                         testing::PrintToStringParamName());

using GridsTest = EachRun;

TEST_P(GridsTest, FollowThePlainForm) {
  Rig plain(GetParam().algorithm, GetParam().With({"learner.fused=false"}));
  const Rig fused(GetParam().algorithm, GetParam().With({}));
  for (int i = 0; i < 2; ++i) {
    const Columns batch = plain.Act();
    plain.Learn(batch);
    ASSERT_OK(fused.trainer->Learn({&batch, 1}, plain.steps));
  }
  ExpectCloseStates(Must(fused.trainer->Save()), Must(plain.trainer->Save()), 1e-4);
}

RUN_ON_EACH_CASE(GridsTest);

}  // namespace
}  // namespace greenroom
