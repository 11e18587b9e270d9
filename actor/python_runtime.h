#pragma once

#include <string>

namespace greenroom {

// If a policy comes to need ONNX Runtime, it will be the one that pip has installed for `python`.
void UseOnnxRuntimeOf(std::string python);

}  // namespace greenroom
