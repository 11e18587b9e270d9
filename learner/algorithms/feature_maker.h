#pragma once

#include <optional>

#include "learner/algorithms/update.h"
#include "learner/nn/running_moments.h"

namespace greenroom {

// Turns a batch's observations into what the first layer takes, as the policy's network does, and
// keeps that network's normaliser.
class FeatureMaker {
 public:
  explicit FeatureMaker(Workshop& workshop);

  // [rows · B, features]
  Tensor Make(const TensorMap& batch) const { return features_({Observations(batch)})[0]; }

  // Counts the observations where `valid`, which covers the first rows, is 1.
  void UpdateStatistics(const TensorMap& batch, const Tensor& valid);

  TensorMap State() const { return moments_ ? moments_->State() : TensorMap(); }

 private:
  Tensor Observations(const TensorMap& batch) const { return batch.at(name_).flatten(0, 1); }

  Workshop& workshop_;
  const std::string& name_;
  const Network& network_;
  Function features_;
  Function raw_features_;
  std::optional<RunningMoments> moments_;
};

}  // namespace greenroom
