#include "learner/loop/average.h"

#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

class AverageTest : public testing::Test {
 protected:
  static std::shared_ptr<const PolicyFile> PolicyOf(float weight) {
    return std::make_shared<const PolicyFile>(
        PolicyFile{.weights = {{"w", Column::Of(std::array{weight})}}});
  }

  float Follow(Average& average, int64_t updates, float weight) {
    progress_.updates = updates;
    average.Follow(plan_, PolicyOf(weight));
    return average.policy()->weights.at("w").As<float>()[0];
  }

  const Config config_ = Must(ParseConfig("{env: any, algorithm: dqn}"));
  Plan plan_ = {.average_updates = 100};
  Progress progress_;
};

TEST_F(AverageTest, SpansATenthOfAYoungRunAndThenItsOwnLength) {
  Average average(config_, progress_);
  EXPECT_EQ(Follow(average, 0, 5), 5);
  EXPECT_EQ(Follow(average, 190, 0), 0);
  EXPECT_EQ(Follow(average, 200, 8), 4);
  EXPECT_EQ(Follow(average, 5000, 0), 0);
  EXPECT_EQ(Follow(average, 5025, 8), 2);
}

TEST_F(AverageTest, GoesOnFromWhatWasSavedUnlessItIsOff) {
  progress_.updates = 5000;
  Average average(config_, progress_);
  average.Restore(plan_, *PolicyOf(4));
  EXPECT_EQ(Follow(average, 5000, 9), 4);
  EXPECT_EQ(Follow(average, 5050, 8), 6);
  plan_.average_updates = 0;
  EXPECT_EQ(Follow(average, 5050, 9), 9);
}

}  // namespace
}  // namespace greenroom
