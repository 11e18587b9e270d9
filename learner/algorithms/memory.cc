#include "learner/algorithms/memory.h"

#include "ATen/ATen.h"

#include "learner/network_builder.h"

namespace greenroom {

Memory::Memory(const Network& network, Network::Weights weights)
    : gates_(network.Compile({NetworkBuilder::kFeatures}, {NetworkBuilder::kGates}, weights)),
      step_(network.Compile({NetworkBuilder::kGates, kState}, {NetworkBuilder::kMemory, kNextState},
                            weights)) {}

Memory::Unrolled Memory::Unroll(const Tensor& features, Tensor state, const Tensor& valid) const {
  const Tensors keeps = valid.unsqueeze(2).unbind();
  Tensors outputs;
  for (const Tensor& gates : gates_({features})[0].split(state.size(0))) {
    const Tensors result = step_({gates, state});
    state = outputs.size() < keeps.size() ? result[1] * keeps[outputs.size()] : result[1];
    outputs.push_back(result[0]);
  }
  return {at::cat(outputs), state};
}

}  // namespace greenroom
