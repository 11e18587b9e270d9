#include "learner/report/learning_advisor.h"

#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

Plan PlanFor(const Space& action) {
  Plan plan;
  plan.policy.spec.actions = {action};
  return plan;
}

// Feeds an advisor lines of 125 updates and 20 episodes, so that 8 make a window.
class FakeRun {
 public:
  explicit FakeRun(const std::string& algorithm, const Space& action = Space::Discrete("action", 2),
                   int64_t updates = 0)
      : progress_{.updates = updates},
        advisor_(Must(ParseConfig("{env: cartpole, algorithm: " + algorithm + "}")),
                 PlanFor(action), progress_) {}

  // Returns the advice after them. The mean return moves by `slope` a line.
  std::string Lines(int count, double mean_return, const MetricValues& training, double slope = 0) {
    for (int line = 0; line < count; ++line) {
      Episodes(mean_return + slope * line);
      progress_.updates += 125;
      progress_.env_steps += 5000;
      advisor_.NoteLine(progress_, training);
    }
    return advisor_.advice();
  }

  void Episodes(double mean_return) {
    progress_.recent.clear();
    for (int i = 0; i < 20; ++i) {
      progress_.recent.push_back({mean_return + (i % 2 == 0 ? 5 : -5), 100});
    }
    progress_.episodes += 20;
    advisor_.NoteEpisodes(progress_);
  }

 private:
  Progress progress_;
  LearningAdvisor advisor_;
};

MetricValues Alarming() {
  return {{"entropy", 0.001}, {"explained_variance", -1}, {"grad_norm", 0}, {"dead_units", 0.6}};
}

TEST(LearningAdvisorTest, ASignMustLastForAWholeWindow) {
  FakeRun run("ppo");
  EXPECT_EQ(run.Lines(7, 9, {{"entropy", 0.001}}), "");
  EXPECT_THAT(run.Lines(1, 9, {{"entropy", 0.001}}),
              AllOf(HasSubstr("entropy is 0.001, from 0.693"), HasSubstr("ppo.entropy_weight")));
  EXPECT_EQ(run.Lines(2, 9, {{"entropy", 0.3}}), "");
  EXPECT_EQ(run.Lines(6, 9, {{"entropy", 0.001}}), "");
}

TEST(LearningAdvisorTest, ARisingOrSolvedRunHasNoFaultUntilItFalls) {
  FakeRun run("ppo");
  EXPECT_EQ(run.Lines(24, 20, Alarming(), 20), "");
  EXPECT_EQ(run.Lines(40, 500, Alarming()), "");
  EXPECT_EQ(run.Lines(8, 400, Alarming()), "");
  EXPECT_THAT(run.Lines(8, 40, Alarming()), HasSubstr("The return has fallen"));
  EXPECT_EQ(run.Lines(8, 40, Alarming(), 10), "");
}

TEST(LearningAdvisorTest, ChanceIsNoRise) {
  EXPECT_NE(FakeRun("ppo").Lines(8, 20, Alarming(), 0.1), "");
}

TEST(LearningAdvisorTest, ShortFirstEpisodesDoNotHideAPolicyThatCannotMove) {
  FakeRun run("impala");
  run.Episodes(13);
  EXPECT_THAT(run.Lines(20, 22, {{"entropy", 0.6931}, {"learning_rate", 1e-8}}),
              HasSubstr("raise impala.learning_rate"));
}

TEST(LearningAdvisorTest, ARunMayBeSolvedBeforeItsFirstLine) {
  FakeRun quick("ppo");
  quick.Episodes(20);
  EXPECT_EQ(quick.Lines(40, 500, Alarming()), "");
  FakeRun resumed("ppo", Space::Discrete("action", 2), 10'000);
  EXPECT_EQ(resumed.Lines(40, 500, Alarming()), "");
  EXPECT_THAT(resumed.Lines(8, 9, Alarming()), HasSubstr("has fallen"));
}

TEST(LearningAdvisorTest, MildSignsWaitForEnoughSteps) {
  const auto says = [](const MetricValues& training, const char* text) {
    FakeRun run("ppo");
    EXPECT_EQ(run.Lines(18, 20, training), "");
    EXPECT_THAT(run.Lines(2, 20, training), HasSubstr(text));
  };
  says({{"entropy", 0.6931}, {"learning_rate", 1e-8}}, "0.693): raise ppo.learning_rate.");
  says({{"entropy", 0.6931}, {"learning_rate", 1e-3}}, "lower ppo.entropy_weight");
  says({{"explained_variance", -0.8}, {"learning_rate", 1e-8}}, "-0.80): raise ppo.learning_rate");
  says({{"explained_variance", 0}, {"learning_rate", 0.1}}, "lower ppo.learning_rate");
  says({{"dead_units", 0.6}}, "60% of the ReLU units");
  EXPECT_EQ(
      FakeRun("ppo").Lines(
          40, 20,
          {{"entropy", 0.5}, {"explained_variance", 0.5}, {"grad_norm", 1}, {"dead_units", 0.2}}),
      "");
}

TEST(LearningAdvisorTest, ContinuousEntropyIsJudgedByItsDeviation) {
  const Space box = Space::Box("action", {-1, -1}, {1, 1});
  EXPECT_EQ(FakeRun("ppo", box).Lines(40, 0, {{"entropy", -2}}), "");
  EXPECT_THAT(FakeRun("ppo", box).Lines(8, 0, {{"entropy", -6}}), HasSubstr("stopped exploring"));
  EXPECT_THAT(FakeRun("ppo", box).Lines(8, 0, {{"entropy", 7}}), HasSubstr("noise drowns"));
  EXPECT_EQ(FakeRun("sac", box).Lines(40, 0, {{"entropy", -6}}), "");
}

TEST(LearningAdvisorTest, NamesTheAlgorithmsOwnKeys) {
  const auto exploding = [](const char* algorithm) {
    FakeRun run(algorithm);
    EXPECT_EQ(run.Lines(8, 0, {{"critic_grad_norm", 2}}), "");
    return run.Lines(8, 0, {{"critic_grad_norm", 900}});
  };
  EXPECT_THAT(exploding("dqn"), HasSubstr("from 2 to 900: lower dqn.learning_rate"));
  EXPECT_THAT(exploding("td3"), HasSubstr("lower td3.critic_learning_rate"));
  EXPECT_THAT(FakeRun("td3").Lines(8, 0, {{"critic_grad_norm", 1}, {"actor_grad_norm", 0}}),
              AllOf(HasSubstr("actor_grad_norm is 0"), HasSubstr("td3.learning_rate")));
  EXPECT_THAT(FakeRun("dqn").Lines(8, 0, {{"dead_units", 0.95}}),
              AllOf(HasSubstr("95%"), HasSubstr("dqn.learning_rate"), Not(HasSubstr("critic"))));
}

TEST(LearningAdvisorTest, OffersLayerNormOnlyWhereItIsOff) {
  const MetricValues dead = {{"dead_units", 0.95}};
  EXPECT_THAT(FakeRun("dqn").Lines(8, 0, dead), HasSubstr("network.layer_norm=true"));
  EXPECT_THAT(FakeRun("dqn, network: {layer_norm: true}").Lines(8, 0, dead),
              AllOf(HasSubstr("dead"), Not(HasSubstr("layer_norm"))));
}

}  // namespace
}  // namespace greenroom
