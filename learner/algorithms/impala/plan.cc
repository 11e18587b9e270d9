#include "learner/algorithms/impala/plan.h"

namespace greenroom {

void Impala::Declare(Options options) {
  common.Declare(options);
  options
      .Add("batch_size", batch_size,
           "Rows in one optimiser step: a multiple of `rollout_steps` × `envs_per_actor`. By "
           "default, one such "
           "chunk for each of `actors`.")
      .Between(1, 1e12);
  options
      .Add("max_lag", max_lag,
           "How many policies old a chunk may be. By default it grows with the live actors.")
      .Between(0, 1e6);
  options.Add("baseline_weight", baseline_weight, "Weight of half the squared value error.")
      .AtLeast(0);
  options.Add("rho_clip", rho_clip, "The largest importance weight in the value's target.")
      .Above(0);
  options.Add("c_clip", c_clip, "The largest importance weight in the trace.").Above(0);
  options
      .Add("policy_rho_clip", policy_rho_clip,
           "The largest importance weight in the policy gradient.")
      .Above(0);
}

absl::Status Impala::Resolve(Config& config) {
  const int64_t chunk = common.rollout_steps * config.envs_per_actor;
  if (!batch_size) batch_size = chunk * config.actors;
  if (*batch_size % chunk == 0) return absl::OkStatus();
  return Invalid("impala.batch_size (", *batch_size,
                 ") must be a multiple of impala.rollout_steps × ", "envs_per_actor (", chunk,
                 "), such as ", (*batch_size / chunk + 1) * chunk);
}

absl::StatusOr<Plan> Impala::MakePlan(const Config& config, const EnvSpec& spec) const {
  const int64_t chunk = common.rollout_steps * config.envs_per_actor;
  return PlanActorCritic(config, spec, common, {batch_size.value_or(chunk) / chunk, max_lag});
}

namespace {

const bool kRegistered =
    Registry<AlgorithmDefinition>::Add("impala", {[] { return std::make_unique<Impala>(); }});

}  // namespace
}  // namespace greenroom
