#pragma once

#include "learner/nn/collective.h"
#include "learner/nn/parameters.h"

namespace greenroom {

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double max_gradient_norm = 0;  // 0 for no clipping.
};

// Adam (Kingma and Ba, 2015) over a flat buffer. All of its state is tensors, and it reads none
// of them on the host.
class Adam {
 public:
  // A copy of the weights that follows them, by `rate` of the way at a step.
  struct Target {
    Tensor values;
    double rate;
  };

  // `parameters` and `collective` must outlive it.
  Adam(const Parameters& parameters, const AdamOptions& options, Collective& collective,
       Form form = Form::kPlain);

  // Averages the gradients over the learners, clips them, applies them, and zeroes them. Returns
  // their norm before clipping.
  Tensor Step(const Tensor& learning_rate) { return Step(learning_rate, form_); }
  Tensor Step(const Tensor& learning_rate, Form form, const Target& target = {});

  TensorMap State() const;

 private:
  Tensor PlainStep(const Tensor& learning_rate, const Target& target);
  Tensor FusedStep(const Tensor& learning_rate, const Target& target);

  const Parameters& parameters_;
  const AdamOptions options_;
  Collective& collective_;
  const Form form_;
  Tensor mean_;
  Tensor variance_;
  Tensor steps_;
};

}  // namespace greenroom
