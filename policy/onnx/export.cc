#include "policy/onnx/export.h"

#include <algorithm>
#include <map>

#include "policy/acting/actions.h"
#include "policy/acting/previous_action.h"
#include "policy/file/one_agent.h"
#include "policy/module/module.h"
#include "policy/onnx/translation.h"

namespace greenroom::onnx {
namespace {

// All that a policy carries from step to step, as one float32 vector that is 0 at an episode's
// start. Each part is read from the input kState, and written to the same place in kNextState.
class State {
 public:
  struct Part {
    size_t index = 0;
    Name value;
  };

  explicit State(Model& model) : model_(model) {}

  Part Take(int64_t size) {
    next_.emplace_back();
    size_ += size;
    return {next_.size() - 1, model_.Slice(kState, size_ - size, size_)};
  }
  void Keep(const Part& part, Name next) { next_[part.index] = std::move(next); }

  // These two follow the last Take, and the last Keep.
  void AddInput() const {
    if (size_ > 0) model_.AddInput(kState, {DType::kFloat32, {size_}});
  }
  void AddOutput() const {
    if (size_ > 0) model_.AddOutput(kNextState, model_.Concat(next_), {DType::kFloat32, {size_}});
  }

 private:
  Model& model_;
  std::vector<Name> next_;
  int64_t size_ = 0;
};

// A leaf as a part of the state: a float32 vector, counted from the leaf's blank.
Name Pack(Model& model, Name leaf, const Space& space) {
  if (space.type.dtype == DType::kInt64) {
    leaf = model.Apply("Sub", {leaf, model.Constant(BlankOf(space))});
  }
  if (space.type.dtype != DType::kFloat32) leaf = model.Cast(leaf, DType::kFloat32);
  return model.Reshape(leaf, {ElementCount(space.type.shape)});
}

// The reverse, for a vector that holds an array of such leaves.
Name Unpack(Model& model, const Name& packed, const Space& space, const Shape& array) {
  Name leaves = model.Reshape(packed, space.type.Batched(array).shape);
  if (space.type.dtype != DType::kFloat32) leaves = model.Cast(leaves, space.type.dtype);
  if (space.type.dtype != DType::kInt64) return leaves;
  return model.Apply("Add", {leaves, model.Constant(BlankOf(space))});
}

// As ToEnvironmentActions does it.
Name ToEnvironment(Model& model, Name action, const Space& space) {
  if (space.kind != Space::Kind::kBox) {
    const Name starts = model.Integers(space.discrete() ? Shape{space.start} : space.starts);
    return model.Reshape(model.Apply("Add", {action, starts}), space.type.shape);
  }
  const size_t width = ElementCount(space.type.shape);
  std::vector<float> low(width);
  std::vector<float> high(width);
  std::vector<float> middle(width, 0);
  std::vector<float> reach(width, 1);
  for (size_t i = 0; i < width; ++i) {
    low[i] = space.Low(i);
    high[i] = space.High(i);
    if (!IsBounded(space, i)) continue;
    middle[i] = (low[i] + high[i]) / 2;
    reach[i] = (high[i] - low[i]) / 2;
  }
  action = model.Apply("Mul", {action, model.Constant(Column::Of(reach))});
  action = model.Apply("Add", {action, model.Constant(Column::Of(middle))});
  action = model.Apply("Max", {action, model.Constant(Column::Of(low))});
  action = model.Apply("Min", {action, model.Constant(Column::Of(high))});
  return model.Reshape(action, space.type.shape);
}

// As ToNative does it.
void AddNativeAction(Model& model, Name action, const Space& space, const Space::Native& native) {
  if (space.kind == Space::Kind::kBox) {
    action = model.Reshape(action, {ElementCount(space.type.shape)});
    if (native.whole()) action = model.Apply("Round", {action});
    action = model.Cast(action, DType::kFloat64);
    action = model.Apply("Max", {action, model.Constant(Column::Of(native.low))});
    action = model.Apply("Min", {action, model.Constant(Column::Of(native.high))});
  }
  model.AddOutputAs(space.name, action, native.dtype, native.shape);
}

class Exporter {
 public:
  Exporter(const PolicyFile& policy, Schema types, std::vector<ActionEcho> echoes)
      : policy_(policy),
        description_(policy.description),
        types_(std::move(types)),
        echoes_(std::move(echoes)) {}

  absl::StatusOr<Exported> Run() {
    for (const Space& leaf : RawObservations(description_.spec, echoes_)) {
      values_[leaf.name] = {model_.AddInput(leaf.name, leaf.type)};
    }
    const bool remembers = description_.state_size > 0;
    const State::Part memory = remembers ? state_.Take(description_.state_size) : State::Part();
    if (remembers) values_[kState] = {memory.value};
    const std::vector<State::Part> previous = RecallActions();
    if (description_.frame_stack > 1) StackFrames();
    state_.AddInput();

    std::vector<std::string> wanted = ParametersOf(description_.heads);
    if (remembers) wanted.emplace_back(kNextState);
    for (const Node& node : Slice(description_.graph, {}, wanted)) GR_RETURN_IF_ERROR(AddOp(node));
    GR_RETURN_IF_ERROR(AddActions());

    if (remembers) state_.Keep(memory, values_.at(kNextState).name);
    for (size_t i = 0; i < echoes_.size(); ++i) {
      const ActionEcho& echo = echoes_[i];
      state_.Keep(previous[i], Pack(model_, values_.at(echo.action).name, echo.observation));
    }
    state_.AddOutput();
    AddParameters();

    GR_ASSIGN_OR_RETURN(std::string bytes,
                        model_.Encode({{"format", "greenroom.onnx"},
                                       {"format_version", "1"},
                                       {"spaces", DumpJson(ToJson(description_.spec))},
                                       {"environment", policy_.environment},
                                       {"wrapper_statistics", policy_.wrapper_statistics}}));
    return Exported{std::move(bytes), model_.signature()};
  }

 private:
  // Returns each echo's part of the state.
  std::vector<State::Part> RecallActions() {
    std::vector<State::Part> parts;
    for (const auto& [action, leaf] : echoes_) {
      parts.push_back(state_.Take(ElementCount(leaf.type.shape)));
      values_[leaf.name] = {Unpack(model_, parts.back().value, leaf, {})};
    }
    return parts;
  }

  // The state has the older frames, and a flag that tells them from those of a new episode.
  void StackFrames() {
    const int64_t depth = description_.frame_stack;
    const State::Part flag = state_.Take(1);
    const Name begun = model_.Apply("Greater", {flag.value, model_.Scalar(0)});
    state_.Keep(flag, model_.Apply("Max", {flag.value, model_.Scalar(1)}));
    for (const Space& leaf : description_.spec.observations) {
      const int64_t size = ElementCount(leaf.type.shape);
      const State::Part older = state_.Take((depth - 1) * size);
      const Name frame = Pack(model_, values_.at(leaf.name).name, leaf);
      const Name repeated = model_.Apply("Tile", {frame, model_.Integers({1, depth - 1})});
      const Name stack =
          model_.Concat({model_.Apply("Where", {begun, older.value, repeated}), frame});
      state_.Keep(older, model_.Slice(stack, size, depth * size));
      values_[leaf.name] = {Unpack(model_, stack, leaf, {depth})};
    }
  }

  absl::Status AddOp(const Node& node) {
    const OpTranslation* translation = Registry<OpTranslation>::Find(node.op);
    if (translation == nullptr) return Failed("the op '", node.op, "' has no translation to ONNX");
    OpSite site = {model_, node, types_, policy_.weights};
    site.inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs) site.inputs.push_back(values_.at(name));
    const std::vector<Value> outputs = translation->translate(site);
    for (size_t i = 0; i < outputs.size(); ++i) values_[node.outputs[i]] = outputs[i];
    return absl::OkStatus();
  }

  absl::Status AddActions() {
    for (size_t i = 0; i < description_.heads.size(); ++i) {
      const Head& head = description_.heads[i];
      const Space& leaf = description_.spec.actions[i];
      const HeadTranslation* translation = Registry<HeadTranslation>::Find(head.distribution);
      if (translation == nullptr) {
        return Failed("the head '", head.distribution, "' has no translation to ONNX");
      }
      std::vector<Name> parameters;
      parameters.reserve(head.parameters.size());
      for (const std::string& name : head.parameters) parameters.push_back(values_.at(name).name);
      const Name first = description_.samples && translation->perturbed != nullptr
                             ? translation->perturbed(model_, parameters)
                             : parameters.front();
      const Name action = ToEnvironment(model_, translation->likeliest(model_, first, leaf), leaf);
      if (leaf.native) {
        AddNativeAction(model_, action, leaf, *leaf.native);
      } else {
        model_.AddOutput(leaf.name, action, leaf.type);
      }
      values_[leaf.name] = {action};
    }
    return absl::OkStatus();
  }

  void AddParameters() {
    for (size_t i = 0; i < description_.heads.size(); ++i) {
      const Head& head = description_.heads[i];
      const auto& names = Registry<HeadTranslation>::Find(head.distribution)->parameters;
      for (size_t k = 0; k < names.size(); ++k) {
        model_.AddOutput(absl::StrCat(description_.spec.actions[i].name, ".", names[k]),
                         values_.at(head.parameters[k]).name, types_.at(head.parameters[k]));
      }
    }
  }

  const PolicyFile& policy_;
  const PolicyDescription& description_;
  const Schema types_;
  const std::vector<ActionEcho> echoes_;
  Model model_{FindModule(description_.graph) != nullptr ? kOpsetOfModules : kOpset};
  State state_{model_};
  std::map<std::string, Value> values_;  // By their names in the policy.
};

// A float32 holds every whole number up to 2^24, and no more.
absl::Status CheckFitsState(const Space& leaf) {
  constexpr int64_t kMostValues = int64_t{1} << 24;
  const auto fits = [](int64_t count) { return count <= kMostValues; };
  if (fits(leaf.count) && std::ranges::all_of(leaf.counts, fits)) return absl::OkStatus();
  return Invalid("'", leaf.name, "' has too many values for an ONNX model's float32 state");
}

}  // namespace

absl::StatusOr<Exported> Export(const PolicyFile& policy) {
  GR_RETURN_IF_ERROR(CheckPlaysOneAgent(policy));
  GR_ASSIGN_OR_RETURN(GraphTypes types, InferTypes(policy.description));
  GR_ASSIGN_OR_RETURN(std::vector<ActionEcho> echoes, ActionEchoes(policy));
  for (const ActionEcho& echo : echoes) GR_RETURN_IF_ERROR(CheckFitsState(echo.observation));
  if (policy.description.frame_stack > 1) {
    for (const Space& leaf : policy.description.spec.observations) {
      GR_RETURN_IF_ERROR(CheckFitsState(leaf));
    }
  }
  return Exporter(policy, std::move(types.values), std::move(echoes)).Run();
}

}  // namespace greenroom::onnx
