// The fused convolution and layer_norm, against LibTorch's own.
#include "ATen/Parallel.h"
#include "absl/cleanup/cleanup.h"
#include "torch/csrc/autograd/function.h"

#include "learner/network_builder.h"
#include "learner/nn/network.h"
#include "tests/support/fakes.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

struct Case {
  std::string name;
  Shape shape;
  std::vector<std::string> overrides;
  bool floats = false;
};

NetworkPlan PlanOf(const Case& tried) {
  Space space =
      tried.floats ? Space::Box(kObservation, {0}, {255}) : Space::Bytes(kObservation, {});
  space.type.shape = tried.shape;
  const Config config = Must(
      ParseConfig("{env: any, algorithm: ppo, network: {image_features: 9}}", tried.overrides));
  const Plan plan =
      Must(config.algorithm->MakePlan(config, {{space}, {Space::Discrete(kAction, 3)}}));
  return plan.networks.at(plan.policy_network);
}

// The features of some random images, and then the gradient of each weight.
TensorMap ResultsOf(const NetworkPlan& plan, Form form) {
  constexpr int64_t kImages = 13;
  Random random(1);
  const Network network(plan, random, at::kCPU, form);
  for (const auto& [name, weight] : network.parameters().named()) {
    const Tensor noise = RandomTensor(weight.sizes(), random);
    if (name.ends_with(".mean")) weight.copy_(128 + 30 * noise);
    // Small enough for many pixels to reach the clip.
    if (name.ends_with(".variance")) weight.copy_(100 + 20 * noise.abs());
    if (name.ends_with(".bias") || name.ends_with(".gain")) weight.detach().add_(0.1 * noise);
  }
  const ColumnType& type = plan.inputs.at(kObservation);
  const Tensor images = RandomTensor(type.Batched({kImages}).shape, random).sigmoid() * 255;
  const Tensor features = network.Compile({kObservation}, {NetworkBuilder::kFeatures})(
      {type.dtype == DType::kUint8 ? images.to(at::kByte) : images})[0];
  (features * RandomTensor(features.sizes(), random)).sum().backward();
  TensorMap results = network.parameters().Split(network.parameters().gradients());
  std::erase_if(results, [](const auto& named) {
    return named.first.starts_with("actor") || named.first.starts_with("critic") ||
           named.first.starts_with("logits") || named.first.starts_with("value");
  });
  results["features"] = features.detach();
  return results;
}

class ConvolutionTest : public testing::TestWithParam<Case> {};

TEST_P(ConvolutionTest, HasThePlainFormsResultsAndGradientsOnAnyNumberOfThreads) {
  const NetworkPlan plan = PlanOf(GetParam());
  const TensorMap plain = ResultsOf(plan, Form::kPlain);
  const absl::Cleanup restore = [before = at::get_num_threads()] { at::set_num_threads(before); };
  for (const int threads : {1, 3}) {
    at::set_num_threads(threads);
    for (const auto& [name, fused] : ResultsOf(plan, Form::kFused)) {
      const Tensor size = plain.at(name).abs().max();
      ASSERT_GT(size.item<float>(), 0) << name;
      EXPECT_LT(((fused - plain.at(name)).abs().max() / size).item<float>(), 1e-4)
          << name << " on " << threads;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, ConvolutionTest,
    testing::Values(Case{"Nature", {84, 84}, {"frame_stack=4"}},
                    Case{"LayerNorm", {84, 84}, {"frame_stack=2", "network.layer_norm=true"}},
                    Case{"StackedColours", {19, 22, 3}, {"frame_stack=2"}},
                    Case{"OnlyScaled", {19, 22, 3}, {"ppo.normalize_observations=false"}},
                    Case{"Floats", {3, 9, 8}, {}, true},
                    Case{"Pooled", {64, 40, 3}, {"preset=images"}},
                    Case{"Residual", {12, 12, 3}, {"network.encoder=impala"}},
                    Case{"OddSizes",
                         {9, 13, 6},
                         {"network.layer_norm=true",
                          "network.convolutions=[{channels: 5, kernel: 4, stride: 3, padding: 2}, "
                          "{channels: 17, kernel: 1, stride: 2}, {channels: 75, padding: 1}]"}}),
    [](const auto& tried) { return tried.param.name; });

TEST(FusedConvolutionTest, ReadsTheFramesThemselvesAndIsFreedWithItsOutput) {
  Random random(1);
  const Network network(PlanOf({.shape = {9, 9}}), random, at::kCPU, Form::kFused);
  const Tensor frames = at::ones({2, 9, 9}, at::kByte);
  Tensor y = network.Compile({kObservation}, {"image/obs.0"})({frames})[0];
  EXPECT_EQ(y.grad_fn()->name(), "FusedConvolution");
  EXPECT_GT(frames.storage().use_count(), 1);
  y.reset();
  EXPECT_EQ(frames.storage().use_count(), 1);
}

}  // namespace
}  // namespace greenroom
