#include "learner/network_builder.h"

#include <numbers>

namespace greenroom {

using enum WeightRule::Kind;

void NetworkOptions::Declare(Options options) {
  options.Add("hidden", hidden, "Widths of the hidden layers.").Between(1, 65536).Fixed();
  options
      .Add("critic_hidden", critic_hidden,
           "The same for a separate value network. Empty means `hidden`.")
      .Between(1, 65536)
      .Fixed();
  options.Add("activation", activation, "After each hidden layer.").OneOf({"tanh", "relu"}).Fixed();
  options.Add("shared", shared, "On-policy: whether policy and value share their hidden layers.")
      .Fixed();
  options
      .Add("initial_std", initial_std,
           "On-policy: the first standard deviation, in units where the bounds are -1 and 1.")
      .Above(0)
      .Fixed();
  options
      .Add("lstm", lstm,
           "Units of a [memory](networks.md#memory) after the hidden layers. 0 is none.")
      .Between(0, 8192)
      .Fixed();
  images.Declare(options);
}

std::string NetworkBuilder::Hidden(const std::string& name, std::string input,
                                   const std::vector<int64_t>& widths,
                                   const std::string& activation) {
  for (size_t i = 0; i < widths.size(); ++i) {
    input = Dense(absl::StrCat(name, ".", i), input, widths[i], activation, std::numbers::sqrt2);
  }
  return input;
}

std::string NetworkBuilder::Dense(const std::string& name, const std::string& input, int64_t units,
                                  const std::string& activation, double gain) {
  return Add({"dense", {input}, {name}, {{"units", units}, {"activation", activation}}},
             {{"weight", {kOrthogonal, gain}}, {"bias", {kConstant, 0}}});
}

std::string NetworkBuilder::Lstm(const std::string& input, int64_t units) {
  plan_.inputs[kState] = {DType::kFloat32, {2 * units}};
  return Add({"lstm", {Dense(kGates, input, 4 * units, "none", 1), kState}, {kMemory, kNextState}},
             {{"weight", {kOrthogonal, 1}}, {"bias", {kConstant, 0}}});
}

std::string NetworkBuilder::Masked(const std::string& scores, int64_t offset) {
  return masked() ? Add({"mask", {scores, kMask}, {"allowed/" + scores}, {{"offset", offset}}})
                  : scores;
}

PolicyDescription NetworkBuilder::Describe(const EnvSpec& spec, const std::vector<Head>& heads,
                                           int64_t frame_stack) const {
  const auto state = plan_.inputs.find(kState);
  return {spec, Slice(plan_.graph, {}, ParametersOf(heads)), heads, frame_stack,
          state == plan_.inputs.end() ? 0 : state->second.shape.front()};
}

std::string NetworkBuilder::Parameter(const std::string& name, const std::string& rows,
                                      int64_t size, double value) {
  return Add({"parameter", {rows}, {name}, {{"size", size}}}, {{"value", {kConstant, value}}});
}

std::string NetworkBuilder::Add(Node node, const std::map<std::string, WeightRule>& weights) {
  for (const auto& [role, rule] : weights) plan_.weights[node.WeightName(role)] = rule;
  return plan_.graph.emplace_back(std::move(node)).outputs.front();
}

}  // namespace greenroom
