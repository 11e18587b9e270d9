// The learner's side of a user's module. tests/encoder has real ones, beside PyTorch.
#include "ATen/Parallel.h"
#include "absl/cleanup/cleanup.h"

#include "learner/module/program.h"
#include "learner/nn/fused/attention.h"
#include "learner/nn/fused/shared_rows.h"
#include "policy/file/policy_update.h"
#include "tests/learner/algorithms/rig.h"

namespace greenroom {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// `result`, and then the gradient of each of `variables`, which it takes from them.
Tensors WithGradients(const Tensor& result, const Tensors& variables) {
  Random random(2);
  result.backward(RandomTensor(result.sizes(), random));
  Tensors all = {result};
  for (const Tensor& variable : variables)
    all.push_back(std::exchange(variable.mutable_grad(), {}));
  return all;
}

void ExpectClose(const Tensors& actual, const Tensors& expected) {
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(Close(actual[i], expected[i], 1e-4)) << i;
}

TEST(FusedAttentionTest, HasLibTorchsResultsAndGradientsForAnyShapeAndMask) {
  Random random(1);
  for (int i = 0; i < 60; ++i) {
    const auto size = [&] { return static_cast<int64_t>(random.Uniform(1, i % 2 == 0 ? 65 : 10)); };
    const auto [queries, keys, width] = std::array{size(), size(), size()};
    Tensors x = {RandomTensor({2, queries, 3, width}, random).transpose(1, 2),
                 RandomTensor({2, 3, width, keys}, random).transpose(2, 3),
                 RandomTensor({2, 3, keys, width}, random)};
    for (const Tensor& part : x) part.requires_grad_();
    const Tensor noise = RandomTensor({2, 1, queries, keys}, random);
    const auto mask = std::array<std::optional<Tensor>, 5>{noise, noise > 0, noise[0] > 1}[i % 5];
    const bool causal = i % 5 == 3;
    const auto scale = i % 3 == 0 ? std::optional(0.2) : std::nullopt;
    std::vector<c10::IValue> stack = {x[0], x[1], x[2], mask, 0.0, causal, scale, false};
    ASSERT_TRUE(TryFusedAttention(stack));
    const Tensors fused = WithGradients(stack[0].toTensor(), x);
    ExpectClose(fused,
                WithGradients(
                    at::scaled_dot_product_attention(x[0], x[1], x[2], mask, 0, causal, scale), x));
  }
}

TEST(FusedAttentionTest, LeavesLongSequencesAndLearnedBiasesToLibTorch) {
  const auto takes = [](int64_t rows, const std::optional<Tensor>& bias) {
    const Tensor x = at::ones({1, 1, rows, 4});
    std::vector<c10::IValue> stack = {x, x, x, bias, 0.0, false, {}, false};
    return TryFusedAttention(stack);
  };
  EXPECT_TRUE(takes(64, at::zeros({1})));
  EXPECT_FALSE(takes(65, {}));
  EXPECT_FALSE(takes(64, at::zeros({1}).requires_grad_()));
}

TEST(SharedRowsTest, GivesTheWholeBatchsResultAndGradients) {
  const absl::Cleanup restore = [before = at::get_num_threads()] { at::set_num_threads(before); };
  at::set_num_threads(3);
  Random random(1);
  const Tensors inputs = {RandomTensor({11, 4}, random)};
  const Tensors weights = {RandomTensor({4, 5}, random).requires_grad_(),
                           RandomTensor({5}, random)};
  std::atomic<int> calls = 0;
  const WeightedFunction layer = [&](const Tensors& x, const Tensors& own) {
    ++calls;
    EXPECT_EQ(at::get_num_threads(), 1);
    return at::addmm(own[1], x[0], own[0]).tanh();
  };
  const Tensors shared =
      WithGradients(ShareRowsAmongThreads(layer, inputs, weights, 1 << 30), {weights[0]});
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(at::get_num_threads(), 3);
  at::set_num_threads(1);
  ExpectClose(shared, WithGradients(layer(inputs, weights), {weights[0]}));
}

TEST(ModuleProgramTest, RefusesCallsThatAreNotSound) {
  const std::vector<std::tuple<std::string, Json, std::string>> cases = {
      {"/calls/0/op", "aten::linear.later", "Could not find schema"},
      {"/calls/0/arguments/gain", 1, "it has no argument 'gain'"},
      {"/calls/0/arguments", Json::object(), "it needs the argument 'input'"},
      {"/calls/0/arguments/input/value", 6, "reads its value 6 before it is made"},
      {"/calls/5/arguments/dtype", {{"constant", "float8"}}, "there is no constant 'float8'"},
      {"/result", 13, "result is never made"}};
  for (const auto& [place, value, message] : cases) {
    Json attributes = HandmadeModule(4).attributes;
    attributes[Json::json_pointer(place)] = value;
    EXPECT_THAT([&] { ModuleProgram(attributes, Form::kPlain); },
                ThrowsMessage<c10::Error>(HasSubstr(message)));
  }
}

TEST(BatchNormsTest, MoveOnceForABatchByItsValidRows) {
  Rig rig("ppo", {kHandmadeEncoder, "ppo.rollout_steps=40", "ppo.learning_rate=0"});
  Columns batch = rig.Act();
  const Tensor valid = View(batch.at(kValid)) != 0;
  ASSERT_FALSE(valid.all().item<bool>());
  const Tensor observations = View(batch.at(kObservation)).slice(0, 0, 40);
  observations.masked_fill_((~valid).unsqueeze(-1), 1000);
  rig.Learn(batch);

  const Columns weights = Must(rig.trainer->PolicyWeights());
  const Tensor sums = at::linear(observations.index({valid}), View(weights.at("features.layer")));
  EXPECT_TRUE(Close(View(weights.at("features.mean")), 0.25 * sums.mean(0)));
  EXPECT_TRUE(Close(View(weights.at("features.variance")), 0.75 + 0.25 * sums.var(0, false)));
}

TEST(PolicyUpdateTest, HoldsOnlyWhatHasChanged) {
  Rig rig("ppo", {kHandmadeEncoder});
  const PolicyFile base = {.description = rig.plan.policy,
                           .weights = Must(rig.trainer->PolicyWeights())};
  rig.Learn(rig.Act());
  PolicyFile later = base;
  later.weights = Must(rig.trainer->PolicyWeights());
  later.version = {2, 7};
  const std::string bytes = EncodeUpdate(base, later);
  EXPECT_THAT(bytes, HasSubstr("features.gain"));
  for (const char* fixed : {"features.bias", "aten::"})
    EXPECT_THAT(bytes, testing::Not(HasSubstr(fixed)));
  EXPECT_EQ(EncodePolicy(Must(DecodeUpdate(base, bytes))), EncodePolicy(later));

  PolicyFile other = base;
  other.weights.erase("features.gain");
  EXPECT_ERROR(DecodeUpdate(other, bytes), "features.gain");
}

}  // namespace
}  // namespace greenroom
