#include "learner/report/advice.h"

#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::HasSubstr;

TEST(AdviceTest, NamesTheBottleneckAndWhatToChange) {
  const Config config = Must(ParseConfig("{env: cartpole, algorithm: dqn}"));
  Report report = {.actors = 2, .has_replay = true, .training = {{"learner_busy", 0.7}}};
  const auto says = [&](const char* part, const char* change) {
    EXPECT_THAT(Diagnose(config, report, WaysToLearnFaster(config, {})),
                testing::FieldsAre(part, HasSubstr(change)));
  };
  says("actors", "add actors");
  report.idle_share = 0.3;
  says("learner", "70% of the time: lower replay.samples_per_insert");
  report.training["learner_busy"] = 0.2;
  says("actors", "add actors");
  report.useful_actors = 2;
  says("actors", "max_lag");
  report.drawing_share = 0.7;
  says("replay", "raise replay.shards");
  report.has_replay = false;
  says("replay", "No replay server");
}

TEST(AdviceTest, BlamesNoRoleForWaitingForACore) {
  const Config config = Must(ParseConfig("{env: cartpole, algorithm: ppo}"));
  Report report = {
      .actors = 2, .has_replay = true, .cores_busy = 0.98, .training = {{"learner_busy", 0.95}}};
  EXPECT_THAT(Diagnose(config, report, "do less"),
              testing::FieldsAre("cores", HasSubstr("98% of the time: do less")));
  report.training["learner_busy"] = 0.2;
  EXPECT_THAT(Diagnose(config, report, "").advice,
              testing::AllOf(HasSubstr("out of cores"), testing::Not(HasSubstr("add actors"))));
  report.cores_busy = 0.6;
  EXPECT_THAT(Diagnose(config, report, "").advice, HasSubstr("add actors"));
}

TEST(AdviceTest, NamesOnlyKeysThatWouldSaveWork) {
  Plan plan;
  const auto ways = [&](const char* yaml) {
    return WaysToLearnFaster(Must(ParseConfig(yaml)), plan);
  };
  EXPECT_EQ(ways("{env: cartpole, algorithm: ppo}"),
            "lower ppo.epochs, raise ppo.batch_size, shrink network.hidden");
  EXPECT_EQ(ways("{env: cartpole, algorithm: ppo, ppo: {epochs: 1}, network: {hidden: []}}"),
            "raise ppo.batch_size");
  plan.policy.graph.push_back({.op = "image"});
  EXPECT_EQ(ways("{env: cartpole, algorithm: dqn}"),
            "lower replay.samples_per_insert, choose a smaller network.encoder");
  EXPECT_EQ(ways("{env: 'gym:ALE/Pong-v5', algorithm: ppo, ppo: {epochs: 3}, "
                 "network: {convolutions: [{channels: 16, kernel: 4, stride: 2}]}}"),
            "lower ppo.epochs, shrink network.convolutions, lower atari.screen_size");
}

}  // namespace
}  // namespace greenroom
