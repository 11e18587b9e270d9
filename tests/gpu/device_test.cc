// Every device against plain LibTorch on the CPU.
#include "hwy/targets.h"

#include "learner/losses/distribution.h"
#include "learner/losses/ppo_loss.h"
#include "learner/nn/adam.h"
#include "tests/gpu/cases.h"
#include "tests/support/warnings.h"

namespace greenroom {
namespace {

void ExpectToFollowThePlainForm(const RunCase& run, const Overrides& overrides, double tolerance) {
  Warnings warnings;
  Rig plain(run.algorithm, run.With({"learner.fused=false"}));
  const Rig other(run.algorithm, run.With(overrides));
  for (int i = 0; i < 6; ++i) {  // Enough to be past the checks of a GPU's graphs.
    const Columns batch = plain.Act();
    plain.Learn(batch);
    ASSERT_OK(other.trainer->Learn({&batch, 1}, plain.steps));
  }
  EXPECT_EQ(warnings.Take(), "");
  ExpectCloseStates(Must(other.trainer->Save()), Must(plain.trainer->Save()), tolerance);
}

using ParityTest = EachRun;

TEST_P(ParityTest, OnEachInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    ExpectToFollowThePlainForm(GetParam(), {}, 1e-3);
  }
  hwy::SetSupportedTargetsForTest(0);
}

RUN_ON_EACH_CASE(ParityTest);

class GpuParityTest : public EachRun {
  void SetUp() override { NeedGpu(); }
};

TEST_P(GpuParityTest, Captured) { ExpectToFollowThePlainForm(GetParam(), {"device=cuda"}, 1e-3); }

TEST_P(GpuParityTest, Eager) {
  ExpectToFollowThePlainForm(GetParam(), {"device=cuda", "learner.graphs=false"}, 1e-3);
}

RUN_ON_EACH_CASE(GpuParityTest);

class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") NeedGpu();
  }

  // Runs `compute` in both forms, with a source of normal numbers that are the same for each.
  template <typename Compute>
  static void ExpectFormsAgree(Compute compute) {
    const auto run = [&](Form form, at::Device device) -> Tensors {
      Random random(1);
      return compute(form,
                     [&](at::IntArrayRef shape) { return RandomTensor(shape, random).to(device); });
    };
    const Tensors plain = run(Form::kPlain, at::kCPU);
    const Tensors fused = run(Form::kFused, at::Device(GetParam()));
    for (size_t i = 0; i < plain.size(); ++i)
      EXPECT_TRUE(Close(fused[i], plain[i], 1e-4)) << "result " << i;
  }
};

TEST_P(DeviceTest, TrainsCartPole) {
  for (const std::string precision : {"float32", "bf16"}) {
    Warnings warnings;
    Rig rig("ppo", {"device=" + GetParam(), "precision=" + precision, "ppo.rollout_steps=32",
                    "ppo.batch_size=256", "ppo.learning_rate=1e-3"});
    EXPECT_TRUE(rig.Reaches(475, *Must(MakeEnvironment({.name = "cartpole"}, 8)))) << precision;
    EXPECT_EQ(warnings.Take(), "");
  }
}

TEST_P(DeviceTest, Bfloat16IsCloseToFloat32AndKeepsStepsTooSmallForIt) {
  const RunCase run = {"", "impala", {"impala.learning_rate=1e-6", "impala.adam_epsilon=1e-8"}};
  Rig exact("impala", run.With({}));
  Rig rough("impala", run.With({"device=" + GetParam(), "precision=bf16"}));
  const Columns batch = exact.Act();
  const auto weight = [&] { return View(rough.Publish()->weights.at("actor.0.weight")).clone(); };
  const Tensor before = weight();
  exact.Learn(batch);
  rough.Learn(batch);
  const double wanted = Must(exact.trainer->TakeMetrics()).at("grad_norm");
  const double got = Must(rough.trainer->TakeMetrics()).at("grad_norm");
  EXPECT_NEAR(got, wanted, 0.02 * wanted);
  EXPECT_GT(std::abs(got - wanted), 1e-6 * wanted);
  EXPECT_NEAR((weight() - before).abs().median().item<double>(), 1e-6, 2e-7);
}

// TF32 keeps 10 bits of each input, and so would be out by about 1e-3.
TEST_P(DeviceTest, Float32ConvolutionsKeepAllTheirBits) {
  const Rig rig("ppo", {"device=" + GetParam()});
  Random random(1);
  const Tensor images = RandomTensor({64, 64, 16, 16}, random);
  const Tensor filters = RandomTensor({64, 64, 3, 3}, random) / 24;
  const at::Device device(rig.trainer->device());
  EXPECT_TRUE(Close(at::conv2d(images.to(device), filters.to(device)),
                    at::conv2d(images.to(at::kDouble), filters.to(at::kDouble)), 5e-5));
}

TEST_P(DeviceTest, ALossOverManyBlocksOfRows) {
  ExpectFormsAgree([](Form form, const auto& normal) -> Tensors {
    constexpr int64_t kRows = 100'003;
    const Tensor logits = normal({kRows, 7}).requires_grad_();
    const Tensor values = normal({kRows}).requires_grad_();
    const ActionStatistics policy = EvaluateActions(
        "categorical", {logits}, normal({kRows, 7}).argmax(1), {normal({kRows, 7})}, form);
    const Tensor weight = values.new_full({}, 0.3);
    // Ratios are either well inside the clip or well outside it, so that rounding flips none.
    const Tensor log_ratios = normal({kRows}).round().clamp(-1, 1) / 2;
    const PpoResult result =
        PpoLoss({policy.log_prob.detach() - log_ratios, values.detach(), normal({kRows}),
                 normal({kRows}), (normal({kRows}) > -1).to(at::kFloat), policy, values},
                {.clip = weight, .entropy = weight, .kl = weight}, form);
    (kRows * result.loss).backward();
    return {result.loss, result.statistics, logits.grad(), values.grad()};
  });
}

TEST_P(DeviceTest, SquashedSamplesFarOutAndAtTheirLimits) {
  ExpectFormsAgree([](Form form, const auto& normal) -> Tensors {
    const Tensor mean = (6 * normal({300, 5})).requires_grad_();
    const Tensor log_std = (3 * normal({300, 5})).requires_grad_();
    const SquashedSample sample = SampleSquashed(mean, log_std, normal({300, 5}), form);
    ((sample.actions * normal({300, 5})).sum() + (sample.log_probs * normal({300})).sum())
        .backward();
    return {sample.actions, sample.log_probs, mean.grad(), log_std.grad()};
  });
}

TEST_P(DeviceTest, AdamOnAMillionWeightsWithATarget) {
  ExpectFormsAgree([](Form form, const auto& normal) -> Tensors {
    const Tensor target = normal({1 << 20});
    Random unused;
    const Parameters parameters({{"w", {DType::kFloat32, {1 << 20}}}}, {{"w", {}}}, unused,
                                target.device());
    Collective alone;
    Adam adam(parameters, {.epsilon = 1e-3, .max_gradient_norm = 500}, alone);
    Tensors results = {parameters.values(), parameters.gradients(), target};
    for (const double scale : {1.0, 0.1}) {
      parameters.gradients().add_(normal({1 << 20}), scale);
      results.push_back(adam.Step(target.new_full({}, 0.1), form, {target, 0.25}));
    }
    return results;
  });
}

INSTANTIATE_TEST_SUITE_P(, DeviceTest, testing::Values("cpu", "cuda"),
                         [](const auto& name) { return name.param == "cpu" ? "OnCpu" : "OnGpu"; });

TEST(SharedMathTest, ExpAndLogAreAccurateAndKeepNans) {
  for (int i = -8600; i < 8800; i += 7) {
    const float x = static_cast<float>(i) / 100;
    ASSERT_NEAR(kernels::Exp(x) / std::exp(double{x}), 1, 2e-7) << x;
    const float y = std::exp(x);
    ASSERT_NEAR(kernels::Log(y), std::log(double{y}), 2e-7 * (1 + std::abs(x))) << y;
  }
  EXPECT_EQ(kernels::Exp(-1e30F), 0);
  EXPECT_EQ(kernels::Exp(1e30F), INFINITY);
  EXPECT_TRUE(std::isnan(kernels::Exp(NAN)) && std::isnan(kernels::Log(NAN)));
}

}  // namespace
}  // namespace greenroom
