#pragma once

#include <span>
#include <string>
#include <vector>

#include "learner/nn/fused/mlp.h"
#include "policy/file/graph.h"

namespace greenroom {

struct FoundMlp {
  size_t nodes = 0;  // How many it stands for.
  Mlp mlp;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;  // Those that later nodes take, or that are wanted.
};

// The same nodes, with dense layers moved up to follow others where they can.
Graph WithLayersTogether(Graph graph);

// The longest run at the start of `graph` that FusedMlp can compute.
FoundMlp FindMlp(std::span<const Node> graph, const std::vector<std::string>& wanted,
                 const TensorMap& weights);

// As evenly as its branches allow.
MlpHalves Halve(const Mlp& mlp);

// Whether the value `name` is `wanted`, or is taken by a node of `graph`.
bool IsUsed(const std::string& name, std::span<const Node> graph,
            const std::vector<std::string>& wanted);

}  // namespace greenroom
