// Runs a module's ONNX form. A process loads ONNX Runtime only for a policy that has one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/data/column.h"

namespace greenroom::onnx_runtime {

// The library is the one that GREENROOM_ONNXRUNTIME names, or else the one whose path `find` gives,
// or else the system's. `find` is called at most once, and gives "" if it knows of none.
void FindWith(std::function<std::string()> find);

// Thread-safe, and free after the first call.
absl::Status Load();

// Returns a function that fills `output` on the calling thread alone. The columns must outlive it.
// While it lives, binding the same `model` for as many rows again costs little.
absl::StatusOr<std::function<absl::Status()>> Bind(std::string model,
                                                   const std::vector<const Column*>& inputs,
                                                   Column& output);

}  // namespace greenroom::onnx_runtime
