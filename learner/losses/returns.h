// Targets for value functions. No gradient flows through them.
#pragma once

#include <string_view>
#include <tuple>

#include "learner/nn/tensors.h"

namespace greenroom {

// Each is float32 [T, B]. Flags are 0 or 1.
struct Steps {
  auto Tie() { return std::tie(rewards, terminated, truncated, valid); }

  Tensor rewards;
  Tensor terminated;  // Nothing follows, so nothing is bootstrapped.
  Tensor truncated;   // The episode is cut, and its last value stands in for the rest.
  Tensor valid;       // 0 for a row that only holds a final observation.
};

struct Targets {
  Tensor returns;
  Tensor advantages;  // 0 where a row is not valid.
};

// sums[t] = terms[t] + factors[t] · sums[t + 1], over [T, B].
Tensor TracedSum(const Tensor& terms, const Tensor& factors, Form form);

// Generalised advantage estimation (Schulman et al., 2016). `next_values[t]` is the value of the
// observation that followed step t.
Targets Gae(const Steps& steps, const Tensor& values, const Tensor& next_values, double gamma,
            double lambda, Form form);

struct VTraceOptions {
  double gamma = 0.99;
  double lambda = 1;
  double rho_clip = 1;
  double c_clip = 1;
  double policy_rho_clip = 1;
};

// V-trace (Espeholt et al., 2018). `log_rhos` is log π(a) - log μ(a), for learner π and behaviour
// μ.
Targets VTrace(const Steps& steps, const Tensor& values, const Tensor& next_values,
               const Tensor& log_rhos, const VTraceOptions& options, Form form);

// Each is [B]. A target is rewards + discounts · the value of the observation to bootstrap from.
struct NStepReturns {
  auto Tie() { return std::tie(rewards, discounts); }

  Tensor rewards;
  Tensor discounts;
};

// Sums each window of `steps` [n, B] as far as its episode goes.
NStepReturns NStep(const Steps& steps, double gamma, Form form = Form::kPlain);

// `mode` is "none", "clamp_one" or "soft_asymmetric".
Tensor ClipRewards(const Tensor& rewards, std::string_view mode);

}  // namespace greenroom
