#pragma once

#include "learner/group/peers.h"
#include "learner/nn/tensors.h"

namespace greenroom {

// What learners must agree on passes through here. This base sends it by way of the host.
class Collective {
 public:
  // Without `peers`, the learner is alone. They must outlive it.
  explicit Collective(Peers* peers = nullptr) : peers_(peers) {}
  virtual ~Collective() = default;

  int64_t rank() const { return peers_ != nullptr ? peers_->rank() : 0; }
  virtual int64_t size() const { return peers_ != nullptr ? peers_->size() : 1; }

  // Replaces the values of a contiguous float32 or float64 tensor with their sum over all learners.
  virtual void AllReduce(const Tensor& tensor);

  // Each learner's `value`, along a new first dimension.
  Tensor Gather(const Tensor& value);
  Tensor Mean(const Tensor& value);

  // A learner's share of all their `valid` rows. If each divides its own sum by this, the mean of
  // the results is the mean over all those rows.
  Tensor CountValid(const Tensor& valid);

  // The learner is busy for as long as it may be waiting for a sum, if only by way of its device.
  virtual void SetBusy(bool /*busy*/) {}

  // Throws if a learner has been lost or a sum was given up, since the results may then be wrong.
  virtual void CheckHealth() const;

 private:
  Peers* peers_;
};

}  // namespace greenroom
