#include "learner/nn/fused/mlp_finder.h"

#include <algorithm>
#include <array>
#include <numeric>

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

Graph WithLayersTogether(Graph graph) {
  const auto is_layer = [](const Node& node) {
    return node.op == "dense" || node.op == "add_relu";
  };
  for (auto place = graph.begin(); place != graph.end(); ++place) {
    if (place == graph.begin() || !is_layer(place[-1])) continue;
    Names pending;  // What the nodes that it would pass make.
    for (auto node = place; node != graph.end(); ++node) {
      if (is_layer(*node) &&
          std::ranges::find_first_of(node->inputs, pending) == node->inputs.end()) {
        std::rotate(place, node, node + 1);
        break;
      }
      pending.insert(pending.end(), node->outputs.begin(), node->outputs.end());
    }
  }
  return graph;
}

MlpHalves Halve(const Mlp& mlp) {
  // Layers that feed one another get one number.
  std::vector<size_t> branches(mlp.layers.size());
  std::iota(branches.begin(), branches.end(), 0);
  for (size_t i = 0; i < branches.size(); ++i) {
    for (const Mlp::Term& term : mlp.layers[i].terms) {
      if (term.input >= mlp.inputs)
        std::ranges::replace(branches, size_t{branches[i]},
                             size_t{branches[term.input - mlp.inputs]});
    }
  }
  MlpHalves halves = {std::vector(2, Mlp{.inputs = mlp.inputs})};
  std::array<int64_t, 2> loads = {};
  std::map<size_t, size_t> half_of_branch;
  std::vector<size_t> renumbered(mlp.inputs);
  std::iota(renumbered.begin(), renumbered.end(), 0);
  for (size_t i = 0; i < branches.size(); ++i) {
    const size_t half = half_of_branch.try_emplace(branches[i], loads[1] < loads[0]).first->second;
    std::vector<Mlp::Layer>& layers = halves.mlps[half].layers;
    renumbered.push_back(mlp.inputs + layers.size());
    for (Mlp::Term& term : layers.emplace_back(mlp.layers[i]).terms)
      term.input = renumbered[term.input];
    loads[half] += mlp.layers[i].weights();
  }
  for (const size_t value : mlp.outputs) {
    const size_t half =
        halves.of_output.emplace_back(half_of_branch.at(branches[value - mlp.inputs]));
    halves.mlps[half].outputs.push_back(renumbered[value]);
  }
  if (loads[1] == 0) halves.mlps.pop_back();
  return halves;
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
