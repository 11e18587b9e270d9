#pragma once

#include "learner/algorithms/off_policy_plan.h"

namespace greenroom {

struct Sac final : ContinuousAlgorithm, SequenceShape {
  void SetDefaults(Config& config) const override;
  void Declare(Options options) override;
  absl::Status Resolve(Config& config) override;
  absl::StatusOr<Plan> MakePlan(const Config& config, const EnvSpec& spec) const override;

  double initial_temperature = 1;
  Schedule temperature_learning_rate = Schedule::Constant(1e-3);
  std::optional<double> target_entropy;
  int64_t policy_delay = 1;
  SupportOptions support = {.atoms = 1};

 private:
  bool remembers() const override { return true; }
};

}  // namespace greenroom
