#include "learner/algorithms/unit.h"

#include "ATen/ATen.h"

namespace greenroom {
namespace {

// Rewards are of a usual size if the largest is above 1/2, and those that are not 0 average at most
// this.
constexpr double kLargestUsualReward = 16;
// So that an allowed action's value stays above a masked one's score, whatever the rewards.
constexpr double kLargestMaskedScale = 65536;

// Raises `unit` to the least power of two that no learner's `wanted` is above. 0 asks for nothing.
void Grow(const Tensor& unit, const Tensor& wanted, Collective& collective) {
  const Tensor most = collective.size() > 1 ? collective.Gather(wanted).amax() : wanted;
  unit.clamp_min_(most.log2().ceil_().exp2_());
}

}  // namespace

Tensors CopiesOf(const Workshop& workshop, const std::string& name) {
  Tensors copies;
  for (const auto& [owner, network] : workshop.networks) {
    const TensorMap& weights = network.parameters().named();
    if (const auto found = weights.find(name); found != weights.end())
      copies.push_back(found->second.detach());
  }
  return copies;
}

BoxUnit::BoxUnit(Workshop& workshop, const Node& node)
    : workshop_(workshop),
      leaf_(node.inputs.front()),
      name_(node.WeightName("scale")),
      first_scale_(workshop.plan.networks.at(workshop.plan.policy_network).weights.at(name_).value),
      scales_(CopiesOf(workshop, name_)),
      unit_(workshop.Scalar(0).view({1})) {}

void BoxUnit::Follow(const TensorMap& batch) {
  const Tensor& box = batch.at(leaf_);
  const Tensor largest =
      box.is_floating_point() ? at::maximum(box.amax(), -box.amin()) : box.amax().to(at::kFloat);
  // No number is ever made larger, so that a rare one cannot swamp the network.
  Grow(unit_, (largest * first_scale_).clamp_(first_scale_, 1) * (largest > 0),
       workshop_.collective);
  const Tensor scale = first_scale_ / (unit_ + (unit_ == 0));
  for (const Tensor& copy : scales_) copy.copy_(scale);
}

RewardUnit::RewardUnit(Workshop& workshop, const std::vector<std::string>& value_layers)
    : workshop_(workshop),
      published_(CopiesOf(workshop, absl::StrCat(kRawQ, ".scale"))),
      unit_(workshop.Scalar(0).view({1})),
      value_(workshop.Scalar(1)) {
  for (const std::string& layer : value_layers) {
    for (const char* role : {".weight", ".bias"})
      std::ranges::move(CopiesOf(workshop, layer + role), std::back_inserter(value_weights_));
  }
}

void RewardUnit::Follow(const Steps& steps) {
  const Tensor sizes = (steps.rewards * steps.valid).abs_();
  const Tensor mean = sizes.sum() / sizes.sign().sum().clamp_min_(1);
  const Tensor before = unit_[0].clone();
  // The first unit brings large rewards down to 1. Later ones disturb the learning less.
  const Tensor least = at::where(before.eq(0).logical_and_(mean > kLargestUsualReward), mean,
                                 mean / kLargestUsualReward);
  Grow(unit_, sizes.amax().clamp_max_(1).clamp_min_(least), workshop_.collective);
  value_.copy_(unit_[0] + (unit_[0] == 0));
  // New layers give numbers that suit the first unit, whatever it is.
  const Tensor shrink = at::where(before > 0, before / value_, 1);
  for (const Tensor& weight : value_weights_) weight.mul_(shrink);
  const bool masked = workshop_.plan.policy.spec.masked();
  for (const Tensor& scale : published_)
    scale.copy_(masked ? value_.clamp_max(kLargestMaskedScale) : value_);
}

}  // namespace greenroom
