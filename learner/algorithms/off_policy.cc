#include "learner/algorithms/off_policy.h"

#include "ATen/ATen.h"

#include "learner/trainer.h"

namespace greenroom {
namespace {

constexpr std::string_view kTargetPrefix = "target_";

}  // namespace

TableUpdate::TableUpdate(Workshop& workshop, const std::map<std::string, const Schedule*>& rates)
    : workshop_(workshop),
      shared_options_(dynamic_cast<const OffPolicyAlgorithm&>(*workshop.config.algorithm)),
      features_(workshop),
      steps_(at::zeros({}, at::kLong)) {
  const AdamOptions adam = {.epsilon = shared_options_.adam_epsilon,
                            .max_gradient_norm = shared_options_.max_grad_norm};
  for (const auto& [name, schedule] : rates) {
    optimizers_.emplace(name, Optimizer{{workshop.networks.at(name).parameters(), adam,
                                         workshop.collective, workshop.form},
                                        *schedule,
                                        workshop.Scalar(0),
                                        name + "_loss",
                                        name + "_grad_norm"});
  }
  MoveTargets(1);
}

OffPolicyUpdate::OffPolicyUpdate(Workshop& workshop,
                                 const std::map<std::string, const Schedule*>& rates)
    : TableUpdate(workshop, rates) {
  LendEncoderToActor();
}

Steps TableUpdate::Begin(const TensorMap& batch, int64_t env_steps) {
  for (auto& [name, optimizer] : optimizers_)
    optimizer.rate.fill_(optimizer.schedule.At(env_steps));
  workshop_.metrics.Add("learning_rate", optimizers_.at(workshop_.plan.policy_network).rate);

  Steps steps = StepsOf(batch);
  if (shared_options_.clip_rewards) steps.rewards = ClipRewards(steps.rewards, "clamp_one");
  return steps;
}

void TableUpdate::EndStep() {
  if (++*steps_.data_ptr<int64_t>() % shared_options_.target_period == 0)
    MoveTargets(shared_options_.target_rate);
}

Update::Result OffPolicyUpdate::Learn(const TensorMap& batch, int64_t env_steps) {
  const Steps steps = Begin(batch, env_steps);
  features_.UpdateStatistics(batch, steps.valid[0]);
  const Tensors masks = features_.Masks(batch);
  const Tensors inputs = features_.Make(batch);  // Of the first observations, and then the next.
  const Tensor actions = batch.at(kAction)[0];
  const Transitions all = {
      {},
      actions.is_floating_point() ? actions.reshape({actions.size(0), -1}) : actions,
      NStep(steps, shared_options_.gamma),
      {},
      batch.at(kWeight)[0]};
  Prepare(all);

  Tensors errors;
  for (int64_t start = 0; start < actions.size(0); start += shared_options_.batch_size) {
    const auto part = [&](const Tensor& x) {
      return x.narrow(0, start, shared_options_.batch_size);
    };

    const Tensors next = Narrow(inputs, actions.size(0) + start, shared_options_.batch_size);
    errors.push_back(Step({encoder_(Narrow(inputs, start, shared_options_.batch_size))[0],
                           part(all.actions),
                           {part(all.returns.rewards), part(all.returns.discounts)},
                           target_encoder_(next)[0],
                           part(all.weights),
                           next,
                           Narrow(masks, start, shared_options_.batch_size),
                           Narrow(masks, actions.size(0) + start, shared_options_.batch_size)},
                          steps_taken() + 1)
                         .detach());
    EndStep();
  }
  LendEncoderToActor();
  return {std::ssize(errors), at::cat(errors).abs() + kLeastPriority};
}

TensorMap TableUpdate::State() const {
  TensorMap state = {{"steps", steps_}};
  Nest("observations", features_.State(), state);
  for (const auto& [name, optimizer] : optimizers_)
    Nest("adam/" + name, optimizer.adam.State(), state);
  return state;
}

void TableUpdate::Minimize(const std::string& network, const Tensor& loss) {
  Optimizer& optimizer = optimizers_.at(network);
  loss.backward();
  workshop_.metrics.Add(optimizer.loss_name.c_str(), loss);
  workshop_.metrics.Add(optimizer.norm_name.c_str(), optimizer.adam.Step(optimizer.rate));
}

Tensor OffPolicyUpdate::FitTwinCritics(const Transitions& minibatch, const Tensors& values,
                                       const Tensor& next_values) {
  const Tensor targets =
      at::addcmul(minibatch.returns.rewards, minibatch.returns.discounts, next_values);
  const Tensor errors = at::cat(values, 1).t() - targets;
  Minimize(kCritic, (minibatch.weights * errors.square()).mean());
  workshop_.metrics.Add("mean_q", values[0].detach().mean());
  return errors.detach()[0];
}

Function OffPolicyUpdate::Compile(const std::string& network,
                                  const std::vector<std::string>& outputs,
                                  Network::Weights weights) const {
  std::vector<std::string> inputs = WithMask(NetworkBuilder::kFeatures, workshop_.plan.policy);
  if (workshop_.plan.networks.at(network).inputs.contains(kAction)) inputs.emplace_back(kAction);
  return workshop_.networks.at(network).Compile(
      inputs, outputs, network.starts_with(kTargetPrefix) ? Network::Weights::kFrozen : weights);
}

// The actor is published, so it must hold the weights that its features came from.
void OffPolicyUpdate::LendEncoderToActor() {
  if (workshop_.plan.policy_network == kCritic) return;
  const at::NoGradGuard no_gradients;
  const TensorMap& own = workshop_.networks.at(kActor).parameters().named();
  for (const auto& [name, weight] : workshop_.networks.at(kCritic).parameters().named()) {
    if (const auto copy = own.find(name); copy != own.end()) copy->second.copy_(weight);
  }
}

void TableUpdate::MoveTargets(double rate) {
  for (const auto& [name, target] : workshop_.networks) {
    if (!name.starts_with(kTargetPrefix)) continue;
    target.parameters().values().lerp_(
        workshop_.networks.at(name.substr(kTargetPrefix.size())).parameters().values(), rate);
  }
}

}  // namespace greenroom
