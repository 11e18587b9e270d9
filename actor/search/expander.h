#pragma once

#include <memory>
#include <span>
#include <vector>

#include "actor/search/tree.h"
#include "envs/environment.h"
#include "policy/acting/local_policy.h"

namespace greenroom {

// Gives leaves their edges: it draws actions from the policy, tries each in a simulator, and values
// what comes of it. Not thread-safe.
class Expander {
 public:
  // It has `environment` to itself. `plan` must outlive it.
  Expander(const SearchPlan& plan, std::unique_ptr<Environment> environment);

  // Comes before the first Expand.
  absl::Status Load(const PolicyFile& policy);

  // `leaves` has a leaf or null for each environment. Adds the simulator steps that it takes to
  // `steps`. Fails with kUnavailable if a simulator crashes.
  absl::Status Expand(std::span<Edge* const> leaves, Random& random, int64_t& steps);

 private:
  void DrawActions(const Columns& outputs, int64_t index, Random& random, Edge& leaf) const;
  absl::Status TryAction(std::span<Edge* const> leaves, int64_t choice, int64_t& steps);
  void PutAction(std::span<const float> action, int64_t index);
  absl::Status Evaluate(std::span<Edge* const> leaves);

  const SearchPlan& plan_;
  const std::unique_ptr<Environment> environment_;
  const EnvSpec& spec_;
  std::vector<Head> heads_;
  LocalPolicy proposer_;  // Sees each leaf.
  LocalPolicy critic_;    // Sees the result of each action from each leaf.
  Columns leaf_observations_;
  Columns result_observations_;
  Columns policy_actions_;
  Columns actions_;
  StepResult result_;
};

// `status`, but as kUnavailable if it says that a simulator failed.
absl::Status AsCrash(const absl::Status& status);

}  // namespace greenroom
