#pragma once

#include "learner/nn/tensors.h"
#include "learner/peers.h"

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
  virtual void AllReduce(const Tensor& tensor) {
    if (size() == 1) return;
    const Tensor host = tensor.cpu();
    const auto count = static_cast<size_t>(host.numel());
    const absl::Status status = host.scalar_type() == at::kDouble
                                    ? peers_->AllReduce(std::span(host.data_ptr<double>(), count))
                                    : peers_->AllReduce(std::span(host.data_ptr<float>(), count));
    TORCH_CHECK(status.ok(), status.message());
    if (!tensor.is_cpu()) tensor.copy_(host);
  }

 private:
  Peers* peers_;
};

}  // namespace greenroom
