#include "policy/local_policy.h"

#include "policy/frame_stack.h"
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
  for (const Node& node : description.graph) GR_RETURN_IF_ERROR(BindNode(node, types.values));
  for (size_t i = 0; i < description.heads.size(); ++i) {
    BindHead(description.heads[i], description.spec.actions[i]);
  }
  return absl::OkStatus();
}

absl::Status LocalPolicy::BindNode(const Node& node, const Schema& types) {
  const OpDefinition& op = *Registry<OpDefinition>::Find(node.op);
  if (op.load != nullptr) GR_RETURN_IF_ERROR(op.load());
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
  return absl::OkStatus();
}

void LocalPolicy::BindHead(const Head& head, const Space& space) {
  std::vector<const Column*> parameters;
  parameters.reserve(head.parameters.size());
  for (const std::string& name : head.parameters) parameters.push_back(&values_.at(name));
  const auto counts = std::make_shared<const Column>(Column::Of(space.counts));
  if (space.multi_discrete()) parameters.push_back(counts.get());
  program_.emplace_back(
      [act = Registry<HeadDefinition>::Find(head.distribution)->act, parameters, counts,
       random = mode_ == Mode::kSample ? std::span(random_) : std::span<Random>(),
       actions = &values_.at(space.name), log_probs = values_.at(kLogProb).As<float>()] {
        act(parameters, random, *actions, log_probs);
      });
}

absl::StatusOr<Columns*> LocalPolicy::Act(const Columns& observations,
                                          std::span<const uint8_t> episode_starts) {
  CHECK(file_ != nullptr);
  GR_RETURN_IF_ERROR(Within("observations", CheckColumns(observations, observation_schema_)));
  for (const auto& [name, type] : observation_schema_) {
    if (file_->description.frame_stack > 1) {
      Stack(name, observations.at(name), episode_starts);
    } else {
      values_.at(name) = observations.at(name);
    }
  }
  std::ranges::fill(values_.at(kLogProb).As<float>(), 0);
  const bool remembers = file_->description.state_size > 0;
  if (remembers) Remember(episode_starts);
  for (const auto& instruction : program_) instruction();
  if (remembers) state_ = values_.at(kNextState);
  return &values_;
}

void LocalPolicy::Stack(const std::string& name, const Column& frames,
                        std::span<const uint8_t> episode_starts) {
  Column& input = values_.at(name);
  Column& stacks = stacks_[name];
  if (stacks.type() == input.type()) {
    PushFrames(frames, episode_starts, stacks);
  } else {
    stacks = Column(input.type());
    PushFrames(frames, std::vector<uint8_t>(random_.size(), 1), stacks);
  }
  input = stacks;
}

void LocalPolicy::Remember(std::span<const uint8_t> episode_starts) {
  Column& state = values_.at(kState);
  state = state_.type() == state.type() ? state_ : Column(state.type());
  const int64_t size = file_->description.state_size;
  for (int64_t i = 0; i < std::ssize(episode_starts); ++i) {
    if (episode_starts[i] != 0) std::ranges::fill(state.As<float>().subspan(i * size, size), 0);
  }
}

void LocalPolicy::Follow(const Columns& values) {
  if (file_->description.state_size > 0) state_ = values.at(kNextState);
  if (file_->description.frame_stack == 1) return;
  for (const auto& [name, type] : observation_schema_) stacks_[name] = values.at(name);
}

Columns LocalPolicy::Save() const {
  Columns state = {{"random", SaveRandom(random_)}};
  Nest("stacks", stacks_, state);
  if (!state_.bytes().empty()) state[kState] = state_;
  return state;
}

absl::Status LocalPolicy::Restore(const Columns& state) {
  stacks_ = Part("stacks", state);
  state_ = state.contains(kState) ? state.at(kState) : Column();
  // A resumed run may explore in another way, and then starts afresh.
  if (CheckColumns(state, {{"random", SaveRandom(random_).type()}}).ok()) {
    RestoreRandom(state.at("random"), random_);
  }
  return absl::OkStatus();
}

}  // namespace greenroom
