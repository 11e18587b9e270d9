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
    EXPECT_THAT(Diagnose(config, report), testing::FieldsAre(part, HasSubstr(change)));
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

}  // namespace
}  // namespace greenroom
