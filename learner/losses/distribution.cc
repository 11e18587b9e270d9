#include "learner/losses/distribution.h"

#include <numbers>
#include <numeric>

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"
#include "learner/nn/fused/tape.h"
#include "policy/acting/heads.h"
#include "policy/acting/mask.h"

namespace greenroom {
namespace {

using kernels::kHalfLogTwoPi;

ActionStatistics PlainCategorical(const Tensor& logits, const Tensor& actions, const Tensors& old) {
  const Tensor log_p = logits.log_softmax(1);
  ActionStatistics result = {log_p.gather(1, actions.unsqueeze(1)).squeeze(1),
                             -(log_p.exp() * log_p).sum(1)};
  if (!old.empty()) {
    const Tensor old_log_p = old[0].log_softmax(1);
    result.kl = (old_log_p.exp() * (old_log_p - log_p)).sum(1);
  }
  return result;
}

ActionStatistics PlainGaussian(const Tensor& mean, const Tensor& log_std, const Tensor& actions,
                               const Tensors& old) {
  const Tensor precision = (-2 * log_std).exp();
  ActionStatistics result = {
      (-0.5 * (actions - mean).square() * precision - log_std - kHalfLogTwoPi).sum(1),
      (log_std + (0.5 + kHalfLogTwoPi)).sum(1)};
  if (!old.empty()) {
    const Tensor spread = (2 * old[1]).exp() + (old[0] - mean).square();
    result.kl = (log_std - old[1] + 0.5 * spread * precision - 0.5).sum(1);
  }
  return result;
}

// A fused node's three results, [N] each.
struct Results {
  explicit Results(const Tensor& parameter)
      : tensors{NewFloats({parameter.size(0)}, parameter.device()),
                NewFloats({parameter.size(0)}, parameter.device()),
                NewFloats({parameter.size(0)}, parameter.device())} {}

  kernels::PerResult<float> Arrays() const {
    return {Out(tensors[0]), Out(tensors[1]), Out(tensors[2])};
  }
  ActionStatistics Take(bool has_kl) const {
    return {tensors[0], tensors[1], has_kl ? tensors[2] : Tensor()};
  }

  Tensors tensors;
};

// For the derivatives of the three results by `parameter`.
Tensor NewSlopes(const Tensor& parameter) {
  return NewFloats({3, parameter.size(0), parameter.size(1)}, parameter.device());
}

kernels::PerResult<float> ArraysOf(const Tensor& slopes) {
  return {Out(slopes), Out(slopes) + slopes.stride(0), Out(slopes) + 2 * slopes.stride(0)};
}

// The gradient of a result that nothing used is 0.
Tensor OrZeros(const Tensor& gradient, at::IntArrayRef shape, const Tensor& like) {
  return gradient.defined() ? gradient : like.new_zeros(shape);
}

// The backward pass of a node that has stored its slopes by each parameter.
Backward ChainRule(Tensors all_slopes) {
  return [all_slopes = std::move(all_slopes)](const Tensors& gradients) {
    const int64_t rows = all_slopes[0].size(1);
    const int64_t width = all_slopes[0].size(2);
    KernelInputs in;
    const auto by = [&](size_t result) {
      return in(OrZeros(gradients[result], {rows}, all_slopes[0]));
    };
    const kernels::PerResult<const float> incoming = {by(0), by(1), by(2)};
    Tensors results;
    for (const Tensor& slopes : all_slopes) {
      results.push_back(NewFloats({rows, width}, slopes.device()));
      Launch(kernels::ChainRule{width, incoming, ArraysOf(slopes), Out(results.back())}, rows,
             slopes.device());
    }
    return results;
  };
}

ActionStatistics FusedCategorical(const Tensor& logits, const Tensor& actions, const Tensors& old) {
  const int64_t width = logits.size(1);
  const Tensor taken = actions.contiguous();
  const std::span<const int64_t> numbers(taken.data_ptr<int64_t>(), taken.numel());
  if (taken.is_cpu()) {
    Perform([numbers, width] {
      for (const int64_t action : numbers)
        TORCH_CHECK(action >= 0 && action < width, "action ", action, " is not among ", width);
    });
  }
  const Results results(logits);
  const Tensor slopes = NewSlopes(logits);
  KernelInputs in;
  Launch(kernels::Categorical{width, in(logits), in(old.empty() ? logits : old[0]), numbers.data(),
                              results.Arrays(), ArraysOf(slopes)},
         logits.size(0), logits.device());
  AttachBackward("FusedCategorical", {logits}, results.tensors, ChainRule({slopes}));
  return results.Take(!old.empty());
}

ActionStatistics FusedGaussian(const Tensors& parameters, const Tensor& actions,
                               const Tensors& old) {
  const Results results(actions);
  const Tensors slopes = {NewSlopes(actions), NewSlopes(actions)};
  KernelInputs in;
  const float* mean = in(parameters[0]);
  const float* log_std = in(parameters[1]);
  Launch(kernels::Gaussian{actions.size(1), mean, log_std, old.empty() ? mean : in(old[0]),
                           old.empty() ? log_std : in(old[1]), in(actions), results.Arrays(),
                           ArraysOf(slopes[0]), ArraysOf(slopes[1])},
         actions.size(0), actions.device());
  AttachBackward("FusedGaussian", parameters, results.tensors, ChainRule(slopes));
  return results.Take(!old.empty());
}

SquashedSample FusedSquashed(const Tensor& mean, const Tensor& log_std, const Tensor& noise) {
  const int64_t rows = mean.size(0);
  const at::Device device = mean.device();
  SquashedSample sample = {NewFloats(mean.sizes(), device), NewFloats({rows}, device)};
  const Tensor offsets = NewFloats(mean.sizes(), device);
  const Floats raw_log_std(log_std);
  KernelInputs in;
  Launch(kernels::Squashed{mean.size(1), kLeastLogStd, kMostLogStd, in(mean), raw_log_std.data(),
                           in(noise), Out(sample.actions), Out(offsets), Out(sample.log_probs)},
         rows, device);
  AttachBackward(
      "FusedSquashed", {mean, log_std}, {sample.actions, sample.log_probs},
      [=, actions = sample.actions.tensor_data()](const Tensors& gradients) {
        Tensors results = {NewFloats(actions.sizes(), device), NewFloats(actions.sizes(), device)};
        KernelInputs held;
        Launch(kernels::SquashedBackward{actions.size(1), kLeastLogStd, kMostLogStd,
                                         raw_log_std.data(), held(actions), held(offsets),
                                         held(OrZeros(gradients[0], actions.sizes(), actions)),
                                         held(OrZeros(gradients[1], {rows}, actions)),
                                         Out(results[0]), Out(results[1])},
               rows, device);
        return results;
      });
  return sample;
}

}  // namespace

ActionStatistics EvaluateActions(std::string_view distribution, const Tensors& parameters,
                                 const Tensor& actions, const Tensors& old_parameters, Form form) {
  const bool categorical = distribution == "categorical";
  TORCH_CHECK(categorical || distribution == "gaussian", "unknown distribution ", distribution);
  TORCH_CHECK(parameters.size() == (categorical ? 1 : 2) &&
                  (old_parameters.empty() || old_parameters.size() == parameters.size()),
              "wrong number of parameters for a ", distribution);
  for (const Tensor& old : old_parameters)
    CheckSameShape("EvaluateActions", 2, {parameters[0], old});
  if (categorical) {
    TORCH_CHECK(
        parameters[0].dim() == 2 && actions.dim() == 1 && actions.size(0) == parameters[0].size(0),
        "EvaluateActions got logits ", parameters[0].sizes(), " and actions ", actions.sizes());
    return (form == Form::kFused ? FusedCategorical : PlainCategorical)(parameters[0], actions,
                                                                        old_parameters);
  }
  const Tensor flat = actions.dim() == 2 ? actions : actions.reshape({actions.size(0), -1});
  CheckSameShape("EvaluateActions", 2, {parameters[0], parameters[1], flat});
  return form == Form::kFused ? FusedGaussian(parameters, flat, old_parameters)
                              : PlainGaussian(parameters[0], parameters[1], flat, old_parameters);
}

void Accumulate(const ActionStatistics& part, ActionStatistics& total) {
  if (!total.log_prob.defined()) {
    total = part;
    return;
  }
  total = {total.log_prob + part.log_prob, total.entropy + part.entropy,
           part.kl.defined() ? total.kl + part.kl : Tensor()};
}

// Neighbouring elements of one count are evaluated together, as so many more rows.
ActionStatistics EvaluateMultiCategorical(const Tensor& logits, const std::vector<int64_t>& counts,
                                          const Tensor& actions, const Tensors& old_parameters,
                                          Form form) {
  TORCH_CHECK(logits.dim() == 2 && actions.dim() == 2 && actions.size(1) == std::ssize(counts) &&
                  logits.size(1) == std::reduce(counts.begin(), counts.end()),
              "EvaluateMultiCategorical got logits ", logits.sizes(), " and actions ",
              actions.sizes());
  ActionStatistics total;
  for (int64_t first = 0, offset = 0; first < std::ssize(counts);) {
    const int64_t count = counts[first];
    int64_t run = 1;
    while (first + run < std::ssize(counts) && counts[first + run] == count) ++run;
    const auto own = [&](const Tensor& x) {
      return x.narrow(1, offset, run * count).reshape({-1, count});
    };
    const auto sum = [&](const Tensor& x) { return x.defined() ? x.view({-1, run}).sum(1) : x; };
    const ActionStatistics part =
        EvaluateActions("categorical", {own(logits)}, actions.narrow(1, first, run).flatten(),
                        old_parameters.empty() ? Tensors() : Tensors{own(old_parameters[0])}, form);
    Accumulate({sum(part.log_prob), sum(part.entropy), sum(part.kl)}, total);
    first += run;
    offset += run * count;
  }
  return total;
}

Tensor LogBarrier(const Tensor& logits) {
  return -at::where(logits > kMaskedScore, logits.log_softmax(1), 0).sum(1);
}

SquashedSample SampleSquashed(const Tensor& mean, const Tensor& log_std, const Tensor& noise,
                              Form form) {
  CheckSameShape("SampleSquashed", 2, {mean, log_std, noise});
  if (form == Form::kFused) return FusedSquashed(mean, log_std, noise);
  const Tensor kept_log_std = log_std.clamp(kLeastLogStd, kMostLogStd);
  const Tensor x = at::addcmul(mean, kept_log_std.exp(), noise);
  // log(1 - tanh(x)²) is 2·(log 2 + x - softplus(2x)), which stays finite where tanh(x) rounds
  // to 1.
  const Tensor constant = -0.5 * noise.square() - (kHalfLogTwoPi + 2 * std::numbers::ln2);
  return {x.tanh(), (constant - kept_log_std + 2 * (at::softplus(2 * x) - x)).sum(1)};
}

}  // namespace greenroom
