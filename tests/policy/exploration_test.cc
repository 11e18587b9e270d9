#include "policy/acting/exploration.h"

#include <cmath>

#include "tests/support/fakes.h"
#include "tests/support/items.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::Each;

// Explores around a policy whose outputs are `outputs`, whatever it sees.
class Explorer {
 public:
  Explorer(const char* options, const Space& actions, const std::vector<float>& outputs,
           int64_t batch)
      : batch_(batch),
        policy_(MakeExploringPolicy(Must(ExplorationOptions::FromYaml(options)), batch, 1)) {
    PolicyFile file = {.weights = {{"out.value", Column::Of(outputs)}}};
    file.description = {{{Space::Discrete(kObservation, 1)}, {actions}},
                        {{"parameter", {kObservation}, {"out"}, {{"size", outputs.size()}}}},
                        {{actions.discrete() ? "greedy" : "deterministic", {"out"}}}};
    CHECK_OK(policy_->Load(std::make_shared<PolicyFile>(file)));
  }

  Policy& policy() { return *policy_; }

  template <typename T>
  std::vector<T> Act(bool episodes_start = false) {
    const Columns observations = {{kObservation, Column({DType::kInt64, {batch_}})}};
    return Values<T>(Must(policy_->Act(observations, std::vector<uint8_t>(batch_, episodes_start)))
                         ->at(kAction));
  }

 private:
  int64_t batch_;
  std::unique_ptr<Policy> policy_;
};

Space Three() { return Space::Discrete(kAction, 3); }
Space Plane() { return Space::Box(kAction, {-5, 0}, {5, 1}); }

constexpr int64_t kMany = 30'000;
constexpr double kChiSquareLimit = 13.8;  // The 0.999 quantile at 2 degrees of freedom.

double MeanProduct(const std::vector<float>& a, const std::vector<float>& b, size_t shift = 0) {
  return std::inner_product(a.begin() + shift, a.end(), b.begin(), 0.0) /
         static_cast<double>(a.size() - shift);
}

TEST(ExplorationTest, EpsilonFollowsItsSchedule) {
  Explorer explorer("{kind: epsilon, epsilon: {start: 0.6, end: 0, steps: 100}}", Three(),
                    {0, 2, 1}, kMany);
  explorer.policy().SetStanding({50});
  EXPECT_LT(ChiSquare(explorer.Act<int64_t>(), {0.1, 0.8, 0.1}), kChiSquareLimit);
  explorer.policy().SetStanding({100});
  EXPECT_THAT(explorer.Act<int64_t>(), Each(1));
}

// The policy's own action is 0, which no random one is.
TEST(ExplorationTest, ARandomActionIsHeldWithAHeavyTailUpToItsLimit) {
  Explorer explorer("{kind: epsilon, epsilon: {start: 1, end: 0, steps: 1}, longest_hold: 3}",
                    Space::Box(kAction, {-1}, {1}), {0}, kMany);
  const std::vector<float> first = explorer.Act<float>();
  explorer.policy().SetStanding({1});
  std::vector<int64_t> repeats(kMany);
  for (int64_t step = 0; step < 4; ++step) {
    const std::vector<float> actions = explorer.Act<float>();
    for (int64_t i = 0; i < kMany; ++i) {
      ASSERT_EQ(actions[i], repeats[i] == step && actions[i] != 0 ? first[i] : 0);
      repeats[i] += actions[i] != 0 ? 1 : 0;
    }
  }
  ASSERT_EQ(std::ranges::max(repeats), 2);
  EXPECT_LT(ChiSquare(repeats, {1.0 / 2, 1.0 / 6, 1.0 / 3}), kChiSquareLimit);
}

TEST(ExplorationTest, AHeldActionOutlastsAResumeButNotItsEpisode) {
  const char* options = "{kind: epsilon, epsilon: {start: 1, end: 0, steps: 1}, longest_hold: 9}";
  Explorer first(options, Three(), {0, 2, 1}, kMany);
  first.Act<int64_t>();
  Explorer resumed(options, Three(), {0, 2, 1}, kMany);
  ASSERT_OK(resumed.policy().Restore(first.policy().Save()));
  resumed.policy().SetStanding({1});
  EXPECT_LT(ChiSquare(resumed.Act<int64_t>(), {1.0 / 6, 4.0 / 6, 1.0 / 6}), kChiSquareLimit);
  EXPECT_THAT(resumed.Act<int64_t>(true), Each(1));
  EXPECT_THAT(resumed.Act<int64_t>(), Each(1));
}

TEST(ExplorationTest, BoltzmannIsASoftmaxAtItsTemperature) {
  const float gap = 2 * std::log(2.0F);
  Explorer explorer("{kind: boltzmann, temperature: 2}", Three(), {500, 500 + gap, 500 + 2 * gap},
                    kMany);
  EXPECT_LT(ChiSquare(explorer.Act<int64_t>(), {1.0 / 7, 2.0 / 7, 4.0 / 7}), kChiSquareLimit);
}

TEST(ExplorationTest, TheLadderSpansItsRangeOverWhateverIsAlive) {
  EXPECT_DOUBLE_EQ(LadderEpsilon({}, 0, 8), 0.4);
  EXPECT_NEAR(LadderEpsilon({}, 7, 8), 0.000655, 1e-6);
  EXPECT_DOUBLE_EQ(LadderEpsilon({}, 0, 1), 0.4);

  Explorer explorer("{kind: ladder, ladder_top: 0.6, ladder_power: 3}", Three(), {0, 2, 1}, 2);
  for (const auto& [standing, powers] : {std::pair(Standing{0, 0, 1}, std::array{1, 4}),
                                         std::pair(Standing{0, 1, 2}, std::array{2, 4})}) {
    explorer.policy().SetStanding(standing);
    std::array<std::vector<int64_t>, 2> taken;
    for (int step = 0; step < kMany; ++step) {
      const std::vector<int64_t> actions = explorer.Act<int64_t>();
      for (int i = 0; i < 2; ++i) taken[i].push_back(actions[i]);
    }
    for (int i = 0; i < 2; ++i) {
      const double third = std::pow(0.6, powers[i]) / 3;
      EXPECT_LT(ChiSquare(taken[i], {third, 1 - 2 * third, third}), kChiSquareLimit);
    }
  }
}

TEST(ExplorationTest, OuNoiseDecaysAcrossChunksAndResetsWithItsEpisode) {
  Explorer explorer("{kind: ou, damping: 0.15, stddev: 0}", Plane(), {0, 0}, 1);
  Columns state = explorer.policy().Save();
  state["memory"] = Column::Of(std::vector<float>{1, -2});
  ASSERT_OK(explorer.policy().Restore(state));
  EXPECT_THAT(explorer.Act<float>(), testing::ElementsAre(testing::FloatEq(0.85), -1));
  explorer.policy().SetStanding({1});
  EXPECT_FLOAT_EQ(explorer.Act<float>()[0], 0.7225);
  EXPECT_THAT(explorer.Act<float>(true), Each(0));
}

TEST(ExplorationTest, NoiseIsIndependentBetweenEnvironmentsAndDimensions) {
  for (const auto& [options, kept] : {std::pair("{kind: ou, damping: 0.25, stddev: 0.1}", 0.75),
                                      std::pair("{kind: gaussian, stddev: 0.1}", 0.0)}) {
    Explorer explorer(options, Plane(), {0, 0}, kMany);
    const std::vector<float> first = explorer.Act<float>(true);
    // The standard errors are under 6e-5.
    EXPECT_NEAR(MeanProduct(first, first), 0.01, 2e-4);
    EXPECT_NEAR(MeanProduct(first, first, 1), 0, 2e-4);
    EXPECT_NEAR(MeanProduct(first, first, 2), 0, 2e-4);
    EXPECT_NEAR(MeanProduct(first, explorer.Act<float>()), 0.01 * kept, 2e-4);
  }
}

TEST(ExplorationTest, WarmUpWrapsAnyKind) {
  Explorer fixed("{kind: fixed, action: [2], random_steps: 10}", Three(), {0, 2, 1}, kMany);
  EXPECT_LT(ChiSquare(fixed.Act<int64_t>(), std::vector(3, 1.0 / 3)), kChiSquareLimit);
  fixed.policy().SetStanding({10});
  EXPECT_THAT(fixed.Act<int64_t>(), Each(2));

  const std::vector<float> uniform = Explorer("kind: uniform", Plane(), {1, 1}, kMany).Act<float>();
  EXPECT_NEAR(MeanProduct(uniform, uniform), 1.0 / 3, 0.005);
  EXPECT_THAT(Explorer("kind: greedy", Three(), {0, 2, 1}, 9).Act<int64_t>(), Each(1));
}

TEST(ExplorationTest, RefusesAKindThatDoesNotSuitTheActions) {
  EXPECT_ERROR(ExplorationOptions{.kind = "ou"}.Check(Three()), "does not suit");
  EXPECT_ERROR(ExplorationOptions{.kind = "boltzmann"}.Check(Plane()), "does not suit");
  EXPECT_ERROR((ExplorationOptions{.kind = "fixed", .action = {3}}.Check(Three())),
               "one index below 3");
  EXPECT_ERROR((ExplorationOptions{.kind = "fixed", .action = {0}}.Check(Plane())),
               "2 numbers from -1 to 1");
}

}  // namespace
}  // namespace greenroom
