#include "learner/losses/search_loss.h"

#include <cmath>
#include <numbers>

#include "ATen/ATen.h"

#include "learner/losses/ppo_loss.h"

namespace greenroom {

SearchResult SearchLoss(const SearchInputs& inputs, const SearchWeights& weights) {
  CheckSameShape("SearchLoss", 2,
                 {inputs.mean, inputs.log_std, inputs.search_mean, inputs.search_log_std});
  CheckSameShape(
      "SearchLoss", 1,
      {inputs.values, inputs.old_values, inputs.returns, inputs.valid, inputs.mean.select(1, 0)});
  const double unit_entropy = 0.5 * std::log(2 * std::numbers::pi * std::numbers::e);
  const Tensor miss = (inputs.mean - inputs.search_mean).square();
  const Tensor log_ratio = inputs.log_std - inputs.search_log_std;
  const Tensor kl =
      (0.5 * ((2 * log_ratio).expm1() + miss * (-2 * inputs.search_log_std).exp()) - log_ratio)
          .sum(1);
  const Tensor entropy = (inputs.log_std + unit_entropy).sum(1);
  const Tensor value_errors =
      ValueErrors(inputs.values, inputs.old_values, inputs.returns, weights.value_clip);
  const auto mean = [&](const Tensor& rows) {
    return MaskedMean(rows, inputs.valid, inputs.count);
  };
  const Tensor loss = mean(weights.value * value_errors +
                           weights.imitation * (kl + weights.entropy_share * entropy));

  const at::NoGradGuard no_gradients;
  return {loss, at::stack({mean(kl), mean(value_errors), mean(entropy), mean(miss.mean(1)),
                           mean(log_ratio.square().mean(1))})};
}

}  // namespace greenroom
