// Steps that the CPU records and replays.
#include <set>

#include "learner/nn/step_runner.h"
#include "tests/gpu/cases.h"

namespace greenroom {
namespace {

using TapedUpdateTest = EachRun;

TEST_P(TapedUpdateTest, HasTheBitsOfTheEagerOne) {
  Rig rig(GetParam().algorithm, GetParam().With({"learner.graphs=false"}));
  Config config = rig.config;
  config.learner.graphs = true;
  const auto taped = Must(MakeTorchTrainer(config, rig.plan, 1));
  for (int i = 0; i < 12; ++i) {
    const Columns batch = rig.Act();
    const Learned learned = Must(taped->Learn({&batch, 1}, rig.steps));
    EXPECT_EQ(learned.priorities, rig.Learn(batch).priorities);
  }
  EXPECT_TRUE(Must(taped->Save()) == Must(rig.trainer->Save()));
  MetricValues metrics = Must(taped->TakeMetrics());
  // No tape holds a fused convolution, layer norm or attention.
  const std::set<std::string> with_those = {
      "ppo_structured", "ppo_module", "pqn", "pqn_images", "sac_atoms", "bc", "sac_module"};
  if (!with_those.contains(GetParam().name)) {
    EXPECT_GE(metrics["replayed_share"], 0.45);
  }
  metrics.erase("replayed_share");
  EXPECT_EQ(metrics, Must(rig.trainer->TakeMetrics()));
}

RUN_ON_EACH_CASE(TapedUpdateTest);

INSTANTIATE_TEST_SUITE_P(MixedPrecision, TapedUpdateTest,
                         testing::Values(RunCase{"bf16", "ppo", {"precision=bf16"}}),
                         [](const auto& run) { return run.param.name; });

class TapedStepTest : public testing::Test {
 protected:
  TapedStepTest() { steps.StartCapturing({nullptr, &alone, &form, {total}}); }

  // Adds what `term` makes of each number from 1 to 20. Returns how often its code ran.
  int AddUp(const std::function<Tensor(const Tensor&)>& term, int64_t (*size)(int) = nullptr) {
    int runs = 0;
    for (number = 1; number <= 20; ++number) {
      const auto step = [&](const Tensor& x) {
        ++runs;
        return total.add_(term(x).mean()).clone();
      };
      sums.push_back(steps.Run("add", step,
                               at::full({size != nullptr ? size(number) : 1}, number, at::kFloat)));
    }
    for (int i = 1; i <= 20; ++i) EXPECT_EQ(sums[i - 1].item<float>(), i * (i + 1) / 2);
    return runs;
  }

  Collective alone;
  Form form = Form::kFused;
  Tensor total = at::zeros({});
  StepRunner steps{at::kCPU};
  Tensors sums;
  int number = 0;
};

// Three calls come first, and the 4th, 8th and 16th are checked.
TEST_F(TapedStepTest, PlainLibTorchIsReplayedWithItsGradients) {
  const auto slope_of_half_the_square = [](const Tensor& x) {
    const Tensor leaf = x.detach().requires_grad_();
    (at::stack(at::cat({leaf, leaf}).split(1)).square().mean() / 2).backward();
    return leaf.grad();
  };
  EXPECT_EQ(AddUp(slope_of_half_the_square), 6);
}

TEST_F(TapedStepTest, WhatComesFromTheHostIsMadeForEachReplay) {
  const auto made = [&] { return at::full({}, number, at::kFloat); };
  EXPECT_EQ(AddUp([&](const Tensor&) { return steps.FromHost(made); }), 6);
}

TEST_F(TapedStepTest, ANumberFrozenInTheTapeIsCaught) {
  EXPECT_EQ(AddUp([&](const Tensor& x) { return at::full_like(x, number); }), 20);
}

TEST_F(TapedStepTest, AStepThatReadsAValueIsNotReplayed) {
  EXPECT_EQ(AddUp([](const Tensor& x) { return x.item<float>() > 0 ? x : -x; }), 20);
}

TEST_F(TapedStepTest, NorIsOneThatTakesMuchMemory) {
  EXPECT_EQ(AddUp([](const Tensor& x) { return x.repeat({5'000'000})[7]; }), 20);
}

TEST_F(TapedStepTest, NorIsAnyBesideAStateTooLargeToCopyForACheck) {
  steps.StartCapturing({nullptr, &alone, &form, {total, at::zeros({5'000'000})}});
  EXPECT_EQ(AddUp([](const Tensor& x) { return x; }), 20);
}

TEST_F(TapedStepTest, ANewShapeIsRecordedAfresh) {
  EXPECT_EQ(AddUp(std::identity(), [](int call) -> int64_t { return call <= 10 ? 2 : 4; }), 10);
}

}  // namespace
}  // namespace greenroom
