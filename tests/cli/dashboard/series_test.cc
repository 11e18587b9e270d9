#include "cli/dashboard/series.h"

#include "common/core/random.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

class SeriesTest : public testing::Test {
 protected:
  ~SeriesTest() override { Disk().Remove(file).IgnoreError(); }
  void Append(std::string_view text) { ASSERT_OK(Disk().Append(file, text)); }

  const Path file = Path(testing::TempDir()) / absl::StrCat("metrics-", UniqueId());
  Series series{file};
};

TEST_F(SeriesTest, FollowsAFileThroughTornLinesAndACrash) {
  EXPECT_EQ(DumpJson(series.Read()), "{}");
  Append("{\"env_steps\":1}\n{\"env_steps\":5,\"loss\":2}\n{\"env_steps\":9}\n{\"env_st");
  EXPECT_EQ(DumpJson(series.Read()), R"({"env_steps":[1,5,9],"loss":[null,2,null]})");
  Append("\n{\"env_steps\":6,\"loss\":3}\n");
  EXPECT_EQ(DumpJson(series.Read()), R"({"env_steps":[1,5,6],"loss":[null,2,3]})");
}

TEST_F(SeriesTest, ThinsALongRunEvenlyAndKeepsBothEnds) {
  std::string lines;
  for (int step = 0; step < 7003; ++step) absl::StrAppend(&lines, "{\"env_steps\":", step, "}\n");
  Append(lines);
  const std::vector<int> steps = series.Read().at("env_steps");
  ASSERT_THAT(steps.size(), testing::AllOf(testing::Ge(500), testing::Le(1001)));
  for (size_t i = 0; i + 1 < steps.size(); ++i) ASSERT_EQ(steps[i], 8 * i);
  EXPECT_EQ(steps.back(), 7002);
}

}  // namespace
}  // namespace greenroom
