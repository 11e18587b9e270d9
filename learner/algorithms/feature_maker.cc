#include "learner/algorithms/feature_maker.h"

namespace greenroom {
namespace {

std::string Statistic(std::string_view role) {
  return absl::StrCat(NetworkBuilder::kFeatures, ".", role);
}

}  // namespace

FeatureMaker::FeatureMaker(Workshop& workshop)
    : workshop_(workshop),
      name_(workshop.plan.policy.spec.observations.front().name),
      network_(workshop.networks.at(workshop.plan.policy_network)),
      features_(network_.Compile({name_}, {NetworkBuilder::kFeatures})) {
  const TensorMap& weights = network_.parameters().named();
  if (!weights.contains(Statistic("mean"))) return;
  raw_features_ = network_.Compile({name_}, {NetworkBuilder::kRawFeatures});
  moments_.emplace(weights.at(Statistic("mean")).size(0), workshop.device);
}

void FeatureMaker::UpdateStatistics(const TensorMap& batch, const Tensor& valid) {
  if (!moments_) return;
  moments_->Update(raw_features_({Observations(batch).narrow(0, 0, valid.numel())})[0],
                   valid.flatten(), workshop_.collective);
  network_.parameters().named().at(Statistic("mean")).copy_(moments_->mean());
  network_.parameters().named().at(Statistic("variance")).copy_(moments_->variance());
}

}  // namespace greenroom
