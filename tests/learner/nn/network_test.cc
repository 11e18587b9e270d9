#include "learner/nn/network.h"

#include <set>

#include "torch/csrc/autograd/function.h"
#include "torch/optim/adam.h"

#include "common/data/kernels.h"
#include "learner/losses/distribution.h"
#include "learner/network_builder.h"
#include "learner/nn/adam.h"
#include "learner/nn/fused/partner.h"
#include "learner/nn/running_moments.h"
#include "policy/acting/local_policy.h"
#include "policy/ops/op.h"
#include "tests/support/fakes.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

class NetworkTest : public BothForms {};

std::vector<EnvSpec> AllKindsOfSpaces() {
  Space dials = Space::MultiDiscrete("obs/dials", {2, 3});
  dials.starts = {-1, 0};
  const std::vector<Space> mixed = {
      Space::Bytes("obs/left", {7, 6, 3}),  dials,
      Space::Box("obs/a", {-1}, {1}),       Space::Discrete("obs/mode", 5, -2),
      Space::Bytes("obs/right", {2, 5, 9}), Space::Box("obs/b", {0, 0}, {1, 1})};
  return {
      {{Space::Box(kObservation, {-1, -1, -1}, {1, 1, 1})}, {Space::Box(kAction, {-2, 0}, {2, 1})}},
      {{Space::Discrete(kObservation, 5, -2)}, {Space::Discrete(kAction, 4, 1)}},
      {{Space::Bytes(kObservation, {2, 3, 3})}, {Space::Discrete(kAction, 2)}},
      {{Space::Box(kObservation, {-1}, {1}), Space::Bytes(kMask, {3}, 1)},
       {Space::Discrete(kAction, 3)}},
      {mixed, {Space::MultiDiscrete(kAction, {3, 3, 2, 4})}},
      {mixed, {Space::Box(kAction, {-2}, {2})}}};
}

Tensor Observations(const ColumnType& type, int64_t batch, Random& random) {
  const Tensor noise = RandomTensor(type.Batched({batch}).shape, random);
  if (type.dtype == DType::kInt64) return noise.round().clamp(-2, 2).to(at::kLong);
  return type.dtype == DType::kUint8 ? (noise.sigmoid() * 255).to(at::kByte) : 5 * noise;
}

// What the learner makes of the action that a head chose.
void ExpectHeadAgrees(const Head& head, const Space& space, const Tensors& parameters,
                      const Columns& acted, Form form) {
  const Tensor actions = View(acted.at(kAction));
  if (head.distribution == "greedy") {
    EXPECT_TRUE(Close(parameters[0].gather(1, actions.unsqueeze(1)), parameters[0].amax(1, true)));
  } else if (head.distribution == "deterministic") {
    EXPECT_TRUE(Close(actions, parameters[0]));
  } else if (head.distribution == "multi_categorical") {
    EXPECT_TRUE(
        Close(View(acted.at(kLogProb)),
              EvaluateMultiCategorical(parameters[0], space.counts, actions, {}, form).log_prob));
  } else if (head.distribution == "squashed_gaussian") {
    Tensors noise;
    for (int64_t row = 0; row < actions.size(0); ++row) {
      Random random(row);
      noise.push_back(RandomTensor({actions.size(1)}, random));
    }
    EXPECT_TRUE(
        Close(actions, SampleSquashed(parameters[0], parameters[1], at::stack(noise)).actions));
  } else {
    EXPECT_TRUE(Close(View(acted.at(kLogProb)),
                      EvaluateActions(head.distribution, parameters, actions, {}, form).log_prob));
  }
}

// Runs `description` on both sides, with the network's weights shaken up, and compares every value.
void ExpectTwinsAgree(const PolicyDescription& description, const NetworkPlan& plan, Form form) {
  constexpr int64_t kBatch = 37;
  Random random(1);
  const Network network(plan, random, at::kCPU, form);
  const at::NoGradGuard no_gradients;
  auto file = std::make_shared<PolicyFile>(PolicyFile{.description = description});
  for (const auto& [name, weight] : network.parameters().named()) {
    const Tensor shake = (weight.size(0) > 50 || weight.dim() > 2 ? 0.01 : 0.1) *
                         RandomTensor(weight.sizes(), random);
    file->weights[name] = ToColumn(weight.add_(name.ends_with(".scale") ? weight * shake : shake));
  }
  LocalPolicy policy(kBatch, LocalPolicy::Mode::kSample);

  ASSERT_OK(policy.Load(file));
  std::vector<std::string> names;
  Tensors inputs;
  Columns columns;
  for (const auto& [name, type] : description.Inputs()) names.push_back(name);
  const Columns* outputs = nullptr;
  for (int64_t frame = 0; frame <= description.frame_stack; ++frame) {
    for (const Space& space : description.spec.observations) {
      const Tensor drawn = Observations(space.type, kBatch, random);
      columns[space.name] = ToColumn(space.name == kMask ? (drawn > 127).to(at::kByte) : drawn);
    }
    for (int64_t i = 0; i < kBatch; ++i) policy.Seed(i, i);
    outputs = Must(policy.Act(columns, {}));
  }
  const Columns& acted = *outputs;
  for (const std::string& name : names) inputs.push_back(View(acted.at(name)));
  for (const Node& node : description.graph) {
    const Tensors results = network.Compile(names, node.outputs)(inputs);
    for (size_t i = 0; i < results.size(); ++i)
      EXPECT_TRUE(Close(View(acted.at(node.outputs[i])), results[i], 3e-5)) << node.op;
  }
  for (const Head& head : description.heads)
    ExpectHeadAgrees(head, description.spec.actions.front(),
                     network.Compile(names, head.parameters)(inputs), acted, form);
}

TEST_P(NetworkTest, EveryOpAndHeadMatchesItsTwin) {
  std::set<std::string> ops;
  std::set<std::string> heads;
  for (const std::string& algorithm : Registry<AlgorithmDefinition>::Names()) {
    std::vector<std::string> overrides = Choosing(algorithm);
    if (algorithm == "dqn") overrides.insert(overrides.end(), {"dqn.atoms=5", "dqn.dueling=true"});
    Config config = Must(ParseConfig("{env: any, network: {hidden: [19, 8]}}", overrides));
    for (const EnvSpec& spec : AllKindsOfSpaces()) {
      config.network.images.encoder = spec.observations.size() > 2 ? "impala" : "auto";
      const absl::StatusOr<Plan> plan = config.algorithm->MakePlan(config, spec);
      if (!plan.ok()) continue;
      ExpectTwinsAgree(plan->policy, plan->networks.at(plan->policy_network), GetParam());
      heads.insert(plan->policy.heads.front().distribution);
      for (const auto& [name, network] : plan->networks) {
        PolicyDescription headless = {.graph = network.graph};
        for (const auto& [input, type] : network.inputs)
          headless.spec.observations.push_back({.name = input, .type = type});
        const bool is_policy = network.inputs == plan->policy.Inputs();
        if (!is_policy) ExpectTwinsAgree(headless, network, GetParam());
        for (const Node& node : is_policy ? plan->policy.graph : network.graph) ops.insert(node.op);
      }
    }
  }
  // Only the export of one agent has it.
  NetworkBuilder builder({{kObservation, FloatVector(2)}});
  builder.Add({"constant", {kObservation}, {"fixed"}, {{"value", 3}, {"shape", Shape{2}}}});
  ExpectTwinsAgree(
      {.spec = {{Space::Box(kObservation, {0, 0}, {1, 1})}}, .graph = builder.plan().graph},
      builder.plan(), GetParam());
  ops.insert("constant");
  ops.insert("module");  // It takes PyTorch to make one, so tests/encoder compares its twins.
  EXPECT_THAT(ops, testing::ElementsAreArray(Registry<OpDefinition>::Names()));
  EXPECT_THAT(heads, testing::ElementsAreArray(Registry<HeadDefinition>::Names()));
}

Plan PlanFor(const Space& observation, const std::vector<std::string>& overrides) {
  const Config config = Must(ParseConfig("{env: any, algorithm: ppo}", overrides));
  return Must(config.algorithm->MakePlan(config, {{observation}, {Space::Discrete(kAction, 3)}}));
}

TEST(ImageNetworkTest, EveryLayoutAndStackMatchesItsTwin) {
  Space floats = Space::Box(kObservation, {0}, {10});
  floats.type.shape = {3, 9, 8};
  const std::vector<std::pair<Space, std::vector<std::string>>> cases = {
      {Space::Bytes(kObservation, {84, 84}), {"frame_stack=4"}},
      {Space::Bytes(kObservation, {19, 22, 3}), {"frame_stack=2"}},
      {Space::Bytes(kObservation, {2, 8, 7, 1}), {}},
      {floats, {}},
      {Space::Discrete(kObservation, 5, -2), {"frame_stack=3", "network.lstm=7"}},
      {Space::Bytes(kObservation, {5, 13, 6}),
       {"network.channels=last",
        "network.convolutions=[{channels: 5, kernel: 4, stride: 3, padding: 2, blocks: 1}, "
        "{channels: 17, kernel: 1, pool: true}]"}}};
  for (const auto& [space, overrides] : cases) {
    SCOPED_TRACE(space.ToString());
    const Plan plan = PlanFor(space, overrides);
    ExpectTwinsAgree(plan.policy, plan.networks.at(plan.policy_network), Form::kFused);
  }
}

TEST(ImageNetworkTest, ThePresetsHaveTheirPapersSizes) {
  const auto weights = [](const Shape& shape, const std::string& encoder) {
    const Plan plan = PlanFor(Space::Bytes(kObservation, shape), {"network.encoder=" + encoder});
    const Graph graph = Slice(plan.policy.graph, {}, {NetworkBuilder::kFeatures});
    Schema learned = Must(InferTypes(graph, plan.policy.Inputs())).weights;
    std::erase_if(learned, [](const auto& weight) {
      return weight.first.ends_with(".scale") || weight.first.starts_with("image/obs.normalized");
    });
    return ByteCount(learned) / sizeof(float);
  };
  EXPECT_EQ(weights({4, 84, 84}, "auto"), 8224 + 32832 + 36928 + 3137 * 512);
  EXPECT_EQ(weights({84, 84, 4}, "auto"), weights({4, 84, 84}, "nature"));
  EXPECT_EQ(weights({4, 84, 84}, "impala"), 592 + 4 * 2320 + 4640 + 9 * 9248 + 3873 * 256);
  EXPECT_EQ(weights({4, 84, 84}, "flatten"), 0);
}

TEST_P(NetworkTest, AMultiCategoricalIsTheSumOfItsElements) {
  Random random(1);
  const std::vector<int64_t> counts = {3, 3, 2};
  const Tensor logits = RandomTensor({5, 8}, random).requires_grad_();
  const Tensor old = RandomTensor({5, 8}, random);
  const Tensor actions = (RandomTensor({5, 3}, random) > 0).to(at::kLong);
  ActionStatistics sum;
  for (int64_t i = 0; i < 3; ++i) {
    Accumulate(
        EvaluateActions("categorical", {logits.narrow(1, 3 * i, counts[i])}, actions.select(1, i),
                        {old.narrow(1, 3 * i, counts[i])}, Form::kPlain),
        sum);
  }
  const auto values_and_gradient = [&](const ActionStatistics& result) {
    logits.mutable_grad() = Tensor();
    (result.log_prob + 2 * result.entropy + 3 * result.kl).sum().backward();
    return at::cat({result.log_prob, result.entropy, result.kl, logits.grad().flatten()});
  };
  const Tensor expected = values_and_gradient(sum);
  EXPECT_TRUE(Close(
      values_and_gradient(EvaluateMultiCategorical(logits, counts, actions, {old}, GetParam())),
      expected));
}

// A trunk with two heads.
NetworkPlan Forked(const std::string& activation) {
  NetworkBuilder builder({{"x", FloatVector(5)}});
  const std::string trunk = builder.Hidden("trunk", "x", {33, 16}, activation);
  builder.Dense("a", builder.Hidden("branch", trunk, {7}, activation), 3, "none", 1);
  builder.Dense("b", trunk, 1, "tanh", 1);
  return builder.plan();
}

TEST(FusedMlpTest, HasThePlainFormsGradientsAndAccumulatesThem) {
  for (const char* activation : {"tanh", "relu"}) {
    for (const int64_t rows : {1, 64, 401}) {
      const auto gradients = [&](Form form) {
        Random random(1);
        const Network network(Forked(activation), random, at::kCPU, form);
        const Tensor x = RandomTensor({5, rows}, random).requires_grad_();
        for (int pass = 0; pass < 2; ++pass) {
          const Tensors y = network.Compile({"x"}, {"a", "b"})({x.t()});
          ((y[0] * RandomTensor({rows, 3}, random)).mean() + y[1].mean()).backward();
        }
        return at::cat({network.parameters().gradients(), x.grad().flatten()});
      };
      EXPECT_TRUE(Close(gradients(Form::kFused), gradients(Form::kPlain)))
          << activation << " " << rows;
    }
  }
}

// Two towers on one input, as a policy and its value are. A node that is no layer lies between.
NetworkPlan Towers() {
  NetworkBuilder builder({{"x", FloatVector(5)}});
  const std::string left = builder.Hidden("left", "x", {64, 48}, "tanh");
  builder.Dense("a", left, 3, "none", 1);
  builder.Parameter("p", left, 3, 0.5);
  builder.Dense("b", builder.Hidden("right", "x", {40, 64}, "relu"), 1, "none", 1);
  return builder.plan();
}

Tensor ResultsOfTowers(Form form, int64_t rows) {
  Random random(1);
  const Network network(Towers(), random, at::kCPU, form);
  const Tensor x = RandomTensor({rows, 5}, random).requires_grad_();
  const Tensors y = network.Compile({"x"}, {"a", "p", "b"})({x});
  EXPECT_EQ(y[0].grad_fn() == y[2].grad_fn(), form == Form::kFused);
  ((y[0] * y[1] * RandomTensor({rows, 3}, random)).mean() + y[2].mean()).backward();
  const Function lone = network.Compile({"x"}, {"b"});
  lone({x})[0].square().mean().backward();
  const at::NoGradGuard no_gradients;
  return at::cat({network.parameters().gradients(), x.grad().flatten(), y[0].flatten(),
                  y[2].flatten(), lone({x})[0].flatten()});
}

TEST(FusedMlpTest, RunsTowersSideBySideWithTheSameBitsAsInTurn) {
  kernels::FlushDenormals();
  for (const int64_t rows : {1, 101, 700}) {
    SetHasPartner(false);
    const Tensor alone = ResultsOfTowers(Form::kFused, rows);
    EXPECT_TRUE(Close(alone, ResultsOfTowers(Form::kPlain, rows))) << rows;
    SetHasPartner(true);
    for (int i = 0; i < 20; ++i)
      EXPECT_TRUE(at::equal(ResultsOfTowers(Form::kFused, rows), alone)) << rows;
  }
  SetHasPartner(false);
}

TEST(PartnerTest, TakesTheSecondJobWhileTheFirstLastsAndEachRunsOnce) {
  SetHasPartner(true);
  std::atomic<bool> taken = false;
  RunSideBySide([&] { taken.wait(false); },
                [&] {
                  taken = true;
                  taken.notify_one();
                });
  int first = 0;
  int second = 0;
  for (int i = 1; i <= 20'000; ++i) {
    RunSideBySide([&] { ++first; }, [&] { ++second; });
    ASSERT_EQ(first + second, 2 * i);
  }
  SetHasPartner(false);
}

TEST(FusedMlpTest, IsOneNodeAndIsFreedWithItsOutput) {
  Random random(1);
  const Network network(Forked("tanh"), random, at::kCPU, Form::kFused);
  const Tensor x = at::ones({2, 5});
  Tensor y = network.Compile({"x"}, {"a"})({x})[0];
  EXPECT_EQ(y.grad_fn()->name(), "FusedMlp");
  EXPECT_FALSE(y.grad_fn()->next_edge(0).is_valid());
  EXPECT_GT(x.use_count(), 1) << "the node holds its input";
  y.reset();
  EXPECT_EQ(x.use_count(), 1);
}

TEST_P(NetworkTest, FrozenWeightsPassGradientsOnAndKeepNone) {
  Random random(1);
  const Network network(Forked("tanh"), random, at::kCPU, GetParam());
  const Tensor x = RandomTensor({4, 5}, random).requires_grad_();
  network.Compile({"x"}, {"a"}, Network::Weights::kFrozen)({x})[0].sum().backward();
  EXPECT_EQ(network.parameters().gradients().count_nonzero().item<int64_t>(), 0);
  const Tensor through_frozen = x.grad().clone();
  network.Compile({"x"}, {"a"})({x})[0].sum().backward();
  EXPECT_TRUE(Close(x.grad(), 2 * through_frozen));
}

TEST_P(NetworkTest, WeightsStartOrthogonal) {
  Random random(1);
  const Network network(Forked("tanh"), random, at::kCPU, GetParam());
  const Tensor wide = network.parameters().named().at("trunk.0.weight");
  EXPECT_TRUE(Close(wide.mm(wide.t()), 2 * at::eye(5)));
}

TEST(LargeNetworkTest, WeightsStartOrthogonalAndDenseThoughTooLargeForQr) {
  for (const auto& [inputs, units] : {std::pair(1100, 1100), std::pair(500, 5000)}) {
    NetworkBuilder builder(Schema{{"x", {DType::kFloat32, {inputs}}}});
    builder.Dense("y", "x", units, "none", 2);
    Random random(1);
    const Network network(builder.plan(), random, at::kCPU, Form::kPlain);
    const Tensor wide = network.parameters().named().at("y.weight").detach();
    EXPECT_LT((wide.mm(wide.t()) - 4 * at::eye(inputs)).abs().max().item<float>(), 1e-4);
    // A normal distribution's fourth moment is 3 times its variance squared.
    EXPECT_NEAR((wide.pow(4).mean() / wide.square().mean().square()).item<float>(), 3, 0.5);
  }
}

// Stands for a second learner whose tensors are all `factor` times ours.
struct ScaledPeer final : Collective {
  explicit ScaledPeer(double times) : factor(times) {}
  int64_t size() const override { return 2; }
  void AllReduce(const Tensor& tensor) override { tensor.mul_(1 + factor); }
  double factor;
};

TEST_P(NetworkTest, AdamMatchesLibTorchsOnTheLearnersMeanGradient) {
  Random random(1);
  const Network network(Forked("tanh"), random, at::kCPU, GetParam());
  const Parameters& parameters = network.parameters();
  ScaledPeer peer(3);
  Adam adam(parameters, {.epsilon = 1e-3, .max_gradient_norm = 50}, peer, GetParam());
  const Tensor twin = parameters.values().clone().requires_grad_();
  torch::optim::Adam stock({twin}, torch::optim::AdamOptions(0.01).eps(1e-3));
  for (int step = 0; step < 20; ++step) {
    parameters.gradients().add_(RandomTensor(twin.sizes(), random), step % 2 == 0 ? 0.01 : 10);
    const Tensor mean = 2 * parameters.gradients();
    twin.mutable_grad() = mean * (50 / mean.norm()).clamp_max(1);
    stock.step();
    ASSERT_TRUE(Close(adam.Step(at::full({}, 0.01F)), mean.norm()));
    ASSERT_TRUE(Close(parameters.values(), twin)) << step;
  }
}

RUN_IN_BOTH_FORMS(NetworkTest);

TEST(RunningMomentsTest, BatchByBatchEqualsAllAtOnce) {
  Random random(1);
  const Tensor rows = 1000 + RandomTensor({90, 3}, random);
  const Tensor valid = at::arange(90) % 3 > 0;
  Collective alone;
  RunningMoments moments(3, at::kCPU);
  moments.Update(rows, at::zeros({90}), alone);
  EXPECT_TRUE(Close(moments.variance(), at::ones({3})));
  for (int64_t start = 0; start < 90; start += 10)
    moments.Update(rows.narrow(0, start, 10), valid.narrow(0, start, 10), alone);
  const Tensor counted = rows.index({valid}).to(at::kDouble);
  EXPECT_TRUE(Close(moments.mean(), counted.mean(0), 1e-8));
  EXPECT_TRUE(Close(moments.variance(), (counted - counted.mean(0)).square().mean(0), 1e-8));
}

}  // namespace
}  // namespace greenroom
