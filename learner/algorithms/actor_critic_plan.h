// What the plans of PPO, IMPALA, A3C and PQN share.
#pragma once

#include <algorithm>
#include <string>

#include "learner/config.h"

namespace greenroom {

// The names of the one network, and of its state value [1].
inline constexpr const char* kActorCritic = "actor_critic";
inline constexpr const char* kValue = "value";

// Normalised rewards are held within this.
inline constexpr double kRewardLimit = 10;

// An algorithm sets its own defaults before it declares them.
struct ActorCriticOptions {
  void Declare(Options options);
  void DeclareForValues(Options options);  // Without the weights of a policy's losses.

  int64_t rollout_steps = 0;
  double gamma = 0.99;
  double lambda = 1;
  Schedule learning_rate;
  double adam_epsilon = 1e-5;
  double max_grad_norm = 0;
  double policy_weight = 1;
  Schedule entropy_weight;
  std::optional<int64_t> warm_up_steps;
  bool normalize_observations = true;
  bool normalize_rewards = true;
  std::string reward_clipping = "none";
};

// Several passes over each batch, in minibatches.
struct MinibatchOptions {
  void Declare(Options options);
  absl::Status Resolve(const Config& config);

  GrantRules Grants() const { return {chunks_per_batch.value_or(1), max_lag}; }
  int64_t EncodedRows(const Config& config, const ActorCriticOptions& common) const {
    return config.network.lstm > 0 ? std::max(batch_size, common.rollout_steps) : batch_size;
  }

  std::optional<int64_t> chunks_per_batch;
  int64_t max_lag = 0;
  int64_t epochs = 1;
  int64_t batch_size = 1;
};

// One optimiser step on each batch, from actors that never wait for the newest policy.
class AsynchronousAlgorithm : public Algorithm {
 public:
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  ActorCriticOptions common;
  std::optional<int64_t> batch_size;
  std::optional<int64_t> max_lag;
};

// A categorical or Gaussian head for each leaf of the action, on the value `trunk`.
std::vector<Head> AddHeads(NetworkBuilder& builder, const std::string& trunk, const EnvSpec& spec,
                           double initial_std);

// A policy's hidden layers and any memory, on the features. Returns their last value.
std::string AddPolicyLayers(NetworkBuilder& builder, const NetworkOptions& shape);

// Those layers and heads, and a value function. Chunks record
// each whole action's log-probability.
absl::StatusOr<Plan> PlanActorCritic(const Config& config, const EnvSpec& spec,
                                     const ActorCriticOptions& options, const GrantRules& grants);

}  // namespace greenroom
