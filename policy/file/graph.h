// A network as data: an ordered list of ops over named values. The learner builds its networks from
// graphs, and actors run the same graphs on SIMD kernels.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/data/column.h"
#include "common/data/json.h"

namespace greenroom {

struct Node {
  // The name of the weight that plays `role` here, such as "actor.0.bias".
  std::string WeightName(std::string_view role) const {
    return absl::StrCat(outputs.front(), ".", role);
  }

  std::string op;  // A name in Registry<OpDefinition>.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Json attributes = Json::object();
};

// Each node comes after those that make its inputs.
using Graph = std::vector<Node>;

struct GraphTypes {
  Schema values;  // For one environment: no batch dimension.
  Schema weights;
};

// Checks a graph, which may have come from anywhere, and works out all its types.
absl::StatusOr<GraphTypes> InferTypes(const Graph& graph, const Schema& inputs);

// The nodes needed to compute `outputs` when the values `given` are known.
Graph Slice(const Graph& graph, const std::vector<std::string>& given,
            const std::vector<std::string>& outputs);

}  // namespace greenroom
