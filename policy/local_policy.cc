#include "policy/local_policy.h"

#include "policy/op.h"

namespace greenroom {

absl::Status LocalPolicy::Load(std::shared_ptr<const PolicyFile> file) {
  const PolicyDescription& description = file->description;
  GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(description));
  GR_RETURN_IF_ERROR(CheckColumns(file->weights, types.weights));
  const Shape batch = {std::ssize(random_)};
  if (const Schema schema = Batched(types.values, batch); schema != SchemaOf(values_)) {
    values_ = Allocate(schema);
  }
  observation_schema_ = Batched(SchemaOf(description.spec.observations), batch);
  file_ = std::move(file);
  program_.clear();
  for (const Node& node : description.graph) BindNode(node, types.values);
  for (size_t i = 0; i < description.heads.size(); ++i) {
    BindHead(description.heads[i], description.spec.actions[i]);
  }
  return absl::OkStatus();
}

void LocalPolicy::BindNode(const Node& node, const Schema& types) {
  const OpDefinition& op = *Registry<OpDefinition>::Find(node.op);
  OpColumns columns = {.batch = std::ssize(random_)};
  std::vector<ColumnType> input_types;
  for (const std::string& name : node.inputs) {
    columns.inputs.push_back(&values_.at(name));
    input_types.push_back(types.at(name));
  }
  for (const std::string& name : node.outputs) columns.outputs.push_back(&values_.at(name));
  const OpSignature signature = *op.signature(node.attributes, input_types);
  for (const auto& [role, type] : signature.weights) {
    columns.weights.push_back(&file_->weights.at(node.WeightName(role)));
  }
  program_.push_back(op.bind(node.attributes, columns));
}

void LocalPolicy::BindHead(const Head& head, const Space& space) {
  std::vector<const Column*> parameters;
  parameters.reserve(head.parameters.size());
  for (const std::string& name : head.parameters) parameters.push_back(&values_.at(name));
  program_.emplace_back([act = Registry<HeadDefinition>::Find(head.distribution)->act, parameters,
                         random = mode_ == Mode::kSample ? std::span(random_) : std::span<Random>(),
                         actions = &values_.at(space.name),
                         log_probs = values_.at(kLogProb).As<float>()] {
    act(parameters, random, *actions, log_probs);
  });
}

absl::StatusOr<Columns*> LocalPolicy::Act(const Columns& observations,
                                          std::span<const uint8_t> /*episode_starts*/) {
  CHECK(file_ != nullptr);
  GR_RETURN_IF_ERROR(Within("observations", CheckColumns(observations, observation_schema_)));
  for (const auto& [name, type] : observation_schema_) values_.at(name) = observations.at(name);
  std::ranges::fill(values_.at(kLogProb).As<float>(), 0);
  for (const auto& instruction : program_) instruction();
  return &values_;
}

absl::Status LocalPolicy::Restore(const Columns& state) {
  // A resumed run may explore in another way, and then starts afresh.
  if (CheckColumns(state, SchemaOf(Save())).ok()) RestoreRandom(state.at("random"), random_);
  return absl::OkStatus();
}

}  // namespace greenroom
