#include "learner/cuda/gpu.h"

namespace greenroom {

int GpuCount() { return 0; }
std::string DescribeGpus() { return "this build has no CUDA (./run build --cuda has)"; }

std::unique_ptr<Accelerator> OpenGpu(at::Device /*device*/) { TORCH_CHECK(false, DescribeGpus()); }

void LaunchOnGpu(const kernels::Any& /*kernel*/, int64_t /*count*/, at::Device /*device*/) {
  TORCH_CHECK(false, DescribeGpus());
}

}  // namespace greenroom
