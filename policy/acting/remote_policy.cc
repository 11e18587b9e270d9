#include "policy/acting/remote_policy.h"

namespace greenroom {

absl::StatusOr<Schema> ServedValues(const PolicyDescription& description, const ChunkPlan& plan) {
  GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(description));
  std::vector<std::string> wanted = ParametersOf(description.heads);
  wanted.insert(wanted.end(), plan.recorded.begin(), plan.recorded.end());
  if (description.state_size > 0) wanted.emplace_back(kNextState);
  Schema served;
  for (const Node& node : description.graph) {
    for (const std::string& name : node.outputs) {
      if (std::ranges::count(wanted, name) > 0) served[name] = types.values.at(name);
    }
  }
  return served;
}

absl::Status RemotePolicy::Load(std::shared_ptr<const PolicyFile> file) {
  const PolicyDescription& description = file->description;
  GR_ASSIGN_OR_RETURN(Schema types, ServedValues(description, {}));
  types.merge(description.Inputs());
  types.merge(SchemaOf(description.spec.actions));
  types[kLogProb] = {};
  values_ = Allocate(Batched(std::move(types), {batch_}));
  inputs_.Describe(description);
  chooser_.Bind(description, values_);
  return absl::OkStatus();
}

absl::StatusOr<Columns*> RemotePolicy::Act(const Columns& observations,
                                           std::span<const uint8_t> episode_starts) {
  GR_RETURN_IF_ERROR(inputs_.Fill(observations, episode_starts, values_));
  GR_ASSIGN_OR_RETURN(Answer answer, link_.Ask(Question::kStep, observations, episode_starts));
  for (auto& [name, column] : answer.values) values_[name] = std::move(column);
  inputs_.Remember(values_);
  chooser_.Choose();
  return &values_;
}

}  // namespace greenroom
