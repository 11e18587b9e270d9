#include "learner/nn/dead_units.h"

#include <set>

#include "ATen/ATen.h"

namespace greenroom {
namespace {

// A live unit's first moment is about 0.2 of its gradients' size, and falls by a tenth a step.
constexpr double kFadedMean = 1e-5;

}  // namespace

DeadUnits::DeadUnits(const std::map<std::string, NetworkPlan>& networks, const TensorMap& state) {
  std::set<std::string> biases;
  for (const auto& [name, network] : networks) {
    for (const Node& node : network.graph) {
      if (node.op == "add_relu") {
        biases.insert(node.inputs.front() + ".bias");
      } else if (node.attributes.contains("activation") &&
                 node.attributes.at("activation") == "relu") {
        biases.insert(node.WeightName("bias"));
      }
    }
  }
  for (const auto& [name, tensor] : state) {
    for (const std::string& bias : biases) {
      if (name.ends_with("/mean/" + bias)) means_.push_back(tensor);
      if (name.ends_with("/variance/" + bias)) variances_.push_back(tensor);
    }
  }
}

Tensor DeadUnits::Share() const {
  if (means_.empty()) return {};
  return at::cat(means_).abs_().le_(at::cat(variances_).sqrt_().mul_(kFadedMean)).mean();
}

}  // namespace greenroom
