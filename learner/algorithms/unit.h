// The learner's side of learner/store/units.h.
#pragma once

#include <string>
#include <vector>

#include "learner/algorithms/update.h"
#include "learner/store/units.h"

namespace greenroom {

// The weight `name` of each network that has one.
Tensors CopiesOf(const Workshop& workshop, const std::string& name);

// Brings the largest number seen in a box to between 1/2 and 1, by way of the weight `scale` of the
// `node` that reads it. That starts at 1 over the box's bound.
class BoxUnit {
 public:
  BoxUnit(Workshop& workshop, const Node& node);

  const std::string& name() const { return name_; }
  const Tensor& state() const { return unit_; }

  void Follow(const TensorMap& batch);

 private:
  Workshop& workshop_;
  std::string leaf_;
  std::string name_;
  double first_scale_;
  Tensors scales_;
  Tensor unit_;
};

// It is 1 for rewards of a usual size, and otherwise brings them to such a size.
class RewardUnit {
 public:
  // `value_layers` make values in this unit. When it grows they shrink to match, so that what they
  // have learned stays true, as in PopArt (van Hasselt et al., 2016).
  RewardUnit(Workshop& workshop, const std::vector<std::string>& value_layers);

  const Tensor& state() const { return unit_; }
  // As of the last Follow. It is 1 until a reward has been seen.
  const Tensor& value() const { return value_; }

  void Follow(const Steps& steps);

 private:
  Workshop& workshop_;
  Tensors value_weights_;
  Tensors published_;
  Tensor unit_;
  Tensor value_;
};

}  // namespace greenroom
