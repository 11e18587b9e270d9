#include <cmath>

#include "envs/env_config.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using enum Move;

class PythonEnvironmentTest : public testing::Test {
 protected:
  ~PythonEnvironmentTest() override { std::filesystem::remove(once); }

  void Start(EnvConfig config, int64_t size) {
    config.name = "python:simulators:Counter";
    environment = Must(MakeEnvironment(config, size, stop.get_token()));
    result.emplace(environment->spec(), size, std::ssize(config.log_info));
    actions = {{kAction, Column({DType::kInt64, {size}})}};
  }

  absl::Status Do(const std::vector<Move>& moves) {
    return environment->Step(moves, actions, Result());
  }
  absl::Status Do(Move move) { return Do(std::vector(environment->size(), move)); }
  StepResult& Result() { return result.value(); }
  std::vector<float> Seen() { return Values<float>(Result().observations.at(kObservation)); }

  const std::string once = absl::StrCat(testing::TempDir(), "greenroom-once-", UniqueId());
  std::stop_source stop;
  std::unique_ptr<Environment> environment;
  std::optional<StepResult> result;
  Columns actions;
};

TEST_F(PythonEnvironmentTest, StepsEachEnvironmentAsToldAcrossWorkers) {
  Start(
      {.arguments = {{"length", 2}, {"reward", 0.5}}, .workers = 2, .log_info = {"won", "absent"}},
      3);
  EXPECT_EQ(environment->spec().ToString(),
            "observations Box(-inf, inf, float32[2]), actions Discrete(3, start=-1)");
  ASSERT_OK(Do(kReset));
  actions[kAction] = Column::Of(std::vector<int64_t>{-1, 0, 1});
  ASSERT_OK(Do(kStep));
  EXPECT_THAT(Seen(), ElementsAre(1, -1, 1, 0, 1, 1));
  ASSERT_OK(Do({kIdle, kReset, kStep}));
  EXPECT_THAT(Seen(), ElementsAre(1, -1, 0, testing::_, 2, 1));
  EXPECT_THAT(Result().rewards, ElementsAre(0, 0, 0.5));
  EXPECT_THAT(Result().terminated, ElementsAre(0, 0, 1));
  EXPECT_EQ(Result().info[4], 1);
  EXPECT_TRUE(std::isnan(Result().info[5]));
}

TEST_F(PythonEnvironmentTest, ASeedAppliesToTheNextResetOnly) {
  Start({}, 3);
  environment->Seed(0, 7);
  environment->Seed(1, 7);
  environment->Seed(2, 7 + (uint64_t{1} << 32));
  ASSERT_OK(Do(kReset));
  const std::vector<float> first = Seen();
  EXPECT_EQ(first[1], first[3]);
  EXPECT_NE(first[1], first[5]);
  ASSERT_OK(Do(kReset));
  EXPECT_NE(Seen()[1], first[1]);
}

TEST_F(PythonEnvironmentTest, TruncatesAtMaxEpisodeSteps) {
  Start({.max_episode_steps = 2}, 1);
  for (const Move move : {kReset, kStep, kStep, kReset, kStep, kStep}) {
    ASSERT_OK(Do(move));
    EXPECT_EQ(Result().truncated[0], Seen()[0] == 2);
  }
}

TEST_F(PythonEnvironmentTest, ASimulatorThatAllowsOneInstanceNeedsAWorkerEach) {
  EXPECT_ERROR(
      MakeEnvironment({.name = "python:simulators:Counter", .arguments = {{"alone", true}}}, 2),
      "env_workers");
  Start({.arguments = {{"alone", true}}, .workers = 2}, 2);
  EXPECT_OK(Do(kReset));
}

TEST_F(PythonEnvironmentTest, AWorkerThatKeepsFailingEndsWithItsTraceback) {
  Start({.arguments = {{"fault", "raise"}, {"fail_at", 1}}}, 1);
  absl::Status status = Do(kReset);
  for (int i = 0; i < 10 && status.ok(); ++i) status = Do(kStep);
  EXPECT_THAT(status.message(),
              testing::ContainsRegex("environment 0 at step 1.*Traceback.*misbehave.*too hot"));
}

TEST_F(PythonEnvironmentTest, AStopRequestEndsAHungStep) {
  Start({.arguments = {{"fault", "hang"}, {"fail_at", 1}}}, 1);
  ASSERT_OK(Do(kReset));
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(Do(kStep)));
}

class PythonFaultTest : public PythonEnvironmentTest,
                        public testing::WithParamInterface<std::string> {};

TEST_P(PythonFaultTest, OnlyTheFailedWorkerIsReplaced) {
  Start({.arguments = {{"fault", GetParam()}, {"once", once}}, .workers = 2, .timeout_seconds = 2},
        2);
  ASSERT_OK(Do(kReset));
  ASSERT_OK(Do({kIdle, kStep}));
  ASSERT_OK(Do(kStep));
  EXPECT_THAT(Result().interrupted, ElementsAre(0, 1));
  EXPECT_THAT(Seen(), ElementsAre(1, 0, 0, testing::_));
  ASSERT_OK(Do(kStep));
  EXPECT_THAT(Result().interrupted, Each(0));
  EXPECT_THAT(Seen(), ElementsAre(2, 0, 1, 0));
}

INSTANTIATE_TEST_SUITE_P(Faults, PythonFaultTest,
                         testing::Values("raise", "crash", "hang", "shape"),
                         [](const auto& fault) { return fault.param; });

TEST(PythonSetupTest, NamesTheCause) {
  const auto make = [](const char* name, const char* python = "python") {
    absl::Status status = MakeEnvironment({.name = name, .python = python}, 1).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return status;
  };
  EXPECT_ERROR(make("python:no_such_module:make"), "finds no module 'no_such_module'");
  EXPECT_ERROR(make("python:simulators:absent"), "no function or class 'absent'");
  EXPECT_ERROR(make("python:simulators"), "python:MODULE:FACTORY");
  EXPECT_ERROR(make("python:simulators:missing_dependency"),
               "No module named 'not_installed_anywhere'");
  EXPECT_ERROR(make("python:simulators:with_a_list_of_actions"), "action space is Sequence");
  EXPECT_ERROR(make("python:simulators:with_text"), "observation space has 'goal/0': Text");
  EXPECT_ERROR(make("gym:CartPol-v1"), "CartPole");
  EXPECT_ERROR(make("gym:CartPole-v1", "/no/such/python"), "python: cannot start /no/such/python");
  EXPECT_ERROR(make("gym:CartPole-v1", "false"), "exited with status 1");
}

}  // namespace
}  // namespace greenroom
