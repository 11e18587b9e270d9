#include "learner/module/batch_norms.h"

#include "ATen/ATen.h"

#include "learner/algorithms/unit.h"

namespace greenroom {
namespace {

// A prime, so that evenly spread rows do not fall on the same few environments.
constexpr int64_t kMostRows = 509;

// The indices of valid rows, evenly spread, and how many rows each stands for. Their count does not
// depend on `valid`, so that a GPU can record this. One that comes again stands for none.
std::pair<Tensor, Tensor> SampleOf(const Tensor& valid) {
  const Tensor seen = (valid != 0).cumsum(0);
  const int64_t count = std::min(valid.size(0), kMostRows);
  const Tensor ranks = (at::arange(count + 1, seen.options()) * seen[-1]).div(count, "floor");
  return {at::searchsorted(seen, ranks.slice(0, 0, count) + 1).clamp_max(valid.size(0) - 1),
          ranks.diff().to(at::kDouble)};
}

}  // namespace

BatchNorms::BatchNorms(Workshop& workshop, const Node& module)
    : collective_(workshop.collective), program_(module.attributes, Form::kPlain) {
  const TensorMap& own = workshop.networks.at(workshop.plan.policy_network).parameters().named();
  std::vector<std::string> names;
  for (const Json& entry : module.attributes.at("weights")) {
    names.push_back(module.WeightName(entry.at("name").get<std::string>()));
    weights_.push_back(own.at(names.back()).detach());
  }
  for (const ModuleProgram::Norm& norm : program_.norms()) {
    for (const size_t number : {norm.mean, norm.variance})
      copies_[number] = CopiesOf(workshop, names.at(number - module.inputs.size()));
  }
}

void BatchNorms::Follow(const Tensors& inputs, const Tensor& valid) {
  const auto [rows, shares] = SampleOf(valid.flatten());
  Tensors sample;
  for (const Tensor& input : inputs) sample.push_back(input.index_select(0, rows));
  // Each layer sees what it will see once those before it have moved.
  program_.Run(sample, weights_, [&](const ModuleProgram::Norm& norm, const Tensors& values) {
    Move(norm, values, shares);
  });
}

void BatchNorms::Move(const ModuleProgram::Norm& norm, const Tensors& values,
                      const Tensor& shares) {
  const Tensor& input = values[norm.input];
  const auto [variance, mean] =
      at::var_mean(input.reshape({input.size(0), input.size(1), -1}), 2, /*unbiased=*/false);
  const Tensor wide = mean.to(at::kDouble);
  const Tensor sums =
      at::matmul(shares, at::stack({at::ones_like(wide), wide, variance + wide.square()}));
  collective_.AllReduce(sums);
  const Tensor moments = sums / sums[0].clamp_min(1);
  const Tensor rate = (norm.momentum * moments[0]).to(at::kFloat);  // 0 if no row was valid.
  const auto move = [&](size_t number, const Tensor& target) {
    const Tensor moved = values[number].lerp(target.to(at::kFloat), rate);
    for (const Tensor& copy : copies_.at(number)) copy.copy_(moved);
  };
  move(norm.mean, moments[1]);
  move(norm.variance, (moments[2] - moments[1].square()).clamp_min(0));
}

}  // namespace greenroom
