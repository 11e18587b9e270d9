// A convolution on the CPU, as one autograd node.
#pragma once

#include <span>

#include "learner/nn/ops.h"

namespace greenroom {

struct FoundConvolution {
  size_t nodes = 0;  // 0 if there is none.
  Function function;
};

// The convolution that `graph` starts with, together with the ops that make its image from frames.
// It then reads the frames themselves, a few at a time, and a batch never exists as floats.
FoundConvolution FindConvolution(std::span<const Node> graph,
                                 const std::vector<std::string>& wanted, const TensorMap& weights);

}  // namespace greenroom
