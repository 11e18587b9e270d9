// The stages of a curriculum, as a config gives them. docs/curricula.md explains them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "envs/env_config.h"

namespace greenroom {

struct CurriculumStage {
  Json reset_options;  // The real task's, amended.
  // It ends after `steps` of its own, or once the mean of `measure` reaches `figure`.
  std::optional<int64_t> steps;
  std::string measure;         // Empty if it has none.
  std::optional<size_t> info;  // The measure's place in an episode's info, unless it is the return.
  double figure = 0;
};

// Fails with kInvalidArgument, and names the stage.
absl::StatusOr<std::vector<CurriculumStage>> ReadStages(const std::vector<Json>& curriculum,
                                                        const EnvConfig& env);

}  // namespace greenroom
