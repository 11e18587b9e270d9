// What the plans of DQN, R2D2, D4PG, TD3, SAC and IQL share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "learner/config.h"

namespace greenroom {

// The names of networks. A target copy of one is "target_" and its name.
inline constexpr const char* kActor = "actor";
inline constexpr const char* kCritic = "critic";

inline constexpr double kValueGain = 0.1;  // Of a layer that makes values.

// A categorical value distribution's atoms. Its network has them as the weight kSupport.
struct SupportOptions {
  void Declare(Options options, int64_t least_atoms);
  absl::Status Check(const Config& config, double gamma) const;

  int64_t atoms = 51;
  std::optional<double> v_min;
  std::optional<double> v_max;
};

// For a network with a memory, whose items are sequences.
struct SequenceShape {
  void DeclareSequences(Options options);
  absl::Status ResolveSequences(int64_t n_step, Config& config);

  int64_t stride() const { return sequence_length - overlap.value_or(sequence_length / 2); }

  int64_t sequence_length = 16;
  int64_t burn_in = 8;
  std::optional<int64_t> overlap;
};

// Adds the value kQ: the expectation of each run of `atoms` of `logits`.
inline constexpr const char* kQ = "q";
inline constexpr const char* kSupport = "q.support";
void AddExpectation(NetworkBuilder& builder, const std::string& logits, int64_t atoms);

// The last layers of a network that values each action.
inline constexpr const char* kLogits = "logits";
struct ActionValueHead {
  void Declare(Options options);

  // Adds kQ for each action. With more than one atom, it is the expectation of kLogits.
  void Add(NetworkBuilder& builder, const std::string& trunk, const EnvSpec& spec,
           int64_t atoms) const;

  // The layers that end in kQ, with one atom.
  std::vector<std::string> Layers(const EnvSpec& spec) const;

  // The mean advantage moves with the mask, and a state value that never sees the mask cannot make
  // up for it. Unless the observation implies the mask, that bends the values out of order.
  bool Duels(const EnvSpec& spec) const { return dueling.value_or(!spec.masked()); }

  std::optional<bool> dueling;
};

// An algorithm sets its own defaults in its constructor.
class OffPolicyAlgorithm : public Algorithm {
 public:
  bool off_policy() const override { return true; }
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;

  double gamma = 0.99;
  int64_t n_step = 1;
  int64_t batch_size = 128;
  Schedule learning_rate = Schedule::Constant(1e-3);
  double adam_epsilon = 1e-8;
  double max_grad_norm = 0;
  int64_t target_period = 1;
  double target_rate = 0.005;
  bool normalize_observations = true;
  bool clip_rewards = false;
  bool scale_rewards = true;
  int64_t rollout_steps = 8;
  int64_t updates_per_policy = 8;

 protected:
  virtual bool remembers() const { return false; }

  // Checks the spaces, and returns a builder that has made NetworkBuilder::kFeatures.
  absl::StatusOr<NetworkBuilder> BeginPolicy(const Config& config, const EnvSpec& spec,
                                             Space::Kind actions) const;

  // A plan whose network `name` is the policy's.
  Plan PlanAround(const Config& config, const EnvSpec& spec, const std::string& name,
                  const NetworkBuilder& network, const Head& head) const;
};

// An actor for a box of actions, and a critic that judges them.
class ContinuousAlgorithm : public OffPolicyAlgorithm {
 public:
  // The preset for images of the one called `name`.
  static std::string ForImages(std::string_view name);

  void Declare(Options options) override;

  Schedule critic_learning_rate = Schedule::Constant(1e-3);

 protected:
  // The actor's head is "deterministic", of a value "mean" within [-1, 1]; "squashed_gaussian"; or
  // as an on-policy algorithm's, "gaussian" or "categorical". The last takes its action one-hot.
  // The critic takes the encoder's inputs and kAction, and has a branch of its own for each of
  // `outputs`. With network.lstm, each of the two has a memory of its own.
  absl::StatusOr<Plan> PlanActorAndCritic(const Config& config, const EnvSpec& spec,
                                          const std::string& head,
                                          const std::vector<std::string>& outputs,
                                          int64_t atoms = 1) const;
};

}  // namespace greenroom
