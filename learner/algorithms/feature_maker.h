#pragma once

#include <optional>

#include "learner/algorithms/unit.h"
#include "learner/module/batch_norms.h"
#include "learner/nn/running_moments.h"

namespace greenroom {

// The stacks [T + 1, B, depth, ...] of an on-policy batch's `frames` [T + 1, B, ...], as its actors
// saw them. `history` is [1, B, depth - 1, ...], and `valid` [T, B].
Tensor StackFrames(const Tensor& history, const Tensor& frames, const Tensor& valid);

// The names of `trunk`, and of the mask if `policy` has one. Both forms put them in one order.
std::vector<std::string> WithMask(const std::string& trunk, const PolicyDescription& policy);
Tensors WithMask(const Tensor& trunk, Tensors masks);

// Turns a batch's observations into what the first learned layers take, as the policy's network
// does, and keeps that network's normalisers and its boxes' units.
class FeatureMaker {
 public:
  explicit FeatureMaker(Workshop& workshop);

  // The plan's encoder_inputs, each [rows · B, ...]. Images are still as they came. Any
  // kCriticState comes last, normalised.
  Tensors Make(const TensorMap& batch) const;

  // The action masks, [rows · B, ...], or nothing if the environment has none.
  Tensors Masks(const TensorMap& batch) const;

  // The function from Make's results to NetworkBuilder::kFeatures, with the weights of `network`.
  // Any kCriticState rides at the end of each row.
  Function Encoder(const std::string& network, Network::Weights weights) const;

  bool normalizes() const {
    return moments_ || critic_moments_ || !units_.empty() || !images_.empty() || norms_;
  }

  // Counts the observations where `valid`, which covers the first rows, is 1.
  void UpdateStatistics(const TensorMap& batch, const Tensor& valid);

  // Adds all that it keeps to an update's `state`.
  void AddState(TensorMap& state) const;

 private:
  struct ImageNormalizer {
    std::string leaf;
    Function make_image;
    // One for each network, since critics and targets have encoders of their own.
    Tensors means;
    Tensors variances;
    RunningMoments moments;  // Of each pixel.
  };

  void UpdateMoments(const TensorMap& batch, const Tensor& valid);
  void UpdateImageStatistics(ImageNormalizer& image, const TensorMap& batch, const Tensor& valid);
  bool HoldsSingleFrames() const;
  Tensor CriticState(const TensorMap& batch) const;
  Tensors Observations(const TensorMap& batch, const std::vector<std::string>& names) const;

  Workshop& workshop_;
  const NetworkPlan& plan_;
  std::vector<std::string> leaves_;
  Function inputs_;
  std::vector<BoxUnit> units_;
  std::vector<ImageNormalizer> images_;
  std::optional<BatchNorms> norms_;               // If a module has some that move.
  std::optional<RunningMoments> critic_moments_;  // Of kCriticState, if there is one.
  // With a normaliser:
  std::vector<std::string> normalized_leaves_;
  Function raw_features_;
  Tensor mean_;
  Tensor variance_;
  std::optional<RunningMoments> moments_;
};

}  // namespace greenroom
