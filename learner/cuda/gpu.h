// All that needs CUDA's headers. A build without them has no_gpu.cc in place of the rest.
#pragma once

#include <memory>

#include "learner/kernels/any.h"
#include "learner/nn/accelerator.h"

namespace greenroom {

int GpuCount();
std::string DescribeGpus();  // How many there are, or why there are none.

// Makes the GPU, and a stream of its own, current on the calling thread for as long as it lives.
std::unique_ptr<Accelerator> OpenGpu(at::Device device);

// On the device's current stream.
void LaunchOnGpu(const kernels::Any& kernel, int64_t count, at::Device device);

}  // namespace greenroom
