#include "learner/nn/fused/mlp_finder.h"

#include <algorithm>

namespace greenroom {
namespace {

using Names = std::vector<std::string>;

// A layer too large for the cache, such as follows an image's convolutions, is left to LibTorch's
// blocked products.
constexpr int64_t kMostWeights = int64_t{1} << 19;

// How many nodes at the start of `graph` make one layer: a dense one, or two that only an add_relu
// takes, and that.
size_t LayerNodes(std::span<const Node> graph, const Names& wanted, const TensorMap& weights) {
  const auto is_dense = [&](size_t i) {
    return i < graph.size() && graph[i].op == "dense" &&
           weights.at(graph[i].WeightName("weight")).numel() <= kMostWeights;
  };
  const auto is_term = [&](size_t i) {
    return is_dense(i) && graph[i].attributes.at("activation") == "none" &&
           graph[2].inputs[i] == graph[i].outputs[0] && graph[1].inputs != graph[0].outputs &&
           !IsUsed(graph[i].outputs[0], graph.subspan(3), wanted);
  };
  if (graph.size() >= 3 && graph[2].op == "add_relu" && is_term(0) && is_term(1)) return 3;
  return is_dense(0) ? 1 : 0;
}

}  // namespace

bool IsUsed(const std::string& name, std::span<const Node> graph, const Names& wanted) {
  return std::ranges::count(wanted, name) > 0 || std::ranges::any_of(graph, [&](const Node& node) {
           return std::ranges::count(node.inputs, name) > 0;
         });
}

FoundMlp FindMlp(std::span<const Node> graph, const Names& wanted, const TensorMap& weights) {
  FoundMlp found;
  std::vector<std::span<const Node>> layers;
  while (const size_t size = LayerNodes(graph.subspan(found.nodes), wanted, weights)) {
    layers.push_back(graph.subspan(std::exchange(found.nodes, found.nodes + size), size));
  }
  Names met;
  for (const Node& node : graph.first(found.nodes)) {
    for (const std::string& name : node.inputs) {
      if (std::ranges::count(met, name) == 0) met.push_back(found.inputs.emplace_back(name));
    }
    met.push_back(node.outputs[0]);
  }

  Names values = found.inputs;
  found.mlp.inputs = values.size();
  for (const std::span<const Node> nodes : layers) {
    const bool joins = nodes.size() > 1;
    Mlp::Layer& layer = found.mlp.layers.emplace_back();
    layer.activation = *kernels::ParseActivation(
        joins ? "relu" : nodes[0].attributes.at("activation").get<std::string>());
    for (const Node& node : nodes.first(joins ? 2 : 1)) {
      layer.terms.push_back(
          {static_cast<size_t>(std::ranges::find(values, node.inputs[0]) - values.begin()),
           weights.at(node.WeightName("weight")), weights.at(node.WeightName("bias"))});
    }
    const std::string& name = values.emplace_back(nodes.back().outputs[0]);
    if (!IsUsed(name, graph.subspan(found.nodes), wanted)) continue;
    found.mlp.outputs.push_back(values.size() - 1);
    found.outputs.push_back(name);
  }
  return found;
}

}  // namespace greenroom
