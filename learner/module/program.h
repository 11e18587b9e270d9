#pragma once

#include <optional>

#include "ATen/core/dispatch/Dispatcher.h"

#include "learner/module/arguments.h"

namespace greenroom {

// Runs a captured module's calls through LibTorch's dispatcher, which gives them their gradients.
class ModuleProgram {
 public:
  // A batch norm whose running statistics move.
  struct Norm {
    size_t input = 0;  // These three are numbers of values.
    size_t mean = 0;
    size_t variance = 0;
    double momentum = 0;
  };
  // Is told of each of those, just before it runs.
  using NormObserver = std::function<void(const Norm& norm, const Tensors& values)>;

  // Throws if the calls are not sound, or this LibTorch lacks one.
  ModuleProgram(const Json& attributes, Form form);

  // Returns the features. Thread-safe.
  Tensor Run(const Tensors& inputs, const Tensors& weights,
             const NormObserver& observer = nullptr) const;

  std::vector<Norm> norms() const;

 private:
  // Does a call's work on its arguments and returns true, or leaves them to LibTorch.
  using Shortcut = bool (*)(std::vector<c10::IValue>& stack);

  struct Call {
    c10::OperatorHandle op;
    std::vector<ArgumentMaker> arguments;
    size_t results = 1;
    bool gradients = true;
    std::optional<Norm> norm;
    Shortcut shortcut = nullptr;
    std::vector<size_t> last_reads;  // Values that no later call needs.
  };

  static Call ReadCall(const Json& json, std::vector<size_t>& reads);

  std::vector<Call> calls_;
  size_t given_ = 0;
  size_t result_ = 0;
};

}  // namespace greenroom
