#include "learner/store/units.h"

#include <cmath>

#include "learner/store/warm_start.h"
#include "tests/learner/algorithms/rig.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

// Each step shows one of two cues, as a byte in a box that runs to 255. It pays `wage` for the
// action that matches the cue, which for a box is its sign.
struct Quiz final : Environment {
  Quiz(bool continuous, float pay, const Shape& shape = {1}) : wage(pay) {
    spaces = {{Space::Bytes(kObservation, shape)},
              {continuous ? Space::Box(kAction, {-1}, {1}) : Space::Discrete(kAction, 2)}};
  }
  const EnvSpec& spec() const override { return spaces; }
  int64_t size() const override { return std::ssize(asked); }
  void Seed(int64_t /*index*/, uint64_t seed) override { random = Random(seed); }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    const std::span<uint8_t> shown = result.observations.at(kObservation).As<uint8_t>();
    const int64_t width = std::ssize(shown) / size();
    for (int64_t i = 0; i < size(); ++i) {
      const bool steps = moves[i] == Move::kStep;
      result.rewards[i] = steps && Answer(actions.at(kAction), i) == cues[i] ? wage : 0;
      if (moves[i] != Move::kIdle) {
        asked[i] = steps ? asked[i] + 1 : 0;
        cues[i] = random.Below(2) == 1;
      }
      result.terminated[i] = steps && asked[i] == 2;
      std::ranges::fill(shown.subspan(i * width, width), cues[i] ? brightness : 0);
    }
    return absl::OkStatus();
  }

  static bool Answer(const Column& actions, int64_t index) {
    return actions.dtype() == DType::kInt64 ? actions.As<int64_t>()[index] == 1
                                            : actions.As<float>()[index] > 0;
  }

  float wage;
  uint8_t brightness = 1;
  EnvSpec spaces;
  Random random{0};
  std::array<int, 8> asked = {};
  std::array<bool, 8> cues = {};
};

bool IsContinuous(const std::string& algorithm) {
  return algorithm == "d4pg" || algorithm == "sac" || algorithm == "td3";
}

float Number(Rig& rig, const std::string& name) {
  return Must(rig.trainer->Save()).at(name).As<float>().front();
}

Quiz& QuizOf(Rig& rig) { return dynamic_cast<Quiz&>(*rig.environment); }

class WagesTest : public testing::TestWithParam<std::tuple<std::string, float>> {};

TEST_P(WagesTest, IsLearnedAndReportedRaw) {
  const auto& [variant, wage] = GetParam();
  const std::string algorithm = variant == "c51" ? "dqn" : variant;
  Overrides overrides = {"network.hidden=[32, 32]"};
  if (variant == "c51") overrides.emplace_back("dqn.atoms=21");
  Rig rig(algorithm, overrides, std::make_unique<Quiz>(IsContinuous(algorithm), wage));
  Quiz judge(IsContinuous(algorithm), wage);
  EXPECT_TRUE(rig.Reaches(1.99 * wage, judge));
  // A lucky start does not last.
  for (int i = 0; i < 60; ++i) rig.Learn(rig.Act());
  for (const Episode& episode : Must(Evaluate(rig.Publish(), judge, {.episodes = 20})))
    EXPECT_FLOAT_EQ(episode.total_reward, 2 * wage);
}

INSTANTIATE_TEST_SUITE_P(All, WagesTest,
                         testing::Combine(testing::Values("a3c", "c51", "d4pg", "dqn", "impala",
                                                          "ppo", "pqn", "r2d2", "sac", "td3"),
                                          testing::Values(1e-12F, 1e8F)),
                         [](const auto& tried) {
                           return std::get<0>(tried.param) +
                                  (std::get<1>(tried.param) < 1 ? "Tiny" : "Huge");
                         });

TEST(RewardUnitTest, IsOneForUsualRewardsAndOtherwiseBringsThemToAboutOne) {
  for (const auto& [wage, unit] : std::map<float, float>{
           {0, 0}, {0.01, 1.0 / 64}, {0.6, 1}, {1, 1}, {-16, 1}, {17, 32}, {-1e4, 16384}}) {
    Rig rig("dqn", {}, std::make_unique<Quiz>(false, wage));
    rig.Learn(rig.Act());
    EXPECT_EQ(Number(rig, "update/units/rewards"), unit) << wage;
    EXPECT_EQ(Number(rig, "networks/critic/raw_q.scale"), wage == 0 ? 1 : unit) << wage;
  }
  Rig growing("dqn", {}, std::make_unique<Quiz>(false, 1));
  growing.Learn(growing.Act());
  growing.EmptyReplay();
  QuizOf(growing).wage = 60;
  growing.Learn(growing.Act());
  EXPECT_EQ(Number(growing, "update/units/rewards"), 4);

  Rig raw("dqn", {"dqn.scale_rewards=false"}, std::make_unique<Quiz>(false, 1e4));
  raw.Learn(raw.Act());
  EXPECT_EQ(Number(raw, "update/units/rewards"), 0);
}

TEST(RewardUnitTest, ValuesAreRawAndStayAsTheyWereWhenItGrows) {
  for (const char* variant : {"dqn.dueling=true", "dqn.dueling=false"}) {
    Rig rig("dqn",
            {variant, "dqn.gamma=0", "dqn.learning_rate={start: 0.002, end: 0, steps: 8000}"},
            std::make_unique<Quiz>(false, 1e-4));
    const auto values = [&] {
      LocalPolicy policy(1, LocalPolicy::Mode::kLikeliest);
      CHECK_OK(policy.Load(rig.Publish()));
      const Column cue({DType::kUint8, {1, 1}});
      return Values<float>(Must(policy.Act({{kObservation, cue}}, {}))->at(kRawQ));
    };
    while (rig.steps < 8000) rig.Learn(rig.Act());
    const std::vector<float> before = values();
    EXPECT_THAT(before, testing::Pointwise(testing::FloatNear(2e-6), {1e-4, 0.0})) << variant;

    QuizOf(rig).wage = 1;
    for (int i = 0; i < 3; ++i) rig.Learn(rig.Act());  // At a rate of 0.
    EXPECT_EQ(Number(rig, "update/units/rewards"), 1);
    EXPECT_THAT(values(), testing::Pointwise(testing::FloatEq(), before)) << variant;
  }
}

TEST(BoxUnitTest, FollowsTheLargestNumberSeenAndNeverFalls) {
  for (const std::string algorithm : {"ppo", "impala", "dqn", "sac"}) {
    for (const auto& [shape, weight] :
         std::map<Shape, std::string>{{{3}, "features.scale"}, {{7, 7, 3}, "image/obs.scale"}}) {
      Rig rig(algorithm,
              {algorithm + ".rollout_steps=8", algorithm + ".normalize_observations=false",
               "replay.capacity=2000"},
              std::make_unique<Quiz>(IsContinuous(algorithm), 1, shape));
      for (const auto& [brightness, gain] :
           std::vector<std::pair<uint8_t, float>>{{0, 1}, {10, 16}, {2, 16}, {128, 1}}) {
        QuizOf(rig).brightness = brightness;
        rig.Learn(rig.Act());
        EXPECT_FLOAT_EQ(rig.Publish()->weights.at(weight).As<float>().front(), gain / 255)
            << algorithm << " " << weight << " " << int{brightness};
      }
    }
  }
}

TEST(UnitsTest, AWarmStartKeepsThoseOfItsSource) {
  Rig source("dqn", {}, std::make_unique<Quiz>(false, 1e4));
  QuizOf(source).brightness = 10;
  source.Learn(source.Act());
  for (const Columns& state : {Must(source.trainer->Save()), Columns()}) {
    Rig rig("dqn", {}, std::make_unique<Quiz>(false, 1));
    EXPECT_THAT(
        Must(WarmStart({.policy = *source.Publish(), .trainer = state}, rig.plan, *rig.trainer)),
        testing::IsEmpty());
    rig.Learn(rig.Act());
    EXPECT_FLOAT_EQ(Number(rig, "networks/critic/features.scale"), 16.0 / 255);
    EXPECT_EQ(Number(rig, "update/units/rewards"), 16384);
  }
}

}  // namespace
}  // namespace greenroom
