#include "learner/store/migration.h"

#include "learner/encoder.h"
#include "learner/store/units.h"
#include "policy/module/module.h"

namespace greenroom {
namespace {

// Inline actors keep their last few rows, with the action values that they acted on.
void RenameActionValues(Columns& cluster) {
  Columns renamed;
  for (auto& [name, column] : cluster) {
    const bool values = name.ends_with("/repeated/q") || name.ends_with("/repeated/allowed/q");
    renamed[values ? name.substr(0, name.size() - 1) + kRawQ : name] = std::move(column);
  }
  cluster = std::move(renamed);
}

// It has learned as if each unit were 1.
void AddMissingUnits(const Columns& fresh, Checkpoint& checkpoint) {
  for (const auto& [name, column] : fresh) {
    if (name.starts_with(UnitStateName(""))) {
      checkpoint.trainer.emplace(name, Column::Of(std::array{1.0F}));
    } else if (name.starts_with("networks/") && name.ends_with(".scale")) {
      checkpoint.trainer.emplace(name, column);
      if (name.ends_with(absl::StrCat("/", kRawQ, ".scale")))
        RenameActionValues(checkpoint.cluster);
    }
  }
}

}  // namespace

void KeepStoredChoices(const PolicyFile& policy, Config& config) {
  // A run that began without hindsight goes on without it.
  const EnvSpec& spec = policy.description.spec;
  const auto is_goal = [](const Space& leaf) { return IsWithin(leaf.name, kDesiredGoal); };
  if (!config.replay.hindsight && !spec.goals && std::ranges::any_of(spec.observations, is_goal))
    config.replay.hindsight = 0;
  config.network.images.stored = ChoicesIn(policy.description.graph);
  config.network.images.style = StyleIn(policy.description.graph);
  if (const Node* module = FindModule(policy.description.graph))
    config.network.images.module = std::make_shared<const CapturedModule>(module->attributes);
}

absl::Status Upgrade(const Config& config, Trainer& fresh, Checkpoint& checkpoint) {
  if (!checkpoint.progress.task.empty()) return absl::OkStatus();
  Config then = config;
  GR_ASSIGN_OR_RETURN(then.env, EnvConfig::FromYaml(checkpoint.policy.environment));
  checkpoint.progress.task = then.Task();
  GR_ASSIGN_OR_RETURN(const Columns state, fresh.Save());
  AddMissingUnits(state, checkpoint);
  return absl::OkStatus();
}

}  // namespace greenroom
