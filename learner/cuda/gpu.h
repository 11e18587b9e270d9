// All that needs CUDA's headers. A program without them has no_gpu.cc in place of the rest.
#pragma once

#include <memory>

#include "learner/cuda/device.h"
#include "learner/kernels/any.h"
#include "learner/nn/accelerator.h"

namespace greenroom {

struct GpuOptions {
  // Whether another thread gives the GPU batches of any size, as central inference does.
  bool sizes_vary = false;
  double nccl_timeout_seconds = 0;
};

// Makes the GPU, and a stream of its own, current on the calling thread for as long as it lives.
std::unique_ptr<Accelerator> OpenGpu(int index, const GpuOptions& options);

// A stream whose work goes before an accelerator's.
c10::Stream PriorityStream(at::Device device);

// On the device's current stream.
void LaunchOnGpu(const kernels::Any& kernel, int64_t count, at::Device device);

}  // namespace greenroom
