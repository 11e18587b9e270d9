#pragma once

#include "learner/nn/tensors.h"

namespace greenroom {

// What learners must agree on passes through here. This base is for a learner that is alone.
class Collective {
 public:
  virtual ~Collective() = default;

  virtual int64_t size() const { return 1; }

  // Replaces the tensor's values with their sum over all learners.
  virtual void AllReduce(const Tensor& /*tensor*/) {}
};

}  // namespace greenroom
