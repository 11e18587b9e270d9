#include "learner/losses/distribution.h"
#include "learner/nn/network.h"
#include "policy/acting/exploration.h"
#include "tests/learner/algorithms/rig.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

const EnvSpec kSpec = {{Space::Box(kObservation, {0}, {1}), Space::Bytes(kMask, {3}, 1)},
                       {Space::Discrete(kAction, 3)}};

Column Masks(int64_t rows, const std::vector<uint8_t>& flags) {
  return ToColumn(at::tensor(flags).repeat({rows, 1}));
}

// Networks with no hidden layer, whose outputs are their biases.
class MasksTest : public testing::Test {
 protected:
  void Start(const std::string& options) {
    config = Must(ParseConfig("{env: any, network: {hidden: []}, " + options + "}"));
    plan = Must(config.algorithm->MakePlan(config, kSpec));
    trainer = Must(MakeTorchTrainer(config, plan, 1));
  }

  void SetBias(const std::string& layer, const std::vector<float>& bias) {
    Columns state = Must(trainer->Save());
    for (auto& [name, column] : state) {
      if (name.starts_with("networks/") && name.ends_with(layer + ".bias"))
        column = Column::Of(bias);
    }
    ASSERT_OK(trainer->Restore(state));
  }

  std::unique_ptr<Policy> Explore(int64_t rows) {
    auto policy = MakeExploringPolicy(config.exploration, rows, 1);
    CHECK_OK(policy->Load(std::make_shared<PolicyFile>(
        PolicyFile{.description = plan.policy, .weights = Must(trainer->PolicyWeights())})));
    return policy;
  }

  Columns Act(int64_t rows, const std::vector<uint8_t>& flags) {
    return Act(*Explore(rows), rows, flags);
  }

  static Columns Act(Policy& policy, int64_t rows, const std::vector<uint8_t>& flags) {
    const Columns seen = {{kObservation, Column({DType::kFloat32, {rows, 1}})},
                          {kMask, Masks(rows, flags)}};
    return *Must(policy.Act(seen, std::vector<uint8_t>(rows)));
  }

  Tensor Shares(const std::vector<uint8_t>& flags) {
    constexpr int64_t kRows = 20'000;
    const Columns acted = Act(kRows, flags);
    return View(acted.at(kAction)).bincount({}, 3) / static_cast<double>(kRows);
  }

  Config config;
  Plan plan;
  std::unique_ptr<Trainer> trainer;
};

TEST_F(MasksTest, AMaskedLogitIsNeitherDrawnNorCountedInTheEntropy) {
  Start("algorithm: ppo");
  SetBias("logits", {0, 5, 0});
  const Tensor shares = Shares({1, 0, 1});
  EXPECT_EQ(shares[1].item<float>(), 0);
  EXPECT_TRUE(Close(shares, at::tensor({0.5, 0.0, 0.5}), 0.01));

  for (const Form form : {Form::kPlain, Form::kFused}) {
    Random random(1);
    const Network network(plan.networks.at(plan.policy_network), random, at::kCPU, form);
    const Tensor logits = at::tensor({0.0F, 5.0F, 0.0F}).unsqueeze(0).requires_grad_();
    const Column mask = Masks(1, {1, 0, 1});
    const Tensors masked =
        network.Compile({"logits", kMask}, plan.policy.heads[0].parameters)({logits, View(mask)});
    const ActionStatistics result = EvaluateActions(
        "categorical", masked, at::zeros({1}, at::kLong), {masked[0].detach()}, form);
    EXPECT_NEAR(result.entropy.item<float>(), 0.6931, 1e-4);
    (result.entropy + result.log_prob + result.kl).sum().backward();
    EXPECT_TRUE(Close(logits.grad()[0], at::tensor({0.5, 0.0, -0.5})));
  }
}

TEST_F(MasksTest, ExplorationKeepsToTheMask) {
  const auto shares_with = [&](const std::string& exploration) {
    Start("algorithm: dqn, dqn: {dueling: false}, exploration: {random_steps: 0, " + exploration +
          "}");
    SetBias("q", {2, 1, 0});
    return Shares({0, 1, 1});
  };
  EXPECT_TRUE(
      Close(shares_with("kind: epsilon, epsilon: 0.1"), at::tensor({0.0, 0.95, 0.05}), 0.005));
  for (const char* kind :
       {"kind: ladder", "kind: boltzmann", "kind: uniform", "kind: fixed, action: [0]"}) {
    EXPECT_EQ(shares_with(kind)[0].item<float>(), 0) << kind;
  }
}

TEST_F(MasksTest, AHeldActionEndsWhenItIsMasked) {
  Start(
      "algorithm: dqn, exploration: {kind: epsilon, epsilon: 1, random_steps: 0, longest_hold: 9}");
  const auto policy = Explore(100);
  for (const int64_t allowed : {0, 1, 2, 0}) {
    std::vector<uint8_t> flags(3);
    flags[allowed] = 1;
    EXPECT_THAT(Values<int64_t>(Act(*policy, 100, flags).at(kAction)), testing::Each(allowed));
  }
}

TEST_F(MasksTest, ByDefaultAnActionsValueDoesNotMoveWithTheMask) {
  for (const char* options : {"algorithm: dqn", "algorithm: r2d2"}) {
    Start(options);
    for (const char* layer : {"advantages", "q"}) SetBias(layer, {100, 1, 3});
    EXPECT_EQ(Values<float>(Act(1, {0, 1, 1}).at("q")), Values<float>(Act(1, {1, 1, 1}).at("q")))
        << options;
  }
}

TEST_F(MasksTest, ADuelingMeanIgnoresMaskedActions) {
  Start("algorithm: dqn, dqn: {dueling: true}");
  SetBias("advantages", {100, 1, 3});
  EXPECT_THAT(Values<float>(Act(1, {0, 1, 1}).at("q")), testing::ElementsAre(98, -1, 1));
}

TEST_F(MasksTest, ATargetUsesTheNextStatesMask) {
  Start(
      "algorithm: dqn, dqn: {dueling: false, gamma: 1, n_step: 1, batch_size: 1, "
      "updates_per_policy: 1, learning_rate: 0}");
  SetBias("q", {10, 3, 1});
  const Column no = Column({DType::kUint8, {1, 1}});
  Columns batch = {{kObservation, Column({DType::kFloat32, {2, 1, 1}})},
                   {kAction, ToColumn(at::full({1, 1}, 2, at::kLong))},
                   {kReward, FloatColumn({1, 1}, {0})},
                   {kTerminated, no},
                   {kTruncated, no},
                   {kValid, Masks(1, {1})},
                   {kWeight, FloatColumn({1, 1}, {1})}};
  const auto error_with = [&](const std::vector<uint8_t>& both_masks) {
    batch[kMask] = ToColumn(at::tensor(both_masks).view({2, 1, 3}));
    return Must(trainer->Learn({&batch, 1}, 0)).priorities.at(0);
  };
  EXPECT_NEAR(error_with({1, 0, 1, 0, 1, 1}), 3 - 1, 1e-5);
  EXPECT_NEAR(error_with({1, 0, 1, 0, 0, 0}), 10 - 1, 1e-5)
      << "a final observation may allow nothing";
}

}  // namespace
}  // namespace greenroom
