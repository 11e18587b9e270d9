#include "learner/network_builder.h"

#include <numbers>

namespace greenroom {
namespace {

using enum WeightRule::Kind;

Node DenseNode(const std::string& name, const std::string& input, int64_t units,
               const std::string& activation) {
  return {"dense", {input}, {name}, {{"units", units}, {"activation", activation}}};
}

std::map<std::string, WeightRule> LayerWeights(double gain) {
  return {{"weight", {kOrthogonal, gain}}, {"bias", {kConstant, 0}}};
}

}  // namespace

void NetworkOptions::Declare(Options options) {
  options.Add("hidden", hidden, "Widths of the hidden layers.").Between(1, 65536).Fixed();
  options
      .Add("critic_hidden", critic_hidden,
           "The same for a separate value network. Empty means `hidden`.")
      .Between(1, 65536)
      .Fixed();
  options.Add("activation", activation, "After each hidden layer.").OneOf({"tanh", "relu"}).Fixed();
  options
      .Add("layer_norm", layer_norm,
           "[Normalise](networks.md#layer-normalisation) each hidden layer and convolution before "
           "its activation.")
      .Fixed();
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

absl::Status NetworkOptions::RefuseActorCriticOptions() const {
  if (!shared && initial_std == NetworkOptions().initial_std) return absl::OkStatus();
  return Invalid(
      "network.shared and network.initial_std are for on-policy algorithms with a value "
      "network: ppo, impala and a3c");
}

std::string NetworkBuilder::Hidden(const std::string& name, std::string input,
                                   const std::vector<int64_t>& widths,
                                   const std::string& activation) {
  for (size_t i = 0; i < widths.size(); ++i) {
    input = HiddenLayer(absl::StrCat(name, ".", i), input, widths[i], activation);
  }
  return input;
}

std::string NetworkBuilder::Dense(const std::string& name, const std::string& input, int64_t units,
                                  const std::string& activation, double gain) {
  return Add(DenseNode(name, input, units, activation), LayerWeights(gain));
}

std::string NetworkBuilder::HiddenLayer(const std::string& name, const std::string& input,
                                        int64_t units, const std::string& activation) {
  return AddLayer(DenseNode(name, input, units, activation), std::numbers::sqrt2);
}

std::string NetworkBuilder::AddRelu(const std::string& name, const std::string& x,
                                    const std::string& y) {
  if (!plan_.layer_norm) return Add({"add_relu", {x, y}, {name}});
  return LayerNorm(name, Add({"add", {x, y}, {name + kSums}}), "relu");
}

std::string NetworkBuilder::LayerNorm(const std::string& name, const std::string& input,
                                      const Json& activation) {
  return Add({"layer_norm", {input}, {name}, {{"activation", activation}, {"epsilon", 1e-5}}},
             {{"gain", {kConstant, 1}}, {"bias", {kConstant, 0}}});
}

std::string NetworkBuilder::AddLayer(Node node, double gain) {
  const std::map<std::string, WeightRule> weights = LayerWeights(gain);
  if (!plan_.layer_norm || node.attributes.at("activation") == "none")
    return Add(std::move(node), weights);
  const std::string name = node.outputs.front();
  const Json activation = std::exchange(node.attributes.at("activation"), "none");
  node.outputs.front() += kSums;
  return LayerNorm(name, Add(std::move(node), weights), activation);
}

std::string NetworkBuilder::Lstm(const std::string& input, int64_t units) {
  plan_.inputs[kState] = {DType::kFloat32, {2 * units}};
  return Add({"lstm", {Dense(kGates, input, 4 * units, "none", 1), kState}, {kMemory, kNextState}},
             LayerWeights(1));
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
