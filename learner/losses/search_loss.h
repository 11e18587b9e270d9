#pragma once

#include <array>

#include "learner/nn/tensors.h"

namespace greenroom {

// A mean and a log standard deviation are [N, D], and the rest [N].
struct SearchInputs {
  Tensor search_mean;
  Tensor search_log_std;
  Tensor old_values;
  Tensor returns;
  Tensor valid;
  // The gradient flows through these.
  Tensor mean;
  Tensor log_std;
  Tensor values;
  Tensor count;  // If defined, what sums over the valid rows are divided by.
};

struct SearchWeights {
  double value_clip = 0;  // 0 for none.
  double value = 0.5;
  double imitation = 1;
  double entropy_share = 0;
};

struct SearchResult {
  static constexpr std::array<const char*, 5> kNames = {"search_kl", "search_value_loss",
                                                        "search_entropy", "search_mean_error",
                                                        "search_log_std_error"};

  Tensor loss;
  Tensor statistics;  // Unweighted, in the order of kNames.
};

// The loss of "Policy Optimization by Local Improvement through Search", as a mean over the valid
// rows: value · PPO's value loss + imitation · (KL(policy ‖ search) + entropy_share · H(policy)).
SearchResult SearchLoss(const SearchInputs& inputs, const SearchWeights& weights);

}  // namespace greenroom
