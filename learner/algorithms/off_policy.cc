#include "learner/algorithms/off_policy.h"

#include "ATen/ATen.h"

#include "learner/loop/trainer.h"
#include "learner/losses/critics.h"
#include "learner/nn/fused/backward.h"

namespace greenroom {
namespace {

constexpr std::string_view kTargetPrefix = "target_";

}  // namespace

Tensors Rows(const Tensors& tensors, int64_t begin, std::optional<int64_t> end) {
  Tensors parts;
  for (const Tensor& tensor : tensors) parts.push_back(tensor.slice(0, begin, end).flatten(0, 1));
  return parts;
}

TableUpdate::TableUpdate(Workshop& workshop, const std::map<std::string, const Schedule*>& rates,
                         const std::vector<std::string>& value_layers)
    : workshop_(workshop),
      shared_options_(OptionsOf<OffPolicyAlgorithm>(workshop)),
      features_(workshop),
      reward_unit_(workshop, value_layers),
      divides_rewards_(!value_layers.empty()),
      steps_(at::zeros({}, at::kLong)) {
  const AdamOptions adam = {.epsilon = shared_options_.adam_epsilon,
                            .max_gradient_norm = shared_options_.max_grad_norm};
  for (const auto& [name, schedule] : rates) {
    optimizers_.emplace(
        name, Optimizer{{workshop.networks.at(name).parameters(), adam, workshop.collective},
                        *schedule,
                        workshop.Scalar(0),
                        name + "_loss",
                        name + "_grad_norm"});
  }
  for (const auto& [name, network] : workshop.networks) {
    if (name.starts_with(kTargetPrefix))
      targets_[name.substr(kTargetPrefix.size())] = network.parameters().values();
  }
  MoveTargets(targets_, 1);
}

OffPolicyUpdate::OffPolicyUpdate(Workshop& workshop,
                                 const std::map<std::string, const Schedule*>& rates,
                                 const std::vector<std::string>& value_layers)
    : TableUpdate(workshop, rates, value_layers) {
  LendEncoderToActor();
}

void TableUpdate::FollowSchedules(int64_t env_steps) {
  for (auto& [name, optimizer] : optimizers_)
    optimizer.rate.fill_(optimizer.schedule.At(env_steps));
  workshop_.metrics.Add("learning_rate", optimizers_.at(workshop_.plan.policy_network).rate);
}

Steps TableUpdate::PrepareSteps(const TensorMap& batch) {
  Steps steps = StepsOf(batch);
  if (shared_options_.clip_rewards) steps.rewards = ClipRewards(steps.rewards, "clamp_one");
  if (shared_options_.scale_rewards) reward_unit_.Follow(steps);
  if (divides_rewards_) steps.rewards = steps.rewards / reward_unit();
  return steps;
}

Update::Result TableUpdate::LearnSequences(const TensorMap& batch,
                                           const std::function<Tensor(const Sequences&)>& step) {
  const Sequences all = workshop_.steps.Run("draw", &TableUpdate::UnpackSequences, this, batch);
  Tensors priorities;
  for (int64_t start = 0; start < all.weights.size(1); start += minibatch_items_) {
    const auto part = [&](const Tensor& x) { return x.narrow(1, start, minibatch_items_); };
    priorities.push_back(RunMinibatch("minibatch", step, MapTensors(all, part)));
  }
  return {std::ssize(priorities), at::cat(priorities) + kLeastPriority};
}

Sequences TableUpdate::UnpackSequences(const TensorMap& batch) {
  const Steps steps = PrepareSteps(batch);
  features_.UpdateStatistics(batch, steps.valid);
  const auto by_row = [&](const Tensor& x) { return x.unflatten(0, {-1, steps.valid.size(1)}); };
  // See StatePiece.
  const Tensor states = batch.at(kState)
                            .slice(0, 0, workshop_.plan.chunk.stride)
                            .transpose(0, 1)
                            .flatten(1)
                            .slice(1, 0, workshop_.plan.policy.state_size);
  return {MapTensors(features_.Make(batch), by_row),
          MapTensors(features_.Masks(batch), by_row),
          {steps.rewards, steps.terminated, {}, steps.valid},
          batch.at(kAction),
          states.unsqueeze(0),
          batch.at(kWeight)};
}

Update::Result OffPolicyUpdate::Learn(const TensorMap& batch, int64_t env_steps) {
  FollowSchedules(env_steps);
  const Transitions all = workshop_.steps.Run("draw", &OffPolicyUpdate::Unpack, this, batch);
  Tensors errors;
  for (int64_t start = 0; start < all.weights.size(0); start += minibatch_items_) {
    const bool trains_actor = TrainsActor(steps_taken() + 1);
    errors.push_back(RunMinibatch(trains_actor ? "minibatch" : "critic",
                                  &OffPolicyUpdate::EncodeAndStep, this,
                                  Narrow(all, start, minibatch_items_), trains_actor));
  }
  LendEncoderToActor();
  return {std::ssize(errors), Raw(at::cat(errors)).abs_().add_(kLeastPriority)};
}

Transitions OffPolicyUpdate::Unpack(const TensorMap& batch) {
  const Steps steps = PrepareSteps(batch);
  features_.UpdateStatistics(batch, steps.valid[0]);
  // Both are of the first observations, and then of the next.
  const Tensors inputs = features_.Make(batch);
  const Tensors masks = features_.Masks(batch);
  const Tensor actions = batch.at(kAction)[0];
  const int64_t items = actions.size(0);
  Transitions all = {
      .actions = actions.is_floating_point() ? actions.reshape({items, -1}) : actions,
      .returns = NStep(steps, shared_options_.gamma, workshop_.form),
      .weights = batch.at(kWeight)[0],
      .next_inputs = Narrow(inputs, items, items),
      .masks = Narrow(masks, 0, items),
      .next_masks = Narrow(masks, items, items),
      .inputs = Narrow(inputs, 0, items)};
  Prepare(all);
  return all;
}

Tensor OffPolicyUpdate::EncodeAndStep(Transitions minibatch, bool trains_actor) {
  minibatch.features = encoder_(minibatch.inputs)[0];
  minibatch.next_features = target_encoder_(minibatch.next_inputs)[0];
  return Step(minibatch, trains_actor);
}

TensorMap TableUpdate::State() const {
  TensorMap state = {{"steps", steps_}};
  features_.AddState(state);
  Nest(kUnits, {{kRewardUnit, reward_unit_.state()}}, state);
  for (const auto& [name, optimizer] : optimizers_)
    Nest("adam/" + name, optimizer.adam.State(), state);
  return state;
}

void TableUpdate::Minimize(const std::string& network, const Tensor& loss) {
  Optimizer& optimizer = optimizers_.at(network);
  Backpropagate(loss, workshop_.form);
  workshop_.metrics.Add(optimizer.loss_name.c_str(), loss);
  const auto target = targets_to_move_.extract(network);
  workshop_.metrics.Add(
      optimizer.norm_name.c_str(),
      optimizer.adam.Step(optimizer.rate, workshop_.form,
                          {target ? target.mapped() : Tensor(), shared_options_.target_rate}));
}

Tensor OffPolicyUpdate::FitTwinCritics(const Transitions& minibatch, const Tensors& values,
                                       const Tensor& next_values) {
  const TwinResult result =
      TwinLoss(values, minibatch.returns, next_values, minibatch.weights, workshop_.form);
  Minimize(kCritic, result.loss);
  workshop_.metrics.Add("mean_q", Raw(result.mean_value));
  return result.errors;
}

Function OffPolicyUpdate::Compile(const std::string& network,
                                  const std::vector<std::string>& outputs,
                                  Network::Weights weights) const {
  const NetworkPlan& plan = workshop_.plan.networks.at(network);
  const bool judges = plan.inputs.contains(kAction);
  const bool joins = plan.inputs.contains(kCriticState) || plan.inputs.contains(kState);
  const char* trunk = !joins ? NetworkBuilder::kFeatures : judges ? kCriticInputs : kActorInputs;
  std::vector<std::string> inputs = WithMask(trunk, workshop_.plan.policy);
  if (judges) inputs.emplace_back(kAction);
  Function function = workshop_.networks.at(network).Compile(
      inputs, outputs, network.starts_with(kTargetPrefix) ? Network::Weights::kFrozen : weights);
  const int64_t hidden = workshop_.plan.policy.spec.critic_state;
  if (joins || hidden == 0) return function;
  return [function, hidden](const Tensors& features) {
    return function({features[0].slice(1, 0, -hidden).contiguous()});
  };
}

// The actor is published, so it must hold the weights that its features came from.
void OffPolicyUpdate::LendEncoderToActor() {
  if (workshop_.plan.policy_network == kCritic) return;
  const at::NoGradGuard no_gradients;
  const auto& rules = workshop_.plan.networks.at(kActor).weights;
  const TensorMap& own = workshop_.networks.at(kActor).parameters().named();
  for (const auto& [name, weight] : workshop_.networks.at(kCritic).parameters().named()) {
    const auto copy = own.find(name);
    if (copy != own.end() && rules.at(name).kind == WeightRule::Kind::kStatistic)
      copy->second.copy_(weight);
  }
}

void TableUpdate::MoveTargets(const TensorMap& targets, double rate) {
  for (const auto& [name, target] : targets)
    target.lerp_(workshop_.networks.at(name).parameters().values(), rate);
}

}  // namespace greenroom
