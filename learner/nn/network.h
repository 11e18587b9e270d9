#pragma once

#include <string>
#include <vector>

#include "learner/nn/ops.h"
#include "learner/nn/parameters.h"

namespace greenroom {

// Of convolutions and hidden dense layers. Weights, gradients and results are float32 either way.
enum class Precision : uint8_t { kFloat32, kBfloat16 };

// A graph and its weights, in LibTorch.
class Network {
 public:
  enum class Weights : uint8_t { kLearned, kFrozen };

  // Throws if the plan's graph is not sound. Layers are fused only in float32 on the CPU.
  Network(const NetworkPlan& plan, Random& random, at::Device device, Form form,
          Precision precision = Precision::kFloat32);

  const Parameters& parameters() const { return parameters_; }
  Form form() const { return form_; }

  // The function from any values of the graph to any later ones. It shares the network's weights.
  // Gradients pass through frozen weights to the inputs, and add nothing to the weights' own.
  Function Compile(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                   Weights weights = Weights::kLearned) const;

 private:
  Graph graph_;
  Form form_;
  Precision precision_;
  Parameters parameters_;
};

}  // namespace greenroom
