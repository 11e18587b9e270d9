// A run's result may be a moving mean of its policies' weights. Policies that learn from each other
// circle around a mixed equilibrium, and action values jitter around the true ones: in both cases
// the mean lies nearer than any one of them.
#pragma once

#include <memory>

#include "learner/config.h"
#include "learner/loop/progress.h"
#include "policy/file/policy_file.h"

namespace greenroom {

class Average {
 public:
  // Both must outlive it.
  Average(const Config& config, const Progress& progress)
      : config_(config),
        progress_(progress),
        steps_(progress.env_steps),
        updates_(progress.updates) {}

  // The mean so far, or with no averaging, the latest policy.
  const std::shared_ptr<const PolicyFile>& policy() const { return policy_; }

  void Restore(const Plan& plan, const PolicyFile& saved);
  void Follow(const Plan& plan, std::shared_ptr<const PolicyFile> latest);

 private:
  double ShareOfLatest(const Plan& plan) const;

  const Config& config_;
  const Progress& progress_;
  int64_t steps_;  // When it last followed.
  int64_t updates_;
  std::shared_ptr<const PolicyFile> policy_;
};

}  // namespace greenroom
