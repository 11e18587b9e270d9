// The LibTorch twins of the ops in policy/ops/.
#pragma once

#include <functional>
#include <string_view>

#include "common/core/registry.h"
#include "learner/nn/tensors.h"
#include "policy/file/graph.h"

namespace greenroom {

// Tensors have one batch dimension, in front.
using Function = std::function<Tensors(const Tensors& inputs)>;

// A node's weight, by its role.
using WeightLookup = std::function<Tensor(std::string_view role)>;

// The entry of Registry<TorchOp>.
struct TorchOp {
  using Bind = Function (*)(const Json& attributes, const WeightLookup& weight);
  Bind bind;
  Bind bind_fused = bind;
};

// An op's attribute `scale` or, if it has none, its weight of that name.
Tensor ScaleOf(const Json& attributes, const WeightLookup& weight);

}  // namespace greenroom
