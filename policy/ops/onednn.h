// Convolutions through oneDNN. It is large, so a process loads it only for a policy that has one.
#pragma once

#include <functional>

#include "policy/ops/window.h"

namespace greenroom::onednn {

// Thread-safe, and free after the first call.
absl::Status Load();

struct Convolution {
  int64_t batch = 0;
  Window window;
  int64_t channels = 0;  // Of the output.
  bool relu = false;
  const float* weight = nullptr;  // [channels, kernel, kernel, the input's channels]
  const float* bias = nullptr;
  const float* input = nullptr;  // [batch, height, width, channels], as is the output.
  float* output = nullptr;
};

// Returns a function that runs it on the calling thread alone. The arrays must outlive that, and
// Load must have succeeded.
std::function<void()> Bind(const Convolution& convolution);

}  // namespace greenroom::onednn
