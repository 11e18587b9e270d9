#pragma once

#include <memory>
#include <vector>

#include "learner/config.h"
#include "learner/loop/progress.h"
#include "learner/stages.h"

namespace greenroom {

// Takes a run through its stages, and says what actors are to play. A run with no curriculum is at
// the real task from its start.
class Curriculum {
 public:
  // Both must outlive it.
  Curriculum(const Config& config, Progress& progress) : config_(config), progress_(progress) {}

  // Comes first, and after any change of the config.
  absl::Status FollowConfig();

  bool StageIsOver() const;
  void Advance();

  std::shared_ptr<const LiveSettings> ForActors() const;
  std::shared_ptr<const LiveSettings> ForEvaluations() const;

 private:
  void Enter(int64_t index);

  const Config& config_;
  Progress& progress_;
  std::vector<CurriculumStage> stages_;
};

}  // namespace greenroom
