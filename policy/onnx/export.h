#pragma once

#include <string>

#include "policy/file/policy_file.h"

namespace greenroom::onnx {

struct Exported {
  std::string bytes;
  std::string signature;  // One line for each input and output.
};

// A model from raw observations to the environment's likeliest actions. docs/exporting.md describes
// its inputs and outputs. `policy` must be sound, as DecodePolicy's are.
absl::StatusOr<Exported> Export(const PolicyFile& policy);

}  // namespace greenroom::onnx
