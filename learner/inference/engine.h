// Central inference sees LibTorch only through this interface, which throws nothing.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "policy/file/policy_file.h"

namespace greenroom {

// Runs a policy's graph, with a copy of the weights of its own. One thread at a time, which need
// not be the one that made it.
class InferenceEngine {
 public:
  virtual ~InferenceEngine() = default;

  // Comes before the first Run.
  virtual absl::Status Load(const Columns& weights) = 0;

  // Each part has the graph's inputs. The outputs have the rows of all the parts, in turn.
  virtual absl::StatusOr<Columns> Run(std::span<const Columns* const> parts) = 0;
};

// `device` is as a Trainer names its own.
using EngineFactory = std::function<absl::StatusOr<std::unique_ptr<InferenceEngine>>(
    const PolicyDescription& policy, const Schema& outputs, const std::string& device)>;

}  // namespace greenroom
