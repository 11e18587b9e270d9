#include "learner/loop/curriculum.h"

#include <cmath>

#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

constexpr const char* kConfig = R"(
env: python:some:Env
algorithm: ppo
log_info: [other, success]
reset_options: {gap: 2, wind: {x: 1, y: 1}}
curriculum:
  - {reset_options: {gap: 0.5, wind: {x: 0}}, until: {success: 0.8}}
  - {reset_options: {gap: 1}, until: {steps: 2e3, return: 5}}
)";

class CurriculumTest : public ::testing::Test {
 protected:
  CurriculumTest() { CHECK_OK(curriculum_.FollowConfig()); }

  // Episodes of 10 steps, begun under the present settings unless `task` is given.
  void Play(int64_t count, double success, std::optional<int64_t> task = std::nullopt) {
    const Episode episode = {.total_reward = success,
                             .info = {0, success},
                             .task = task.value_or(curriculum_.ForActors()->task)};
    progress_.Count({.steps = 10 * count, .episodes = std::vector(count, episode)});
  }
  std::string Options() const { return curriculum_.ForActors()->reset_options; }

  Config config_ = Must(ParseConfig(kConfig, {"eval.reset_options.wind.y=3"}));
  Progress progress_;
  Curriculum curriculum_{config_, progress_};
};

TEST_F(CurriculumTest, EachStageAndEvaluationAmendsTheRealTask) {
  EXPECT_EQ(Options(), R"({"gap":0.5,"wind":{"x":0,"y":1}})");
  EXPECT_EQ(curriculum_.ForEvaluations()->reset_options, R"({"gap":2,"wind":{"x":1,"y":3}})");
  curriculum_.Advance();
  EXPECT_EQ(Options(), R"({"gap":1,"wind":{"x":1,"y":1}})");
  curriculum_.Advance();
  EXPECT_EQ(Options(), R"({"gap":2,"wind":{"x":1,"y":1}})");
  Play(1000, 9);
  EXPECT_FALSE(curriculum_.StageIsOver());
}

TEST_F(CurriculumTest, AStageGoesByItsLastHundredEpisodes) {
  Play(99, 1);
  Play(50, NAN);
  EXPECT_FALSE(curriculum_.StageIsOver());
  Play(21, 0);
  Play(79, 1);
  EXPECT_FALSE(curriculum_.StageIsOver());
  Play(1, 1);
  EXPECT_TRUE(curriculum_.StageIsOver());
}

TEST_F(CurriculumTest, EpisodesAndStepsOfAnEarlierStageDoNotEndTheNext) {
  const int64_t first = curriculum_.ForActors()->task;
  Play(500, 9);
  curriculum_.Advance();
  Play(199, 9, first);
  EXPECT_FALSE(curriculum_.StageIsOver());
  Play(1, 0);
  EXPECT_TRUE(curriculum_.StageIsOver());
}

TEST_F(CurriculumTest, OnlyTheRealTaskHasAScore) {
  curriculum_.Advance();
  const int64_t easy = curriculum_.ForActors()->task;
  Play(50, 9);
  EXPECT_EQ(progress_.Score(false), std::nullopt);
  curriculum_.Advance();
  Play(50, 9, easy);
  EXPECT_EQ(progress_.Score(false), std::nullopt);
  Play(20, 2);
  EXPECT_EQ(progress_.Score(false), 2);
}

TEST_F(CurriculumTest, AResumeKeepsTheStageAndItsEpisodes) {
  curriculum_.Advance();
  Play(99, 9);
  progress_ = Must(Progress::Restore(progress_.Save()));
  CHECK_OK(curriculum_.FollowConfig());
  EXPECT_EQ(progress_.stage.index, 1);
  EXPECT_FALSE(curriculum_.StageIsOver());
  Play(1, 9);
  EXPECT_TRUE(curriculum_.StageIsOver());
}

}  // namespace
}  // namespace greenroom
