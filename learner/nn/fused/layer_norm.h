#pragma once

#include "learner/nn/ops.h"

namespace greenroom {

// The op layer_norm with its activation, on the CPU, as one autograd node.
Function FusedLayerNorm(const Json& attributes, const WeightLookup& weight);

}  // namespace greenroom
