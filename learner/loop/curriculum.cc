#include "learner/loop/curriculum.h"

#include <numeric>

namespace greenroom {

absl::Status Curriculum::FollowConfig() {
  GR_ASSIGN_OR_RETURN(stages_, ReadStages(config_.curriculum, config_.env));
  progress_.stage.count = std::ssize(stages_);
  progress_.stage.index = std::min(progress_.stage.index, progress_.stage.count);
  Enter(progress_.stage.index);
  return absl::OkStatus();
}

bool Curriculum::StageIsOver() const {
  const StageProgress& at = progress_.stage;
  if (at.is_real()) return false;
  const CurriculumStage& stage = stages_[at.index];
  if (stage.steps && progress_.env_steps - at.first_step >= *stage.steps) return true;
  return at.figures.size() == StageProgress::kEpisodes &&
         std::accumulate(at.figures.begin(), at.figures.end(), 0.0) / StageProgress::kEpisodes >=
             stage.figure;
}

void Curriculum::Advance() { Enter(progress_.stage.index + 1); }

// Episodes of another stage, or under other options, say nothing of these.
void Curriculum::Enter(int64_t index) {
  StageProgress& at = progress_.stage;
  const CurriculumStage stage =
      index < at.count ? stages_[index] : CurriculumStage{config_.env.reset_options};
  const std::string options = DumpJson(stage.reset_options);
  if (index != at.index || options != at.reset_options) {
    at = {index, at.count, options, at.task + 1, progress_.env_steps};
    progress_.recent.clear();
  }
  if (std::exchange(at.measure, stage.measure) != stage.measure) at.figures.clear();
  at.info = stage.info;
}

std::shared_ptr<const LiveSettings> Curriculum::ForActors() const {
  return std::make_shared<const LiveSettings>(
      progress_.stage.task, progress_.stage.reset_options,
      config_.algorithm->explores() ? config_.exploration.ToYaml() : "");
}

std::shared_ptr<const LiveSettings> Curriculum::ForEvaluations() const {
  return std::make_shared<const LiveSettings>(0, DumpJson(config_.EvalEnvironment().reset_options));
}

}  // namespace greenroom
