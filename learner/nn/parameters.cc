#include "learner/nn/parameters.h"

#include "ATen/ATen.h"

namespace greenroom {
namespace {

constexpr int64_t kFloatsPerCacheLine = 16;

// Saxe, McClelland and Ganguli (2014).
Tensor Orthogonal(const Shape& shape, double gain, Random& random) {
  if (shape.size() > 2) {  // A convolution's filters.
    return Orthogonal({shape[0], ElementCount(shape) / shape[0]}, gain, random).reshape(shape);
  }
  const Tensor tall = at::empty({std::ranges::max(shape), std::ranges::min(shape)}, at::kDouble);
  std::generate_n(tall.data_ptr<double>(), tall.numel(), [&] { return random.Normal(); });
  const auto [q, r] = at::linalg_qr(tall);
  const Tensor matrix = gain * q * r.diagonal().sign();
  return (shape[0] < shape[1] ? matrix.t() : matrix).to(at::kFloat);
}

Tensor Initial(const Shape& shape, const WeightRule& rule, Random& random) {
  if (rule.kind == WeightRule::Kind::kOrthogonal) return Orthogonal(shape, rule.value, random);
  return at::full(shape, rule.value, at::kFloat);
}

}  // namespace

Parameters::Parameters(const Schema& schema, const std::map<std::string, WeightRule>& rules,
                       Random& random, at::Device device) {
  int64_t size = 0;
  for (const auto& [name, type] : schema) {
    named_[name] = Initial(type.shape, rules.at(name), random).to(device);
    if (rules.at(name).kind == WeightRule::Kind::kStatistic) continue;
    slots_[name] = {size, type.shape};
    size += (ElementCount(type.shape) + kFloatsPerCacheLine - 1) / kFloatsPerCacheLine *
            kFloatsPerCacheLine;
  }
  values_ = at::zeros({size}, at::device(device).dtype(at::kFloat));
  gradients_ = at::zeros_like(values_);
  const TensorMap gradients = Split(gradients_);
  for (const auto& [name, view] : Split(values_)) {
    // A leaf that autograd does not know for a view, and whose gradient it adds to in place.
    Tensor leaf = view.copy_(named_[name]).variable_data().set_requires_grad(true);
    leaf.mutable_grad() = gradients.at(name).variable_data();
    named_[name] = leaf;
  }
}

TensorMap Parameters::Split(const Tensor& flat) const {
  TensorMap views;
  for (const auto& [name, slot] : slots_) {
    views[name] = flat.narrow(0, slot.offset, ElementCount(slot.shape)).view(slot.shape);
  }
  return views;
}

}  // namespace greenroom
