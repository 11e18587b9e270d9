#include "actor/chunks/hindsight.h"

#include <set>

#include "actor/actor.h"
#include "learner/run_plan.h"
#include "replay/table/table.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::Contains;
using ::testing::Pair;

constexpr float kRealGoal = 99;
constexpr int64_t kChunks = 60;

// An actor on Stairs, and all the items that it has made.
struct Climb {
  explicit Climb(const std::vector<std::string>& overrides) {
    Config config = Must(ParseConfig(
        "{env: 'python:tasks:Stairs', algorithm: dqn, envs_per_actor: 3, dqn: {n_step: 3}, "
        "replay: {sampler: fifo}}",
        overrides));
    const auto environment = Must(MakeEnvironment(config.env, config.envs_per_actor));
    Plan plan = Must(PlanRun(config, environment->spec(), nullptr, {}));
    plan.chunk.max_seconds = 0;
    FixedPolicy policy;
    policy.file = std::make_shared<PolicyFile>(PolicyFile{
        .description = plan.policy, .weights = Allocate(Must(InferTypes(plan.policy)).weights)});
    ChunkList replay;
    ActorSetup setup = {plan.chunk, config.exploration, 1};
    setup.extensions = Must(MakeExtensions(plan.chunk, config.env, environment->size(), 1));
    Actor actor(setup, *environment, policy, replay);
    TableOptions options = config.ShardTable(1);
    options.max_times_sampled = 1;
    Table table(options, 1);
    for (int64_t i = 0; i < kChunks; ++i) CHECK_OK(actor.Serve({}));
    for (Chunk& chunk : replay.chunks) {
      steps += chunk.work.steps;
      CHECK_OK(table.Insert(chunk, 0));
    }
    count = table.stats().items;
    items = Must(table.Sample(count, 0)).columns;
  }

  template <typename T>
  T At(const char* name, int64_t row, int64_t item) const {
    const std::span<const T> all = items.at(name).As<T>();
    const size_t width = all.size() / (items.at(name).shape()[0] * count);
    return all[(row * count + item + 1) * width - 1];  // Of a stack, the newest frame.
  }

  int64_t steps = 0;
  int64_t count = 0;
  Columns items;
};

void ExpectTrueToTheirGoals(const Climb& climb, bool ends) {
  std::set<std::pair<float, float>> seen;  // Each start and goal.
  for (int64_t i = 0; i < climb.count; ++i) {
    const auto goal = climb.At<float>("obs/desired_goal", 0, i);
    auto height = climb.At<float>("obs/observation", 0, i);
    seen.emplace(height, goal);
    ASSERT_GT(goal, height);
    for (int64_t row = 0; row < 3 && climb.At<uint8_t>(kValid, row, i) != 0; ++row) {
      ++height;
      ASSERT_EQ(climb.At<float>(kReward, row, i), (height == goal ? 0 : -1) - 0.25F * height);
      ASSERT_EQ(climb.At<uint8_t>(kTerminated, row, i), ends && height == goal ? 1 : 0);
    }
    ASSERT_EQ(height, std::min(goal, 3.0F));
    ASSERT_EQ(climb.At<float>("obs/observation", 1, i), height);
    ASSERT_EQ(climb.At<float>("obs/desired_goal", 1, i), goal);
  }
  EXPECT_THAT(seen, Contains(Pair(0, 2)));
  EXPECT_EQ(seen.size(), 3 + 6);  // The real goal, and each later stair, from each stair.
}

TEST(HindsightTest, RewardsFollowFromTheGoalAchievedAfterEachStep) {
  ExpectTrueToTheirGoals(Climb({}), /*ends=*/false);
}

TEST(HindsightTest, NoItemLooksPastAGoalThatEndsTheTask) {
  ExpectTrueToTheirGoals(Climb({"env_args.ends=true"}), /*ends=*/true);
}

TEST(HindsightTest, AStackHoldsOnlyFramesOfItsOwnEpisodeAndGoal) {
  const Climb climb({"frame_stack=2", "previous_reward=true"});
  ExpectTrueToTheirGoals(climb, /*ends=*/false);
  const auto goals = climb.items.at("obs/desired_goal").As<float>();
  const auto heights = climb.items.at("obs/observation").As<float>();
  const auto rewards = climb.items.at("obs/previous_reward").As<float>();
  for (size_t i = 0; i < goals.size(); i += 2) {
    const float height = heights[i + 1];
    ASSERT_EQ(goals[i], goals[i + 1]);
    ASSERT_EQ(heights[i], std::max(height - 1, 0.0F));
    ASSERT_EQ(rewards[i + 1], height == 0 ? 0 : (height == goals[i] ? 0 : -1) - 0.25F * height);
  }
}

TEST(HindsightTest, TheShareIsAsAskedAndCountsAsNoSteps) {
  for (const double share : {0.0, 0.5, 0.8}) {
    const Climb climb({absl::StrCat("replay.hindsight=", share)});
    int64_t real = 0;
    for (int64_t i = 0; i < climb.count; ++i)
      real += climb.At<float>("obs/desired_goal", 0, i) == kRealGoal ? 1 : 0;
    EXPECT_EQ(climb.steps, kChunks * 3 * 8 * 3 / 4);  // Each fourth row is a final observation.
    EXPECT_NEAR(real, climb.steps, 3 * 2);            // The last rows wait for the next chunk.
    EXPECT_NEAR(1 - static_cast<double>(real) / static_cast<double>(climb.count), share, 0.01);
  }
}

TEST(HindsightTest, ARunFromAReleaseThatLackedItGoesOnWithout) {
  const Config config = Must(ParseConfig("{env: 'python:tasks:Stairs', algorithm: dqn}"));
  const EnvSpec spec = Must(MakeEnvironment(config.env, 1))->spec();
  const auto share = [&](const PolicyFile* stored) {
    Config own = config;
    return Must(PlanRun(own, spec, stored, {})).chunk.hindsight;
  };
  PolicyFile stored = {.description = Must(config.algorithm->MakePlan(config, spec)).policy};
  EXPECT_EQ(share(&stored), 0.8);
  stored.description.spec.goals = false;
  EXPECT_EQ(share(&stored), 0);
}

}  // namespace
}  // namespace greenroom
