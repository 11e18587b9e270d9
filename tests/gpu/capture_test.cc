// The path that a GPU takes, with a recorder in its place.
#include "common/core/registry.h"
#include "learner/nn/step_runner.h"
#include "tests/gpu/cases.h"
#include "tests/gpu/recorder.h"
#include "tests/support/warnings.h"

namespace greenroom {
namespace {

using ::testing::HasSubstr;

TEST(CasesTest, CoverEveryAlgorithm) {
  for (const std::string& name : Registry<AlgorithmDefinition>::Names())
    EXPECT_GT(std::ranges::count(RunCases(), name, &RunCase::algorithm), 0) << name;
}

using CaptureTest = EachRun;

TEST_P(CaptureTest, ReplayedAndOverlappedUpdatesEqualEagerOnes) {
  Warnings warnings;
  Recorder recorder;
  // The check must raise no false alarm, even where Adam magnifies rounding most.
  Rig rig(GetParam().algorithm,
          GetParam().With({"learner.graphs=false", GetParam().algorithm + ".adam_epsilon=1e-8"}));
  rig.trainer = Must(MakeTorchTrainer(rig.config, rig.plan, 1, nullptr, &recorder));
  Config config = rig.config;
  config.learner.graphs = true;
  const auto captured = Must(MakeTorchTrainer(config, rig.plan, 1, nullptr, &recorder));

  constexpr int kBatches = 8;
  std::optional<Collected> last;
  const auto expect_last = [&] {
    const Collected outcome = Must(captured->Collect());
    EXPECT_TRUE(last && outcome.sound && outcome.weights == last->weights &&
                outcome.learned.priorities == last->learned.priorities &&
                outcome.learned.updates == last->learned.updates);
  };
  for (int i = 0; i < kBatches; ++i) {
    const Columns batch = rig.Act();
    ASSERT_OK(captured->Begin({&batch, 1}, rig.steps));
    if (last) expect_last();
    last = {rig.Learn(batch), true, Must(rig.trainer->PolicyWeights())};
  }
  expect_last();
  EXPECT_EQ(warnings.Take(), "");
  EXPECT_GE(recorder.replays, 2 * (kBatches - 2));
  EXPECT_TRUE(Must(captured->Save()) == Must(rig.trainer->Save()));
  EXPECT_EQ(Must(captured->TakeMetrics()), Must(rig.trainer->TakeMetrics()));
}

RUN_ON_EACH_CASE(CaptureTest);

// Their actors need oneDNN, so tools/gpu-check leaves them out.
INSTANTIATE_TEST_SUITE_P(Images, CaptureTest,
                         testing::Values(RunCase{"dqn",
                                                 "dqn",
                                                 {"env=catch", "frame_stack=2", "dqn.batch_size=4",
                                                  "dqn.updates_per_policy=1"}},
                                         RunCase{"bf16",
                                                 "impala",
                                                 {"env=catch", "network.encoder=impala",
                                                  "precision=bf16", "impala.rollout_steps=2",
                                                  "envs_per_actor=2"}}),
                         [](const auto& run) { return run.param.name; });

TEST(PipelineTest, ANanComesBackAsUnsound) {
  Recorder recorder;
  Rig rig("impala", {});
  rig.trainer = Must(MakeTorchTrainer(rig.config, rig.plan, 1, nullptr, &recorder));
  Columns batch = rig.Act();
  batch.at(kReward).As<float>()[0] = NAN;
  ASSERT_OK(rig.trainer->Begin({&batch, 1}, 0));
  EXPECT_FALSE(Must(rig.trainer->Collect()).sound);
}

TEST(PipelineTest, RunningOutOfMemorySaysWhatToLower) {
  struct Full final : Recorder {
    TensorMap Upload(std::span<const Columns> /*parts*/) override {
      C10_THROW_ERROR(OutOfMemoryError, "full");
    }
  } full;
  Rig rig("ppo", {"ppo.batch_size=123"});
  const Columns batch = rig.Act();
  EXPECT_ERROR(
      Must(MakeTorchTrainer(rig.config, rig.plan, 1, nullptr, &full))->Begin({&batch, 1}, 0),
      "out of memory, with ppo.batch_size at 123. Lower that, or ppo.rollout_steps");
}

class StepRunnerTest : public testing::Test {
 protected:
  StepRunnerTest() { steps.StartCapturing({&recorder, &alone, &form, {total}}); }

  // Adds what `term` makes of each number from 1 to 10.
  void AddUp(const std::function<Tensor(const Tensor&)>& term) {
    for (number = 1; number <= 10; ++number) {
      steps.Run(
          "add", [&](const Tensor& x) { total.add_(term(x)); }, at::full({}, number, at::kFloat));
    }
    EXPECT_EQ(total.item<float>(), 55);
  }

  Warnings warnings;
  Recorder recorder;
  Collective alone;
  Form form = Form::kFused;
  Tensor total = at::zeros({});
  StepRunner steps{at::kCPU};
  int number = 0;
};

TEST_F(StepRunnerTest, WhatComesFromTheHostIsMadeForEachReplay) {
  AddUp([&](const Tensor&) {
    return steps.FromHost([&] { return at::full({}, number, at::kFloat); });
  });
  EXPECT_EQ(recorder.replays, 8);
  EXPECT_EQ(form, Form::kFused);
}

TEST_F(StepRunnerTest, ANumberFrozenInTheGraphIsCaughtAndCostsNoUpdate) {
  AddUp([&](const Tensor& x) { return at::full_like(x, number); });
  EXPECT_THAT(warnings.Take(), HasSubstr("the step 'add' differs from its plain form"));
  EXPECT_EQ(form, Form::kPlain);
}

TEST_F(StepRunnerTest, AWrongKernelIsCaught) {
  AddUp([&](const Tensor& x) { return form == Form::kFused && number > 2 ? 1.1 * x : x; });
  EXPECT_THAT(warnings.Take(), HasSubstr("differs from its plain form"));
}

TEST_F(StepRunnerTest, AStepThatReadsAValueRunsWithoutAGraph) {
  AddUp([](const Tensor& x) { return at::full_like(x, x.item()); });
  EXPECT_THAT(warnings.Take(), HasSubstr("the step 'add' cannot be captured"));
  EXPECT_EQ(recorder.replays, 0);
}

}  // namespace
}  // namespace greenroom
