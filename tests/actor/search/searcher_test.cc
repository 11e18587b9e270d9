#include "actor/search/searcher.h"

#include <cmath>
#include <numeric>
#include <set>

#include "actor/actor.h"
#include "envs/builtin/simulator.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::Each;
using ::testing::FloatNear;

constexpr int64_t kEnvironments = 32;

// One step, whose best action is 0.6 in policy units.
struct Dart {
  using Action = float;
  static constexpr int64_t kMaxEpisodeSteps = 1;

  static EnvSpec Spec() {
    return {{Space::Box(kObservation, {0}, {1})}, {Space::Box(kAction, {0}, {10})}};
  }
  void Reset(Random& /*random*/) {}
  static Outcome Step(Action action) { return {-std::abs(action - 8), true}; }
  void Observe(float* out) const { *out = 0; }

  std::array<double, 1> state{};
};

// Going left earns 1 and ends the episode. Going right earns nothing, and 3 on the step after.
struct Detour {
  using Action = float;
  static constexpr int64_t kMaxEpisodeSteps = 2;

  static EnvSpec Spec() { return Dart::Spec(); }
  void Reset(Random& /*random*/) { state = {0}; }
  Outcome Step(Action action) {
    if (state[0]++ > 0) return {3, true};
    return action < 5 ? Outcome{1, true} : Outcome{};
  }
  void Observe(float* out) const { *out = static_cast<float>(state[0]); }

  std::array<double, 1> state{};
};

// Counts its steps, which earn nothing, up to a time limit.
struct Clock {
  using Action = float;
  static constexpr int64_t kMaxEpisodeSteps = 3;

  static EnvSpec Spec() { return Dart::Spec(); }
  void Reset(Random& /*random*/) { state = {0}; }
  Outcome Step(Action /*action*/) {
    ++state[0];
    return {};
  }
  void Observe(float* out) const { *out = static_cast<float>(state[0]); }

  std::array<double, 1> state{};
};

template <Simulator S>
absl::StatusOr<std::unique_ptr<Environment>> Make() {
  return SimulatorBatch<S>::Make({}, kEnvironments);
}

absl::StatusOr<std::unique_ptr<Environment>> MakePendulums() {
  return MakeEnvironment({.name = "pendulum"}, kEnvironments);
}

// An actor that searches. Its policy's outputs are the same for every observation.
struct Rig {
  Rig(const Searcher::EnvironmentFactory& make, const std::vector<std::string>& overrides)
      : environment(Must(make())) {
    const Config config = Must(ParseConfig(
        "{env: any, algorithm: ppo, ppo: {rollout_steps: 1, search: {end_step: 100}}}", overrides));
    const Plan plan = Must(config.algorithm->MakePlan(config, environment->spec()));
    file = std::make_shared<PolicyFile>(PolicyFile{
        .description = plan.policy, .weights = Allocate(Must(InferTypes(plan.policy)).weights)});
    policy.file = file;
    Set("reward_scale.value", 1);
    ActorSetup setup = {.plan = plan.chunk, .seed = 1};
    setup.extensions["search"] = std::make_shared<Searcher>(
        Must(SearchPlan::FromYaml(plan.chunk.search)), plan.chunk, kEnvironments, make, setup.seed);
    actor = std::make_unique<Actor>(setup, *environment, policy, replay);
  }

  void Set(const char* weight, double value) const {
    file->weights.at(weight).As<float>()[0] = static_cast<float>(value);
  }

  Chunk Serve(int64_t env_steps = 1, const std::stop_token& hurry = {}) {
    CHECK_OK(actor->Serve({.standing = {env_steps}}, {}, hurry));
    return replay.chunks.back();
  }

  std::unique_ptr<Environment> environment;
  std::shared_ptr<PolicyFile> file;
  FixedPolicy policy;
  ChunkList replay;
  std::unique_ptr<Actor> actor;
};

template <typename T>
std::vector<T> RowOf(const Chunk& chunk, const char* name, int64_t row) {
  return Values<T>(chunk.columns.at(name).Rows(row, row + 1));
}

double Mean(const std::vector<float>& numbers) {
  return std::reduce(numbers.begin(), numbers.end()) / static_cast<double>(numbers.size());
}

TEST(SearcherTest, FindsTheBestActionWhereThePolicysMeanIsWrong) {
  Rig rig(Make<Dart>, {"ppo.search.actions=128", "ppo.search.simulations=4000"});
  rig.Set("mean.bias", -0.2);
  rig.Set("log_std.value", std::log(0.8));
  const Chunk chunk = rig.Serve();
  EXPECT_THAT(RowOf<float>(chunk, kSearchMean, 0), Each(FloatNear(0.6, 0.1)));
  EXPECT_NEAR(Mean(RowOf<float>(chunk, kSearchMean, 0)), 0.6, 0.04);
  EXPECT_THAT(RowOf<float>(chunk, kSearchLogStd, 0), Each(testing::Lt(std::log(0.3))));
  // The policy's mean earns -4.
  EXPECT_GT(Mean(RowOf<float>(chunk, "search/reward", 0)), -0.2);
  EXPECT_THAT(RowOf<uint8_t>(chunk, "search/terminated", 0), Each(1));
  EXPECT_THAT(RowOf<uint8_t>(chunk, "search/valid", 1), Each(0));
  EXPECT_EQ(chunk.work.steps, kEnvironments);
  EXPECT_EQ(chunk.work.search_steps, 128 * kEnvironments);
}

TEST(SearcherTest, LooksPastAStepThatTheValuesThinkLittleOf) {
  Rig rig(Make<Detour>, {"ppo.search.simulations=400", "ppo.search.prior_weight=30"});
  const Chunk chunk = rig.Serve();
  EXPECT_THAT(RowOf<float>(chunk, kSearchMean, 0), Each(testing::Gt(0)));
  EXPECT_THAT(RowOf<float>(chunk, "search/reward", 0), Each(0));
  EXPECT_THAT(RowOf<float>(chunk, "search/reward", 1), Each(3));
}

// One descent weighs the 1 for going left, with nothing after it, against 0.99·V = 1.98.
TEST(SearcherTest, RewardsAreWeighedOnTheScaleOfValues) {
  const auto first_rewards = [](double scale, const std::string& clipping) {
    Rig rig(Make<Detour>, {"ppo.search.simulations=1", "ppo.search.actions=32",
                           "ppo.search.prior_weight=0", "ppo.reward_clipping=" + clipping});
    rig.Set("value.bias", 2);
    rig.Set("reward_scale.value", scale);
    return RowOf<float>(rig.Serve(), "search/reward", 0);
  };
  EXPECT_THAT(first_rewards(1.9, "none"), Each(0));
  EXPECT_THAT(first_rewards(2.1, "none"), Each(1));
  EXPECT_THAT(first_rewards(2.1, "clamp_one"), Each(0));
}

TEST(SearcherTest, PriorsAreTheNormalisedDensities) {
  const Rig rig(Make<Dart>, {});
  rig.Set("mean.bias", 0.3);
  rig.Set("log_std.value", std::log(0.5));
  const SearchPlan plan = {.value = "value"};
  Expander expander(plan, Must(SimulatorBatch<Dart>::Make({}, 1)));
  ASSERT_OK(expander.Load(*rig.file));
  Edge leaf = {.result = {.observation = {std::string(sizeof(float), 0)}}};
  ASSERT_OK(rig.environment->SaveStates(std::array<int64_t, 1>{0}, {&leaf.result.state, 1}));
  Random random(1);
  int64_t steps = 0;
  ASSERT_OK(expander.Expand(std::array{&leaf}, random, steps));

  const auto density = [](const Edge& edge) {
    return std::exp(-std::pow((edge.action[0] - 0.3) / 0.5, 2) / 2);
  };
  double total = 0;
  for (const Edge& edge : leaf.edges) total += density(edge);
  ASSERT_EQ(leaf.edges.size(), 16);
  for (const Edge& edge : leaf.edges) EXPECT_NEAR(edge.prior, density(edge) / total, 1e-6);
}

TEST(SearcherTest, AStretchEndsAtATimeLimitWithItsFinalObservation) {
  Rig rig(Make<Clock>, {"ppo.search.stretch_steps=4", "ppo.search.simulations=8"});
  rig.Serve();
  const Chunk chunk = rig.Serve();
  for (const int64_t row : {0, 1, 2}) {
    EXPECT_THAT(RowOf<float>(chunk, "search/obs", row), Each(row + 1));
    EXPECT_THAT(RowOf<uint8_t>(chunk, "search/valid", row), Each(row < 2));
    EXPECT_THAT(RowOf<uint8_t>(chunk, "search/terminated", row), Each(0));
  }
  rig.Serve();
  EXPECT_EQ(rig.Serve().work.search_steps, 0) << "its one row holds a final observation";
}

TEST(SearcherTest, StretchesBeginAtStatesThatThePolicyVisited) {
  Rig rig(MakePendulums, {"ppo.rollout_steps=8", "ppo.search.stretches=2",
                          "ppo.search.stretch_steps=2", "ppo.search.simulations=4"});
  const Chunk chunk = rig.Serve();
  const std::vector<float> starts = RowOf<float>(chunk, "search/obs", 0);
  std::set<int64_t> rows;
  for (int64_t stretch = 0; stretch < 2 * kEnvironments; ++stretch) {
    int matches = 0;
    for (int64_t row = 0; row < 8; ++row) {
      const std::vector<float> seen = RowOf<float>(chunk, kObservation, row);
      if (!std::ranges::equal(std::span(starts).subspan(3 * stretch, 3),
                              std::span(seen).subspan(3 * (stretch % kEnvironments), 3))) {
        continue;
      }
      ++matches;
      rows.insert(row);
    }
    EXPECT_EQ(matches, 1) << stretch;
    // The first step's cost follows from the state, so the simulator stood where the row says.
    const double angle = std::atan2(starts[3 * stretch + 1], starts[3 * stretch]);
    EXPECT_NEAR(RowOf<float>(chunk, "search/reward", 0)[stretch],
                -angle * angle - 0.1 * std::pow(starts[3 * stretch + 2], 2), 0.0041);
  }
  EXPECT_EQ(rows.size(), 8);
}

TEST(SearcherTest, SearchesOnlyInItsWindowAndNeverDisturbsTheEpisodes) {
  const std::vector<std::string> overrides = {"ppo.rollout_steps=90", "ppo.search.start_step=50",
                                              "ppo.search.stretch_steps=2"};
  Rig searching(MakePendulums, overrides);
  Rig idle(MakePendulums, overrides);
  for (const auto& [inside, outside] : {std::pair(51, 0), std::pair(70, 50), std::pair(99, 100)}) {
    const Chunk with = searching.Serve(inside);
    const Chunk without = idle.Serve(outside);
    EXPECT_GT(with.work.search_steps, 0);
    EXPECT_EQ(without.work.search_steps, 0);
    EXPECT_THAT(Values<uint8_t>(without.columns.at("search/valid")), Each(0));
    EXPECT_EQ(with.work.steps, without.work.steps);
    for (const auto& [name, column] : with.columns) {
      EXPECT_TRUE(name.starts_with(kSearchPrefix) || column == without.columns.at(name)) << name;
    }
  }
}

TEST(SearcherTest, AnActorInAHurryLeavesWithoutSearching) {
  Rig rig(MakePendulums, {});
  const std::stop_source hurry;
  hurry.request_stop();
  const Chunk chunk = rig.Serve(1, hurry.get_token());
  EXPECT_EQ(chunk.work.steps, kEnvironments);
  EXPECT_EQ(chunk.work.search_steps, 0);
}

TEST(SearcherTest, RefusesAnEnvironmentThatCannotSave) {
  CountingEnvironment environment(1, 3);
  const absl::Status status = CheckSearchable(environment, 0);
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_ERROR(status, "search needs an environment that can save and restore its state");
  EXPECT_OK(CheckSearchable(*Must(MakePendulums()), 0));
}

}  // namespace
}  // namespace greenroom
