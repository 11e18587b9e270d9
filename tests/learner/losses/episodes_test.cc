// How targets and losses treat the ends of episodes and of unrolls.
#include <numbers>

#include "learner/losses/distributional.h"
#include "learner/losses/impala_loss.h"
#include "learner/losses/ppo_loss.h"
#include "policy/acting/mask.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

Tensor Sequence(const std::vector<float>& values) { return at::tensor(values).unsqueeze(1); }

class EpisodeEnds : public BothForms {
 protected:
  // On policy and at λ = 1, GAE and V-trace must agree. `values` ends with the bootstrap.
  static void ExpectAdvantages(const Steps& steps, const Tensor& values,
                               const std::vector<float>& expected) {
    const Tensor now = values.slice(0, 0, -1);
    const Tensor next = values.slice(0, 1);
    for (const Targets& targets :
         {Gae(steps, now, next, 0.9, 1, GetParam()),
          VTrace(steps, now, next, at::zeros_like(now), {.gamma = 0.9}, GetParam())}) {
      EXPECT_TRUE(Close(targets.advantages, Sequence(expected)));
      EXPECT_TRUE(Close(targets.returns, Sequence(expected) + now));
    }
  }
};

TEST_P(EpisodeEnds, ATimeLimitBootstrapsFromTheFinalObservation) {
  const Tensor rewards = Sequence({1, 0, 1});
  const Tensor valid = Sequence({1, 0, 1});
  const Tensor values = Sequence({0, 10, 100, 0});
  const Tensor ends = Sequence({1, 0, 0});
  const Tensor never = Sequence({0, 0, 0});
  ExpectAdvantages({rewards, never, ends, valid}, values, {10, 0, -99});
  ExpectAdvantages({rewards, ends, never, valid}, values, {1, 0, -99});
  ExpectAdvantages({rewards, ends, ends, valid}, values, {1, 0, -99});
}

TEST_P(EpisodeEnds, AnUnrollBootstrapsFromItsLastObservation) {
  const Tensor never = Sequence({0, 0});
  ExpectAdvantages({Sequence({1, 1}), never, never, Sequence({1, 1})}, Sequence({0, 0, 5}),
                   {5.95, 5.5});
  ExpectAdvantages({Sequence({1}), Sequence({0}), Sequence({0}), Sequence({1})}, Sequence({0, 5}),
                   {5.5});
}

TEST_P(EpisodeEnds, PpoIgnoresRowsThatAreNotValid) {
  Random random(1);
  const Tensor data = RandomTensor({8, 10}, random);
  const auto run = [&](const Tensor& valid) {
    const Tensor x = data.narrow(1, 0, valid.size(0)).clone().requires_grad_();
    const Tensor fixed = x.detach();
    const Tensor weight = at::full({}, 0.3F);
    const PpoResult result =
        PpoLoss({fixed[0], fixed[1], fixed[2], fixed[3], valid, {x[4], x[5], x[6]}, x[7]},
                {weight, 0.2, 0.7, 0.5, weight, weight}, GetParam());
    (2 * result.loss).backward();
    return std::tuple(result.loss, result.statistics, x.grad());
  };
  const auto [loss, statistics, gradient] = run(at::ones({6}));
  const auto [padded_loss, padded_statistics, padded_gradient] =
      run((at::arange(10) < 6).to(at::kFloat));
  EXPECT_TRUE(Close(padded_loss, loss));
  EXPECT_TRUE(Close(padded_statistics, statistics));
  EXPECT_TRUE(Close(padded_gradient, at::cat({gradient, at::zeros({8, 4})}, 1)));
  EXPECT_TRUE(Close(gradient[5], at::full({6}, 2 * -0.3 / 6)));
  EXPECT_TRUE(Close(std::get<0>(run(at::zeros({3}))), at::zeros({})));
}

TEST_P(EpisodeEnds, ImpalaIgnoresRowsThatAreNotValid) {
  Random random(1);
  const Tensor x = RandomTensor({3, 3, 1}, random).requires_grad_();
  const Steps steps = {Sequence({1, 0, 1}), Sequence({0, 0, 0}), Sequence({1, 0, 0}),
                       Sequence({1, 0, 1})};
  ImpalaLoss({steps, Sequence({0, 0, 0}), Sequence({1, 2, 3}), x[0], x[1], x[2]}, {},
             {1, 1, at::ones({})}, GetParam())
      .loss.backward();
  EXPECT_TRUE(Close(x.grad() != 0, steps.valid.expand({3, 3, 1})));
}

TEST_P(EpisodeEnds, ATerminalRewardIsProjectedAndWhatIsClampedIsReported) {
  const Tensor support = at::tensor({-1.0F, 0.0F, 1.0F});
  const NStepReturns returns = {at::tensor({0.0F, 0.25F, 5.0F}), at::zeros({3})};
  const Tensor probs = at::full({3, 3}, 1.0F / 3);
  EXPECT_TRUE(
      Close(Project(returns.rewards.unsqueeze(1).expand({3, 3}), probs, support, GetParam()),
            at::tensor(std::vector<float>{0, 1, 0, 0, 0.75, 0.25, 0, 0, 1}).view({3, 3})));
  EXPECT_TRUE(Close(
      DistributionalLoss(probs, returns, probs, support, at::ones({3}), GetParam()).clamped_mass,
      at::full({}, 1.0 / 3)));
}

TEST(LogBarrierTest, PullsAChoiceBackHoweverUnlikelyItIsAndLeavesMaskedOnesOut) {
  const Tensor logits = at::tensor({0.0F, -40.0F, kMaskedScore}).view({1, 3}).requires_grad_();
  const Tensor barrier = LogBarrier(logits);
  barrier.sum().backward();
  EXPECT_FLOAT_EQ(barrier.item<float>(), 40);
  EXPECT_TRUE(logits.grad().allclose(at::tensor({1.0F, -1.0F, 0.0F}).view({1, 3})));
}

TEST(SquashedGaussianTest, HasTheDensityOfItsTanhAndStaysFinite) {
  const Tensor noise = Sequence({-1, 0.5, 100});
  const SquashedSample sample =
      SampleSquashed(Sequence({0.2, 0.2, 0.2}), Sequence({-1, -1, -1}), noise);
  const Tensor gaussian = -0.5 * noise.square() + 1 - 0.5 * std::log(2 * std::numbers::pi);
  EXPECT_TRUE(Close(sample.log_probs.slice(0, 0, 2),
                    (gaussian - (1 - sample.actions.square()).log()).flatten().slice(0, 0, 2)));
  EXPECT_TRUE(sample.log_probs.isfinite().all().item<bool>());
}

TEST_P(EpisodeEnds, ShapesAreCheckedAndNotBroadcast) {
  const Tensor column = at::zeros({4, 1});
  EXPECT_THROW(Gae({column, column, column, column}, at::zeros({4, 2}), column, 1, 1, GetParam()),
               c10::Error);
  EXPECT_THROW(EvaluateActions("categorical", {column}, at::ones({4}, at::kLong), {}, GetParam()),
               c10::Error);
}

RUN_IN_BOTH_FORMS(EpisodeEnds);

}  // namespace
}  // namespace greenroom
