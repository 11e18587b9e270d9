#pragma once

#include "learner/nn/collective.h"

namespace greenroom {

// The mean and variance of every row seen so far, in float64. They start at 0 and 1.
class RunningMoments {
 public:
  RunningMoments(int64_t size, at::Device device);

  // `rows` is [count, size]. Only those where `valid` [count] is 1 count.
  void Update(const Tensor& rows, const Tensor& valid, Collective& collective);

  const Tensor& mean() const { return mean_; }
  const Tensor& variance() const { return variance_; }
  TensorMap State() const { return {{"count", count_}, {"mean", mean_}, {"variance", variance_}}; }

 private:
  Tensor count_;
  Tensor mean_;
  Tensor variance_;
};

}  // namespace greenroom
