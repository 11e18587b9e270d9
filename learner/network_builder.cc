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
  options
      .Add("shared", shared, "PPO and IMPALA: whether policy and value share their hidden layers.")
      .Fixed();
  options
      .Add("initial_std", initial_std,
           "PPO and IMPALA: the first standard deviation, in units where the bounds are -1 and 1.")
      .Above(0)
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

std::string NetworkBuilder::Parameter(const std::string& name, const std::string& rows,
                                      int64_t size, double value) {
  return Add({"parameter", {rows}, {name}, {{"size", size}}}, {{"value", {kConstant, value}}});
}

std::string NetworkBuilder::Add(Node node, const std::map<std::string, WeightRule>& weights) {
  for (const auto& [role, rule] : weights) plan_.weights[node.WeightName(role)] = rule;
  return plan_.graph.emplace_back(std::move(node)).outputs.front();
}

}  // namespace greenroom
