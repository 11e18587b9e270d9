#include "actor/actor.h"

#include <future>
#include <set>

#include "actor/chunks/priorities.h"
#include "actor/evaluate.h"
#include "actor/inbox.h"
#include "envs/env_config.h"
#include "learner/loop/cluster.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class ActorTest : public testing::Test {
 protected:
  absl::Status Play(CountingEnvironment& environment, int64_t rows, int chunks = 1,
                    uint64_t seed = 1) {
    policy.file = RandomPolicy(environment.spec());
    Actor actor({.plan = {"queue", rows, 0.5, {kLogProb}}, .seed = seed}, environment, policy,
                replay);
    for (int i = 0; i < chunks; ++i) GR_RETURN_IF_ERROR(actor.Serve({}));
    return absl::OkStatus();
  }

  template <typename T>
  std::vector<T> Recorded(const char* name, int chunk = 0) {
    return Values<T>(replay.chunks[chunk].columns.at(name));
  }

  FixedPolicy policy;
  ChunkList replay;
};

TEST_F(ActorTest, AFinalObservationIsARowThatIsNotAStep) {
  CountingEnvironment environment(1, 3);
  ASSERT_OK(Play(environment, 8));
  EXPECT_THAT(Recorded<float>(kObservation), ElementsAre(0, 1, 2, 3, 0, 1, 2, 3, 0));
  EXPECT_THAT(Recorded<uint8_t>(kValid), ElementsAre(1, 1, 1, 0, 1, 1, 1, 0));
  EXPECT_THAT(Recorded<float>(kReward), ElementsAre(1, 2, 3, 0, 1, 2, 3, 0));
  EXPECT_THAT(Recorded<uint8_t>(kTerminated), ElementsAre(0, 0, 1, 0, 0, 0, 1, 0));
  EXPECT_THAT(Recorded<uint8_t>(kTruncated), Each(0));
  EXPECT_EQ(replay.chunks[0].work.steps, 6);
  EXPECT_THAT(replay.chunks[0].work.episodes,
              testing::AllOf(testing::SizeIs(2),
                             testing::Each(testing::FieldsAre(6, 3, testing::IsEmpty(),
                                                              testing::IsEmpty(), -1, 0, 0, 0))));
}

TEST_F(ActorTest, EachChunkStandsAlone) {
  CountingEnvironment environment(1, 4);
  environment.truncates = true;
  ASSERT_OK(Play(environment, 2, 3));
  EXPECT_THAT(Recorded<float>(kObservation, 1), ElementsAre(2, 3, 4));
  EXPECT_THAT(Recorded<float>(kRunningReturn, 1), ElementsAre(2 + 0.5 * 1));
  EXPECT_THAT(Recorded<uint8_t>(kTruncated, 1), ElementsAre(0, 1));
  EXPECT_THAT(Recorded<float>(kObservation, 2), ElementsAre(4, 0, 1));
  EXPECT_THAT(Recorded<uint8_t>(kValid, 2), ElementsAre(0, 1));
  EXPECT_EQ(replay.chunks[1].work.episodes.at(0).total_reward, 10);
  EXPECT_EQ(replay.chunks[2].sequence, 3);
}

TEST_F(ActorTest, ACrashCutsTheEpisodeAndDoesNotCountIt) {
  CountingEnvironment environment(1, 3);
  environment.crash_at_call = 3;
  ASSERT_OK(Play(environment, 6));
  EXPECT_THAT(Recorded<float>(kObservation), ElementsAre(0, 1, 2, 0, 1, 2, 3));
  EXPECT_THAT(Recorded<uint8_t>(kValid), ElementsAre(1, 1, 0, 1, 1, 1));
  EXPECT_THAT(Recorded<uint8_t>(kTruncated), ElementsAre(0, 1, 0, 0, 0, 0));
  EXPECT_THAT(replay.chunks[0].work.episodes,
              ElementsAre(testing::Field(&Episode::total_reward, 6)));
}

TEST_F(ActorTest, AHurriedChunkKeepsItsShapeAndBootstrapsWhereItStops) {
  CountingEnvironment environment(1, 9);
  policy.file = RandomPolicy(environment.spec());
  Actor actor({.plan = {"queue", 3}}, environment, policy, replay);
  std::stop_source hurry;
  hurry.request_stop();
  ASSERT_OK(actor.Serve({}, {}, hurry.get_token()));
  EXPECT_THAT(Recorded<float>(kObservation), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(Recorded<uint8_t>(kValid), ElementsAre(1, 0, 0));
  EXPECT_THAT(Recorded<uint8_t>(kTruncated), ElementsAre(1, 0, 0));
  EXPECT_EQ(replay.chunks[0].work.steps, 1);
}

TEST_F(ActorTest, RecordsTheSampleAndExecutesItClipped) {
  CountingEnvironment environment(50, 9);
  environment.spaces.actions = {Space::Box(kAction, {0}, {10})};
  ASSERT_OK(Play(environment, 1));
  const std::vector<float> samples = Recorded<float>(kAction);
  EXPECT_GT(std::ranges::max(samples), 1);
  for (size_t i = 0; i < samples.size(); ++i) {
    EXPECT_NEAR(environment.actions_seen[1].at(kAction).As<float>()[i],
                std::clamp(5 + 5 * samples[i], 0.0F, 10.0F), 1e-5);
  }
}

TEST_F(ActorTest, NamesTheEnvironmentAndStepOfANan) {
  CountingEnvironment environment(3, 9);
  environment.nan_at_call = 4;
  EXPECT_ERROR(Play(environment, 8),
               "environment 2 returned a NaN or infinite observation at step 4");
  EXPECT_THAT(replay.chunks, testing::IsEmpty());
}

TEST_F(ActorTest, NoTwoEnvironmentsShareASeed) {
  std::set<uint32_t> low_halves;
  for (const int64_t seed : {7, 8}) {
    for (const int64_t incarnation : {1, 2}) {
      for (ActorId joined = 0; joined < 5; ++joined) {
        CountingEnvironment environment(2, 3);
        ASSERT_OK(Play(environment, 1, 1, ActorSeed({.seed = seed}, incarnation, joined)));
        low_halves.insert(environment.seeds.begin(), environment.seeds.end());
      }
    }
  }
  EXPECT_EQ(low_halves.size(), 2 * 2 * 5 * 2);
}

TEST_F(ActorTest, AnOffPolicyChunkRepeatsTheRowsThatHadToWaitAndLeavesOnItsTimer) {
  CountingEnvironment environment(1, 9);
  policy.file = RandomPolicy(environment.spec());
  Actor actor({.plan = {.rows = 100, .n_step = 3, .max_seconds = 1e-12}}, environment, policy,
              replay);
  for (int i = 0; i < 4; ++i) ASSERT_OK(actor.Serve({}));
  EXPECT_THAT(Recorded<uint8_t>(kValid, 0), ElementsAre(0, 0, 1));
  EXPECT_THAT(Recorded<float>(kObservation, 3), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(Recorded<float>(kReward, 3), ElementsAre(2, 3, 4));
  EXPECT_EQ(replay.chunks[3].work.steps, 1);
}

TEST(FirstPrioritiesTest, AreTheNStepErrors) {
  // Environment 0 runs on. Environment 1 ends at its first step, and environment 2 is cut there.
  const auto flags = [](const std::vector<uint8_t>& values) { return Column::Of(values); };
  const Columns chunk = {{"q", FloatColumn({2, 3, 2}, {1, 9, 1, 9, 1, 9, 0, 0, 50, 50, 8, 6})},
                         {kAction, Column::Of(std::vector<int64_t>{0, 1, 0, 0, 0, 0})},
                         {kReward, FloatColumn({2, 3}, {2, 2, 2, 4, 0, 0})},
                         {kTerminated, flags({0, 1, 0, 0, 0, 0})},
                         {kValid, flags({1, 1, 1, 1, 0, 0})}};
  const Column last = FloatColumn({3, 2}, {12, 20, 99, 99, 99, 99});
  EXPECT_THAT(Values<float>(
                  FirstPriorities(chunk, last, {.gamma = 0.5, .n_step = 2, .action_values = "q"})),
              testing::Pointwise(testing::FloatNear(1e-5),
                                 {2 + 0.5 * 4 + 0.25 * 20 - 1, 9.0 - 2, 2 + 0.5 * 8 - 1}));
}

void Push(Inbox& inbox, PolicyVersion version) {
  const auto file = RandomPolicy(CountingEnvironment(1, 1).spec());
  file->version = version;
  const std::string bytes = EncodePolicy(*file);
  inbox.PutPolicyPiece(bytes.substr(0, 100), false);
  inbox.PutPolicyPiece(bytes.substr(100), true);
}

TEST(InboxTest, GoesStraightToTheNewestPolicy) {
  Inbox inbox({});
  for (int64_t number = 1; number <= 100; ++number) Push(inbox, {1, number});
  EXPECT_EQ(Must(inbox.Newest({1, 1}))->version.number, 100);
  Push(inbox, {2, 50});
  EXPECT_EQ(Must(inbox.Newest({1, 100}))->version, (PolicyVersion{2, 50}));
}

TEST(InboxTest, WaitsForThePolicyThatAGrantNamesOrForAStop) {
  std::stop_source stop;
  Inbox inbox(stop.get_token());
  Push(inbox, {1, 1});
  auto waiting = std::async(std::launch::async, [&] { return inbox.Newest({1, 2}); });
  Push(inbox, {1, 2});
  EXPECT_EQ(Must(waiting.get())->version.number, 2);
  waiting = std::async(std::launch::async, [&] { return inbox.Newest({1, 3}); });
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(waiting.get().status()));
}

TEST(EvaluateTest, GivesTheSameEpisodesWhateverTheBatch) {
  const auto returns = [](int64_t batch, uint64_t seed, bool deterministic) {
    const auto environment = Must(MakeEnvironment({.name = "cartpole"}, batch));
    std::vector<double> totals;
    for (const Episode& episode : Must(Evaluate(RandomPolicy(environment->spec()), *environment,
                                                {20, seed, deterministic}))) {
      totals.push_back(episode.total_reward);
    }
    return totals;
  };
  EXPECT_EQ(returns(1, 1, false), returns(7, 1, false));
  EXPECT_EQ(returns(1, 1, true), returns(30, 1, true));
  EXPECT_NE(returns(1, 1, false), returns(1, 2, false));
  EXPECT_NE(returns(1, 1, false), returns(1, 1, true));
}

TEST(EvaluateTest, ReplaysAnEpisodeThatACrashCut) {
  CountingEnvironment environment(1, 3);
  environment.crash_at_call = 2;
  EXPECT_THAT(Must(Evaluate(RandomPolicy(environment.spec()), environment, {.episodes = 2})),
              Each(testing::Field(&Episode::total_reward, 6)));
}

}  // namespace
}  // namespace greenroom
