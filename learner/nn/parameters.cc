#include "learner/nn/parameters.h"

#include "ATen/ATen.h"

namespace greenroom {
namespace {

constexpr int64_t kFloatsPerCacheLine = 16;

// About a third of a second. The work is rows · columns².
constexpr int64_t kMostWorkForQr = int64_t{1} << 30;
constexpr int64_t kRowsMixedTogether = 64;

// Each gives orthogonal columns of length `gain`.
Tensor ByQr(int64_t rows, int64_t columns, double gain, Random& random) {
  const Tensor tall = at::empty({rows, columns}, at::kDouble);
  std::generate_n(tall.data_ptr<double>(), tall.numel(), [&] { return random.Normal(); });
  const auto [q, r] = at::linalg_qr(tall);
  return gain * q * r.diagonal().sign();
}

// Shuffles the rows of the identity and rotates them in small groups, until each number has spread
// over its whole column.
Tensor ByMixing(int64_t rows, int64_t columns, double gain, Random& random) {
  const int64_t whole = rows / kRowsMixedTogether * kRowsMixedTogether;
  Tensor matrix = at::zeros({rows, columns}, at::kFloat);
  Tensor shuffled = at::empty_like(matrix);
  matrix.diagonal().fill_(gain);
  const Tensor order = at::arange(rows, at::kLong);
  for (int64_t reach = 1; reach < 8 * rows; reach *= kRowsMixedTogether) {
    random.Shuffle({order.data_ptr<int64_t>(), static_cast<size_t>(rows)});
    at::index_select_out(shuffled, matrix, 0, order);
    const Tensor rotation = ByQr(kRowsMixedTogether, kRowsMixedTogether, 1, random).to(at::kFloat);
    for (int64_t row = 0; row < whole; row += kRowsMixedTogether) {
      Tensor group = matrix.narrow(0, row, kRowsMixedTogether);
      at::mm_out(group, rotation, shuffled.narrow(0, row, kRowsMixedTogether));
    }
    matrix.slice(0, whole).copy_(shuffled.slice(0, whole));
  }
  return matrix;
}

// Saxe, McClelland and Ganguli (2014).
Tensor Orthogonal(const Shape& shape, double gain, Random& random) {
  if (shape.size() > 2) {  // A convolution's filters.
    return Orthogonal({shape[0], ElementCount(shape) / shape[0]}, gain, random).reshape(shape);
  }
  const auto [columns, rows] = std::ranges::minmax(shape);
  const auto make = rows * columns * columns <= kMostWorkForQr ? ByQr : ByMixing;
  const Tensor matrix = make(rows, columns, gain, random);
  return (shape[0] < shape[1] ? matrix.t() : matrix).to(at::kFloat);
}

Tensor Initial(const ColumnType& type, const WeightRule& rule, Random& random) {
  const Shape& shape = type.shape;
  if (rule.given) {
    TORCH_CHECK(rule.given->type() == type, "a weight of ", type.ToString(), " was given as ",
                rule.given->type().ToString());
    return View(*rule.given).clone();
  }
  if (type.dtype != DType::kFloat32) return View(Column(type)).clone();
  if (rule.kind == WeightRule::Kind::kOrthogonal) return Orthogonal(shape, rule.value, random);
  return at::full(shape, rule.value, at::kFloat);
}

}  // namespace

Parameters::Parameters(const Schema& schema, const std::map<std::string, WeightRule>& rules,
                       Random& random, at::Device device) {
  int64_t size = 0;
  for (const auto& [name, type] : schema) {
    named_[name] = Initial(type, rules.at(name), random).to(device);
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
