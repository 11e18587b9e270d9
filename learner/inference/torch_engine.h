#pragma once

#include "learner/inference/engine.h"

namespace greenroom {

// An EngineFactory that runs the graph in LibTorch, in float32. On a GPU it has a stream of its
// own, so a batch waits for no update. `fused` is learner.fused.
absl::StatusOr<std::unique_ptr<InferenceEngine>> MakeTorchEngine(bool fused,
                                                                 const PolicyDescription& policy,
                                                                 const Schema& outputs,
                                                                 const std::string& device);

}  // namespace greenroom
