// The terms of the losses that actors and critics of continuous actions have.
#pragma once

#include "learner/losses/returns.h"

namespace greenroom {

struct TwinResult {
  Tensor loss;        // The mean of weights · error², over both critics.
  Tensor errors;      // [N], the first's.
  Tensor mean_value;  // The first's.
};

// Two critics' `values`, [N, 1] each, against the same targets: rewards + discounts · next_values.
// The gradient flows only through `values`.
TwinResult TwinLoss(const Tensors& values, const NStepReturns& returns, const Tensor& next_values,
                    const Tensor& weights, Form form);

// [N]: the lesser of two critics' `values`, [N, 1] each, less temperature · log_probs. No gradient
// reaches the temperature, which is one number.
Tensor SoftValues(const Tensors& values, const Tensor& log_probs, const Tensor& temperature,
                  Form form);

// -mean(values): the loss that raises them.
Tensor NegativeMean(const Tensor& values, Form form);

}  // namespace greenroom
