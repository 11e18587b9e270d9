// Behavioural cloning (Pomerleau, 1988): the policy that makes the recorded actions likeliest.
#include <cmath>

#include "ATen/ATen.h"

#include "learner/algorithms/actor_critic.h"
#include "learner/algorithms/bc/clipped.h"
#include "learner/algorithms/bc/plan.h"
#include "learner/algorithms/off_policy.h"
#include "learner/loop/trainer.h"
#include "learner/nn/fused/backward.h"
#include "policy/acting/actions.h"

namespace greenroom {
namespace {

// Each is [rows, B, ...].
struct Examples {
  auto Tie() { return std::tie(inputs, masks, actions, valid); }

  Tensors inputs;
  Tensors masks;
  Tensors actions;
  Tensor valid;
};

// Each has a row for each step that is learned from.
struct Guesses {
  Tensors policy;   // Each head's parameters in turn.
  Tensors actions;  // Those that were recorded.
  Tensor valid;
};

// A Gaussian head.
struct Box {
  ClippedActions Of(const Guesses& guesses) const {
    const Tensor& mean = guesses.policy[parameter];
    return {mean, log_std, guesses.actions[leaf].reshape_as(mean), bounds};
  }

  size_t leaf;
  size_t parameter;  // Its mean's place among all the heads' parameters.
  Tensor log_std;
  Tensor bounds;
};

std::vector<Box> BoxesOf(const Workshop& workshop) {
  const PolicyDescription& policy = workshop.plan.policy;
  const TensorMap& weights = workshop.networks.at(kActor).parameters().named();
  std::vector<Box> boxes;
  for (size_t leaf = 0, first = 0; leaf < policy.heads.size();
       first += policy.heads[leaf++].parameters.size()) {
    const Head& head = policy.heads[leaf];
    if (head.distribution != "gaussian") continue;
    const Space& space = policy.spec.actions[leaf];
    std::vector<float> bounds(HeadWidth(space));
    for (size_t i = 0; i < bounds.size(); ++i) bounds[i] = IsBounded(space, i) ? 1 : INFINITY;
    boxes.push_back({leaf, first, weights.at(head.parameters[1] + ".value"),
                     at::tensor(bounds).to(workshop.device)});
  }
  return boxes;
}

TensorMap HeldOutPart(const TensorMap& batch) {
  const std::string prefix = absl::StrCat(kHeldOut, "/");
  TensorMap part;
  for (const auto& [name, tensor] : batch) {
    if (name.starts_with(prefix)) part[name.substr(prefix.size())] = tensor;
  }
  return part;
}

class BcUpdate final : public Update {
 public:
  explicit BcUpdate(Workshop& workshop) : workshop_(workshop) {
    const PolicyDescription& policy = workshop.plan.policy;
    if (policy.state_size > 0) memory_.emplace(network_, Network::Weights::kLearned, workshop.form);
    heads_ = network_.Compile(
        WithMask(memory_ ? NetworkBuilder::kMemory : NetworkBuilder::kFeatures, policy),
        ParametersOf(policy.heads));
  }

  Result Learn(const TensorMap& batch, int64_t updates) override {
    workshop_.metrics.Add("learning_rate", learning_rate_.fill_(bc_.learning_rate.At(updates)));
    StepRunner& steps = workshop_.steps;
    const Examples all = steps.Run("draw", &BcUpdate::Draw, this, batch);
    const int64_t size = workshop_.Share(bc_.batch_size);
    const int64_t count = all.valid.size(1) / size;
    for (int64_t i = 0; i < count; ++i) {
      const auto part = [&](const Tensor& x) { return x.narrow(1, i * size, size); };
      steps.Run("minibatch", &BcUpdate::Optimize, this, MapTensors(all, part));
    }
    if (const TensorMap held_out = HeldOutPart(batch); !held_out.empty())
      steps.Run("held out", &BcUpdate::Judge, this, held_out);
    return {count};
  }

  TensorMap State() const override {
    TensorMap state;
    Nest("adam", adam_.State(), state);
    features_.AddState(state);
    return state;
  }

 private:
  Examples Draw(const TensorMap& batch) {
    features_.UpdateStatistics(batch, batch.at(kValid).to(at::kFloat));
    return Unpack(batch);
  }

  Examples Unpack(const TensorMap& batch) const {
    const Tensor valid = batch.at(kValid).to(at::kFloat);
    // The observation to bootstrap from is of no use here.
    const auto by_row = [&](const Tensor& x) {
      return x.slice(0, 0, valid.numel()).unflatten(0, valid.sizes());
    };
    Examples all = {MapTensors(features_.Make(batch), by_row),
                    MapTensors(features_.Masks(batch), by_row),
                    {},
                    valid};
    for (const Space& leaf : workshop_.plan.policy.spec.actions)
      all.actions.push_back(batch.at(leaf.name));
    return all;
  }

  // A memory begins each sequence empty, so the rows of the burn-in only fill it.
  Guesses Guess(const Examples& examples) const {
    const int64_t items = examples.valid.size(1);
    const int64_t first = memory_ ? bc_.burn_in : 0;
    Tensor trunk = encoder_(Rows(examples.inputs, 0))[0];
    if (memory_) {
      const Tensor empty = trunk.new_zeros({items, workshop_.plan.policy.state_size});
      trunk = memory_->Unroll(trunk, empty, examples.valid).outputs.slice(0, first * items);
    }
    return {heads_(WithMask(trunk, Rows(examples.masks, first))), Rows(examples.actions, first),
            examples.valid.slice(0, first).flatten()};
  }

  Tensor Loss(const Guesses& guesses) const {
    const Tensor& valid = guesses.valid;
    Tensor log_probs = EvaluateHeads(workshop_, guesses.policy, guesses.actions).log_prob;
    for (const Box& box : boxes_) log_probs = log_probs + box.Of(guesses).Correction();
    // An action on a row that is not valid may be masked, and so without a finite likelihood.
    return -MaskedMean(at::where(valid > 0, log_probs, 0), valid, workshop_.SharedCount(valid));
  }

  void Optimize(const Examples& examples) {
    const Guesses guesses = Guess(examples);
    const Tensor loss = Loss(guesses);
    Backpropagate(loss, workshop_.form);
    workshop_.metrics.Add("loss", loss);
    workshop_.metrics.Add("grad_norm", adam_.Step(learning_rate_, workshop_.form));
    FitSpreads(guesses);
  }

  // The likeliest standard deviation is the size of the errors. Adam alone would take thousands of
  // steps to get there, and whoever goes on from the clone explores by it.
  void FitSpreads(const Guesses& guesses) {
    constexpr double kRate = 0.02;
    const at::NoGradGuard no_gradients;
    const Tensor& valid = guesses.valid;
    for (const Box& box : boxes_) {
      const Tensor variance = workshop_.collective.Mean(box.Of(guesses).Squares().t().mv(valid)) /
                              workshop_.collective.Mean(valid.sum()).clamp_min(1);
      box.log_std.lerp_(variance.sqrt().clamp_min(bc_.least_std).log(), kRate)
          .clamp_min_(std::log(bc_.least_std));
    }
  }

  void Judge(const TensorMap& held_out) {
    const at::NoGradGuard no_gradients;
    const Tensor loss = Loss(Guess(Unpack(held_out)));
    workshop_.metrics.Add("held_out_loss", workshop_.collective.Mean(loss));
  }

  Workshop& workshop_;
  const Bc& bc_ = OptionsOf<Bc>(workshop_);
  const Network& network_ = workshop_.networks.at(kActor);
  FeatureMaker features_{workshop_};
  const Function encoder_ = features_.Encoder(kActor, Network::Weights::kLearned);
  std::optional<Memory> memory_;
  Function heads_;
  const std::vector<Box> boxes_ = BoxesOf(workshop_);
  Adam adam_{network_.parameters(),
             {.epsilon = bc_.adam_epsilon, .max_gradient_norm = bc_.max_grad_norm},
             workshop_.collective};
  const Tensor learning_rate_ = workshop_.Scalar(0);
};

const bool kRegistered = RegisterUpdate<BcUpdate>("bc", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
