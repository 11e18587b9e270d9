// The half of an algorithm that needs no LibTorch: its options, and what it asks of a run.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/core/options.h"
#include "common/data/chunk.h"
#include "policy/file/policy_file.h"

namespace greenroom {

struct Config;

// How a weight starts, and whether gradients move it.
struct WeightRule {
  enum class Kind : uint8_t {
    kOrthogonal,  // `value` is the gain.
    kConstant,
    kStatistic,  // Starts as a constant, and is not learned.
  };

  Kind kind = Kind::kConstant;
  double value = 0;
  std::shared_ptr<const Column> given;  // If set, it starts as this instead.
};

struct NetworkPlan {
  Schema inputs;
  Graph graph;
  std::map<std::string, WeightRule> weights;
  // The values from which learned layers make NetworkBuilder::kFeatures: the images as they came,
  // and one vector for all else. With no image, that vector is kFeatures itself.
  std::vector<std::string> encoder_inputs;
  bool layer_norm = false;  // Whether NetworkBuilder puts one before each activation.
};

// Sizes, in items, for the one limiter of an off-policy run.
struct LimiterRules {
  int64_t min_size = 0;
  int64_t capacity = 0;
  double samples_per_insert = 0;
  int64_t chunk_items = 0;
  int64_t batch_items = 0;
  int64_t steps_per_item = 1;
};

struct GrantRules {
  int64_t batch_chunks = 1;
  // How many policies old a chunk may be when it is used. Unset, it grows with the live actors.
  std::optional<int64_t> max_lag;
  std::optional<LimiterRules> limiter;  // Off-policy, in place of the other two.
};

struct Plan {
  std::map<std::string, NetworkPlan> networks;
  PolicyDescription policy;
  std::string policy_network;  // The one whose weights the policy takes.
  ChunkPlan chunk;
  GrantRules grants;
  int64_t encoded_rows = 0;     // How many images are encoded at once. 0 is a whole batch.
  int64_t average_updates = 0;  // Above 0, the result has the mean weights of about so many.

  // Of demonstrations: whether it needs only their observations and actions; the share of their
  // episodes that it does not learn from; and how many items of those come with each batch.
  bool clones = false;
  double held_out = 0;
  int64_t held_out_items = 0;

  // In a game, this is the plan of the lineup's first policy, and its `grants` are the whole run's.
  std::shared_ptr<const Lineup> lineup = nullptr;
  // NOLINTNEXTLINE(readability-redundant-member-init): so users' plans may omit it under -Wextra.
  std::vector<Plan> others = {};
  int64_t agents = 1;  // That the policy plays. A chunk has a column for each, in each environment.

  std::vector<const Plan*> All() const {
    std::vector<const Plan*> all = {this};
    for (const Plan& other : others) all.push_back(&other);
    return all;
  }
};

class Algorithm {
 public:
  virtual ~Algorithm() = default;

  // Whether it learns from a table, and so has use for all of `replay`.
  virtual bool off_policy() const { return false; }
  // Whether it learns from `demonstrations` alone, as a table's items, with no actors.
  virtual bool offline() const { return false; }
  // Whether its actors stray from the policy, as `exploration` says.
  virtual bool explores() const { return off_policy(); }

  // Sets its own defaults for keys outside its section, before the config is read.
  virtual void SetDefaults(Config& /*config*/) const {}

  virtual void Declare(Options options) = 0;

  // Fills in the defaults that depend on other options, and checks options against each other.
  virtual absl::Status Resolve(Config& config) = 0;

  // Fails with kInvalidArgument on spaces that the algorithm cannot serve.
  virtual absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const = 0;
};

// The entry of Registry<AlgorithmDefinition>. The other half is in Registry<UpdateDefinition>.
struct AlgorithmDefinition {
  std::function<std::unique_ptr<Algorithm>()> make;
  // Its presets, as YAML that amends its defaults. Atari's comes on top of that for images. Neither
  // may set a key that a stored config can lack, or can leave empty.
  const char* for_images = "";
  const char* for_atari = "";
  const char* for_pool = "";    // On top of any of those, with a self_play.pool.
  const char* for_memory = "";  // The same with a network.lstm.
};

// Where on-policy and off-policy algorithms have their chunks sent.
inline constexpr const char* kQueueTable = "queue";
inline constexpr const char* kTransitionTable = "transitions";

// Each policy of a game has a table of its own.
inline std::string TableOfPolicy(size_t index) {
  return index == 0 ? kTransitionTable : absl::StrCat(kTransitionTable, "_", index);
}

}  // namespace greenroom
