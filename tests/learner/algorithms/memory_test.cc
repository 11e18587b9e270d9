#include "learner/algorithms/memory.h"

#include <set>

#include "learner/losses/sequence_loss.h"
#include "learner/network_builder.h"
#include "tests/learner/algorithms/rig.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

using ::testing::ElementsAre;

const Overrides kRecall = {"env=recall", "env_args.delay=3", "network.hidden=[]",
                           "network.lstm=16"};

Overrides With(Overrides overrides, const Overrides& more) {
  overrides.insert(overrides.end(), more.begin(), more.end());
  return overrides;
}

class MemoryTest : public testing::TestWithParam<std::string> {};

TEST_P(MemoryTest, LearnsToRecall) {
  Rig rig(GetParam(),
          With(kRecall, {GetParam() + ".rollout_steps=7", GetParam() + ".learning_rate=5e-3"}));
  EXPECT_TRUE(rig.Reaches(1, *Must(MakeEnvironment(rig.config.env, 4))));
}

TEST_P(MemoryTest, ResumesBitForBit) {
  const Overrides overrides = {"network.lstm=5",       "network.hidden=[8]",
                               "frame_stack=2",        "previous_action=true",
                               "previous_reward=true", GetParam() + ".rollout_steps=8"};
  EXPECT_TRUE(ResumesToTheSameBits(GetParam(), overrides, 3));
}

INSTANTIATE_TEST_SUITE_P(All, MemoryTest, testing::Values("a3c", "impala", "ppo", "pqn", "r2d2"),
                         [](const auto& name) { return name.param; });

TEST(FusedLstmTest, HasThePlainFormsValuesAndGradients) {
  NetworkBuilder builder({{NetworkBuilder::kFeatures, {DType::kFloat32, {3}}}});
  builder.Lstm(NetworkBuilder::kFeatures, 11);
  const auto results = [&](Form products, Form form, Network::Weights weights, int64_t valid_rows) {
    Random random(1);
    const Network network(builder.plan(), random, at::kCPU, products);
    const Tensor features = (3 * RandomTensor({30, 3}, random)).requires_grad_();
    const Tensor first = RandomTensor({5, 22}, random).requires_grad_();
    const Tensor valid = (RandomTensor({valid_rows, 5}, random) > -0.5).to(at::kFloat);
    const auto [outputs, last] = Memory(network, weights, form).Unroll(features, first, valid);
    const Tensor all = at::cat({outputs.flatten(), last.flatten()});
    (all * RandomTensor(all.sizes().vec(), random)).sum().backward();
    return at::cat(
        {all, network.parameters().gradients(), features.grad().flatten(), first.grad().flatten()});
  };
  for (const auto weights : {Network::Weights::kLearned, Network::Weights::kFrozen}) {
    for (const int64_t valid_rows : {5, 6, 8}) {
      const Tensor plain = results(Form::kPlain, Form::kPlain, weights, valid_rows);
      for (const Form products : {Form::kPlain, Form::kFused})
        EXPECT_TRUE(Close(results(products, Form::kFused, weights, valid_rows), plain));
    }
  }
}

// Any slip in the stored state, a reset or the dealing of sequences would move a probability.
TEST(RecurrentPpoTest, TheLearnerRemembersAsItsActorsDid) {
  Rig rig("ppo", {"network.lstm=8", "ppo.rollout_steps=20", "ppo.batch_size=60", "ppo.epochs=1",
                  "ppo.learning_rate=0"});
  Columns state = Must(rig.trainer->Save());
  for (float& weight : state.at("networks/actor_critic/logits.weight").As<float>()) weight *= 300;
  ASSERT_OK(rig.trainer->Restore(state));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(rig.Learn(rig.Act()).updates, 3);
  const MetricValues metrics = Must(rig.trainer->TakeMetrics());
  EXPECT_LT(metrics.at("entropy"), 0.65);
  EXPECT_LT(metrics.at("approx_kl"), 1e-10);
}

TEST(R2d2Test, ItemsOverlapAndEachBeginsWithTheStateThatTheActorHad) {
  Rig rig("r2d2",
          {"envs_per_actor=1", "network.lstm=4",
           "r2d2={sequence_length: 5, overlap: 2, burn_in: 1, n_step: 2, rollout_steps: 6, "
           "normalize_observations: false}"},
          std::make_unique<CountingEnvironment>(1, 100));
  Columns batch;
  for (int i = 0; i < 5; ++i) batch = rig.Act();
  EXPECT_EQ(rig.table->stats().items, 10);

  LocalPolicy policy(1, LocalPolicy::Mode::kLikeliest);
  ASSERT_OK(policy.Load(rig.Publish()));
  std::vector<Tensor> states;
  for (int step = 0; step < 30; ++step) {
    const Columns seen = {{kObservation, FloatColumn({1, 1}, {static_cast<float>(step)})}};
    states.push_back(View(Must(policy.Act(seen, {}))->at(kState))[0].clone());
  }
  const Tensor observations = View(batch.at(kObservation)).squeeze(2);
  ASSERT_EQ(observations.size(0), 1 + 5 + 2);
  std::set<int> starts;
  for (int64_t item = 0; item < observations.size(1); ++item) {
    const auto start = observations[0][item].item<int>();
    if (start == 0) continue;  // It began before the first step.
    starts.insert(start);
    EXPECT_TRUE(Close(observations.select(1, item), at::arange(start, start + 8)));
    EXPECT_TRUE(
        Close(View(batch.at(kState)).select(1, item).flatten().slice(0, 0, 8), states[start]));
  }
  EXPECT_THAT(starts, ElementsAre(2, 5, 8, 11, 14, 17, 20, 23));
}

TEST(SequenceLossTest, RescalingIsUndoneAtAnySize) {
  const Tensor values = at::tensor({-1e5F, -3.0F, 0.0F, 0.01F, 8.0F, 1e4F});
  EXPECT_TRUE(Close(Rescale(values).slice(0, 1, 3), at::tensor({-1.003F, 0.0F})));
  EXPECT_TRUE(Close(Unscale(Rescale(values)), values));
}

// An episode is cut after rewards of 1 and 2, and the next one ends on its reward of 8.
TEST(SequenceLossTest, TargetsStopAtAnEpisodesEndAndThePriorityMixesMaxAndMean) {
  const auto column = [](std::initializer_list<float> values) {
    return at::tensor(values).unsqueeze(1);
  };
  SequenceInputs inputs = {
      .steps = {column({1, 2, 0, 4, 8}), column({0, 0, 0, 0, 1}), {}, column({1, 1, 0, 1, 1})},
      .state_values = column({100, 100, 16, 100, 100, 100}),
      .weights = at::full({1}, 0.5F),
      .taken_values = column({0, 0, 7, 0}).requires_grad_()};
  const SequenceResult result = SequenceLoss(inputs, {.gamma = 0.5, .n_step = 2, .rescale = false});
  result.loss.backward();
  const Tensor targets = column({1 + 1 + 4, 2 + 8, 0, 4 + 4});
  EXPECT_TRUE(Close(inputs.taken_values.grad(), -0.5 * targets / 4));
  EXPECT_TRUE(Close(result.priorities, at::full({1}, 0.9 * 10 + 0.1 * 8)));

  inputs.state_values = Rescale(inputs.state_values);
  inputs.taken_values = Rescale(targets);
  EXPECT_TRUE(Close(SequenceLoss(inputs, {.gamma = 0.5, .n_step = 2}).priorities, at::zeros({1})));
}

}  // namespace
}  // namespace greenroom
