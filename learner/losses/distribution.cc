#include "learner/losses/distribution.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "ATen/ATen.h"

#include "learner/nn/fused_node.h"
#include "policy/head.h"

namespace greenroom {
namespace {

constexpr float kHalfLogTwoPi = 0.9189385332F;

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

// The three results of a fused node, as tensors and as arrays.
struct Results {
  explicit Results(int64_t rows)
      : tensors{NewFloats({rows}), NewFloats({rows}), NewFloats({rows})} {}

  void Set(int64_t row, float log_prob_value, float entropy_value, float kl_value) const {
    log_prob[row] = log_prob_value;
    entropy[row] = entropy_value;
    kl[row] = kl_value;
  }
  ActionStatistics Take(bool has_kl) const {
    return {tensors[0], tensors[1], has_kl ? tensors[2] : Tensor()};
  }

  Tensors tensors;
  float* log_prob = tensors[0].data_ptr<float>();
  float* entropy = tensors[1].data_ptr<float>();
  float* kl = tensors[2].data_ptr<float>();
};

// The backward pass of a node that has stored, for each input, the derivatives [3, N, width] of
// each row's three results.
Backward ChainRule(Tensors derivatives) {
  return [derivatives = std::move(derivatives)](const Tensors& gradients) {
    Tensors results;
    for (const Tensor& derivative : derivatives) {
      const int64_t rows = derivative.size(1);
      const int64_t width = derivative.size(2);
      auto* sum = results.emplace_back(NewFloats({rows, width})).data_ptr<float>();
      std::fill_n(sum, rows * width, 0);
      for (int64_t which = 0; which < 3; ++which) {
        if (!gradients[which].defined()) continue;
        const Floats gradient(gradients[which]);
        const float* slope = derivative.data_ptr<float>() + which * rows * width;
        for (int64_t row = 0; row < rows; ++row) {
          for (int64_t i = row * width; i < (row + 1) * width; ++i)
            sum[i] += gradient[row] * slope[i];
        }
      }
    }
    return results;
  };
}

// Fills `p` with the softmax of `logits`, and returns what to subtract from a logit for its
// logarithm.
float Softmax(const float* logits, std::span<float> p) {
  const float highest = *std::max_element(logits, logits + p.size());
  float total = 0;
  for (size_t i = 0; i < p.size(); ++i) total += p[i] = std::exp(logits[i] - highest);
  for (float& probability : p) probability /= total;
  return highest + std::log(total);
}

ActionStatistics FusedCategorical(const Tensor& logits_tensor, const Tensor& actions_tensor,
                                  const Tensors& old) {
  const int64_t rows = logits_tensor.size(0);
  const int64_t width = logits_tensor.size(1);
  const Floats logits(logits_tensor);
  const Floats old_logits(old.empty() ? logits_tensor : old[0]);
  const auto actions = actions_tensor.accessor<int64_t, 1>();
  const Results results(rows);
  const Tensor derivatives = NewFloats({3, rows, width});
  auto* slopes = derivatives.data_ptr<float>();
  std::vector<float> p(width);
  std::vector<float> old_p(width);
  for (int64_t row = 0, start = 0; row < rows; ++row, start += width) {
    TORCH_CHECK(actions[row] >= 0 && actions[row] < width, "action ", actions[row],
                " is not among ", width);
    const float shift = Softmax(logits.data() + start, p);
    const float old_shift = old.empty() ? 0 : Softmax(old_logits.data() + start, old_p);
    float entropy = 0;
    float kl = 0;
    for (int64_t i = 0; i < width; ++i) {
      const float log_p = logits[start + i] - shift;
      entropy -= p[i] * log_p;
      kl += old_p[i] * (old_logits[start + i] - old_shift - log_p);
    }
    results.Set(row, logits[start + actions[row]] - shift, entropy, kl);
    for (int64_t i = 0; i < width; ++i) {
      slopes[start + i] = static_cast<float>(i == actions[row]) - p[i];
      slopes[rows * width + start + i] = -p[i] * (logits[start + i] - shift + entropy);
      slopes[2 * rows * width + start + i] = p[i] - old_p[i];
    }
  }
  if (at::GradMode::is_enabled() && logits_tensor.requires_grad()) {
    AttachBackward("FusedCategorical", {logits_tensor}, results.tensors, ChainRule({derivatives}));
  }
  return results.Take(!old.empty());
}

ActionStatistics FusedGaussian(const Tensors& parameters, const Tensor& actions_tensor,
                               const Tensors& old) {
  const int64_t rows = actions_tensor.size(0);
  const int64_t width = actions_tensor.size(1);
  const int64_t size = rows * width;
  const Floats mean(parameters[0]);
  const Floats log_std(parameters[1]);
  const Floats old_mean = old.empty() ? mean : Floats(old[0]);
  const Floats old_log_std = old.empty() ? log_std : Floats(old[1]);
  const Floats actions(actions_tensor);
  const Results results(rows);
  const Tensors derivatives = {NewFloats({3, rows, width}), NewFloats({3, rows, width})};
  auto* by_mean = derivatives[0].data_ptr<float>();
  auto* by_log_std = derivatives[1].data_ptr<float>();
  for (int64_t row = 0; row < rows; ++row) {
    float log_prob = 0;
    float entropy = 0;
    float kl = 0;
    for (int64_t i = row * width; i < (row + 1) * width; ++i) {
      const float precision = std::exp(-2 * log_std[i]);
      const float error = actions[i] - mean[i];
      const float drift = mean[i] - old_mean[i];
      const float spread = std::exp(2 * (old_log_std[i] - log_std[i])) + drift * drift * precision;
      log_prob -= 0.5F * error * error * precision + log_std[i] + kHalfLogTwoPi;
      entropy += log_std[i] + 0.5F + kHalfLogTwoPi;
      kl += log_std[i] - old_log_std[i] + 0.5F * (spread - 1);
      by_mean[i] = error * precision;
      by_mean[size + i] = 0;
      by_mean[2 * size + i] = drift * precision;
      by_log_std[i] = error * error * precision - 1;
      by_log_std[size + i] = 1;
      by_log_std[2 * size + i] = 1 - spread;
    }
    results.Set(row, log_prob, entropy, kl);
  }
  if (at::GradMode::is_enabled() && std::ranges::any_of(parameters, &Tensor::requires_grad)) {
    AttachBackward("FusedGaussian", parameters, results.tensors, ChainRule(derivatives));
  }
  return results.Take(!old.empty());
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

SquashedSample SampleSquashed(const Tensor& mean, const Tensor& log_std, const Tensor& noise) {
  CheckSameShape("SampleSquashed", 2, {mean, log_std, noise});
  const Tensor kept_log_std = log_std.clamp(kLeastLogStd, kMostLogStd);
  const Tensor x = at::addcmul(mean, kept_log_std.exp(), noise);
  // log(1 - tanh(x)²) is 2·(log 2 + x - softplus(2x)), which stays finite where tanh(x) rounds
  // to 1.
  const Tensor constant = -0.5 * noise.square() - (kHalfLogTwoPi + 2 * std::numbers::ln2);
  return {x.tanh(), (constant - kept_log_std + 2 * (at::softplus(2 * x) - x)).sum(1)};
}

}  // namespace greenroom
