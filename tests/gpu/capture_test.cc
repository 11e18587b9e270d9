// The path that a GPU takes, with a recorder in its place.
#include "ATen/native/ForeachUtils.h"
#include "ATen/record_function.h"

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
  MetricValues metrics = Must(captured->TakeMetrics());
  EXPECT_GE(metrics["replayed_share"], 0.5);
  metrics.erase("replayed_share");
  EXPECT_EQ(metrics, Must(rig.trainer->TakeMetrics()));
}

RUN_ON_EACH_CASE(CaptureTest);

INSTANTIATE_TEST_SUITE_P(
    Images, CaptureTest,
    testing::Values(
        RunCase{"dqn",
                "dqn",
                {"env=catch", "frame_stack=2", "dqn.batch_size=4", "dqn.updates_per_policy=1"}},
        RunCase{
            "ppo_with_no_normaliser", "ppo", {"env=catch", "ppo.rollout_steps=2", "ppo.epochs=1"}},
        RunCase{"bf16",
                "impala",
                {"env=catch", "network.encoder=impala", "precision=bf16", "impala.rollout_steps=2",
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

// Beside the step under test, another always runs, and must keep its graph and its form.
class StepRunnerTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") NeedGpu();
    if (IsSkipped() || HasFailure()) return;
    accelerator = GetParam() == "cuda" ? OpenGpu(0, {}) : std::make_unique<Recorder>();
    total = Number(0);
    steps.emplace(accelerator->device())
        .StartCapturing({accelerator.get(), &alone, &form, {total}});
  }

  Tensor Number(int value) const {
    return at::full({}, value, at::device(accelerator->device()).dtype(at::kFloat));
  }

  // Adds what `term` makes of each number from 1 to 10. Returns how often that was replayed.
  int64_t AddUp(const std::function<Tensor(const Tensor&)>& term) {
    for (number = 1; number <= 10; ++number) {
      steps->Run("add", [&](const Tensor& x) { total.add_(term(x)); }, Number(number));
      const Tensor twice =
          steps->Run("double", [](const Tensor& x) { return 2 * x; }, Number(number));
      EXPECT_EQ(twice.item<float>(), 2 * number);
      EXPECT_EQ(form, Form::kFused);
    }
    EXPECT_EQ(total.item<float>(), 55);
    return std::llround(20 * steps->TakeReplayedShare().value()) - 8;
  }

  Warnings warnings;
  std::unique_ptr<Accelerator> accelerator;
  Collective alone;
  Form form = Form::kFused;
  Tensor total;
  std::optional<StepRunner> steps;
  int number = 0;
};

TEST_P(StepRunnerTest, WhatComesFromTheHostIsMadeForEachReplay) {
  const auto made = [&] { return at::full({}, number, at::kFloat); };
  EXPECT_EQ(AddUp([&](const Tensor&) { return steps->FromHost(made); }), 8);
  EXPECT_EQ(warnings.Take(), "");
}

TEST_P(StepRunnerTest, ANumberFrozenInTheGraphIsCaughtAndCostsNoUpdate) {
  EXPECT_EQ(AddUp([&](const Tensor& x) { return at::full_like(x, number); }), 1);
  EXPECT_THAT(warnings.Take(), HasSubstr("the step 'add' differs from its plain form"));
}

TEST_P(StepRunnerTest, AWrongKernelIsCaughtAndNeverRunsAgain) {
  EXPECT_EQ(
      AddUp([&](const Tensor& x) { return form == Form::kFused && number > 2 ? 1.1 * x : x; }), 0);
  EXPECT_THAT(warnings.Take(), HasSubstr("differs from its plain form"));
}

TEST_P(StepRunnerTest, AStepThatReadsAValueRunsWithoutAGraph) {
  EXPECT_EQ(AddUp([](const Tensor& x) { return at::full_like(x, x.item()); }), 0);
  EXPECT_THAT(warnings.Take(), HasSubstr("the step 'add' cannot be captured"));
}

TEST_P(StepRunnerTest, ArgumentsOfMixedTypesAreCopiedOnLibTorchsFastPath) {
  static std::vector<bool> fast;  // For each list that was copied.
  fast.clear();
  const auto observe = [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
    if (std::string_view(call.name()) == "aten::_foreach_copy_") {
      fast.push_back(at::native::check_fast_path_restrictions(
          {call.inputs()[0].toTensorVector(), call.inputs()[1].toTensorVector()}));
    }
    return nullptr;
  };
  const auto handle =
      at::addThreadLocalCallback(at::RecordFunctionCallback(observe).needsInputs(true));
  for (number = 1; number <= 6; ++number) {
    const Tensor x = Number(number).repeat({4});
    const Tensor sum = steps->Run(
        "sum", [](const Tensors& all) { return all[0].sum() + all[1].sum() + all[2].sum(); },
        Tensors{x, x.to(at::kByte), x.slice(0, 0, 4, 2)});
    EXPECT_EQ(sum.item<float>(), 10 * number);
  }
  at::removeCallback(handle);
  EXPECT_THAT(fast, testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(true)));
}

INSTANTIATE_TEST_SUITE_P(, StepRunnerTest, testing::Values("cpu", "cuda"), [](const auto& name) {
  return name.param == "cpu" ? "Recorded" : "OnGpu";
});

}  // namespace
}  // namespace greenroom
