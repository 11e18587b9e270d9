#include "policy/acting/local_policy.h"

#include <utility>

#include "policy/ops/op.h"

namespace greenroom {

absl::Status LocalPolicy::Load(std::shared_ptr<const PolicyFile> file) {
  const PolicyDescription& description = file->description;
  GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(description));
  GR_RETURN_IF_ERROR(CheckColumns(file->weights, types.weights));
  if (const Schema schema = Batched(types.values, {batch_}); schema != SchemaOf(values_)) {
    values_ = Allocate(schema);
  }
  inputs_.Describe(description);
  chooser_.Bind(description, values_);
  file_ = std::move(file);
  const auto earlier = std::exchange(program_, {});  // What it has set up may serve again.
  for (const Node& node : description.graph) GR_RETURN_IF_ERROR(BindNode(node, types.values));
  return absl::OkStatus();
}

absl::Status LocalPolicy::BindNode(const Node& node, const Schema& types) {
  const OpDefinition& op = *Registry<OpDefinition>::Find(node.op);
  if (op.load != nullptr) GR_RETURN_IF_ERROR(op.load());
  OpColumns columns = {.batch = batch_, .failure = &failure_};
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
  return std::exchange(failure_, {});
}

absl::StatusOr<Columns*> LocalPolicy::Act(const Columns& observations,
                                          std::span<const uint8_t> episode_starts) {
  CHECK(file_ != nullptr);
  GR_RETURN_IF_ERROR(inputs_.Fill(observations, episode_starts, values_));
  for (const auto& instruction : program_) instruction();
  if (!failure_.ok()) return std::exchange(failure_, {});
  inputs_.Remember(values_);
  chooser_.Choose();
  return &values_;
}

Columns LocalPolicy::Save() const {
  Columns state = inputs_.Save();
  state.merge(chooser_.Save());
  return state;
}

absl::Status LocalPolicy::Restore(const Columns& state) {
  inputs_.Restore(state);
  chooser_.Restore(state);
  return absl::OkStatus();
}

}  // namespace greenroom
