#include "learner/nn/collective.h"

#include "ATen/ATen.h"

namespace greenroom {

void Collective::AllReduce(const Tensor& tensor) {
  if (size() == 1) return;
  const Tensor host = tensor.cpu();
  const auto count = static_cast<size_t>(host.numel());
  const absl::Status status = host.scalar_type() == at::kDouble
                                  ? peers_->AllReduce(std::span(host.data_ptr<double>(), count))
                                  : peers_->AllReduce(std::span(host.data_ptr<float>(), count));
  TORCH_CHECK(status.ok(), status.message());
  if (!tensor.is_cpu()) tensor.copy_(host);
}

Tensor Collective::Gather(const Tensor& value) {
  Tensors slots(size(), at::zeros_like(value));
  slots[rank()] = value.detach();
  Tensor all = at::stack(slots);
  AllReduce(all);
  return all;
}

Tensor Collective::Mean(const Tensor& value) {
  if (size() == 1) return value;
  Tensor share = (value.detach() / size()).contiguous();
  AllReduce(share);
  return share;
}

Tensor Collective::CountValid(const Tensor& valid) {
  return Mean(valid.sum()).clamp_min(1.0 / static_cast<double>(size()));
}

void Collective::CheckHealth() const {
  const absl::Status health = peers_ != nullptr ? peers_->Health() : absl::OkStatus();
  TORCH_CHECK(health.ok(), health.message());
}

}  // namespace greenroom
