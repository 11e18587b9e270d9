#pragma once

#include <string>
#include <vector>

#include "learner/nn/ops.h"
#include "learner/nn/parameters.h"

namespace greenroom {

// A graph and its weights, in LibTorch.
class Network {
 public:
  enum class Weights : uint8_t { kLearned, kFrozen };

  // Throws if the plan's graph is not sound.
  Network(const NetworkPlan& plan, Random& random, at::Device device, Form form);

  const Parameters& parameters() const { return parameters_; }

  // The function from any values of the graph to any later ones. It shares the network's weights.
  // Gradients pass through frozen weights to the inputs, and add nothing to the weights' own.
  Function Compile(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                   Weights weights = Weights::kLearned) const;

 private:
  Graph graph_;
  Form form_;
  Parameters parameters_;
};

}  // namespace greenroom
