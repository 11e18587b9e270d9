#include <cstdlib>

#include "learner/cuda/gpu.h"

namespace greenroom {

// A wheel starts this program for a torch whose CUDA it has no learner for, and says so here.
CudaSupport FindCudaSupport() {
  if (const char* fault = std::getenv("GREENROOM_CUDA_FAULT")) return {true, fault};
  return {false,
          "this learner's LibTorch has no CUDA (a checkout needs ./run build --cuda, and a wheel a "
          "torch with CUDA)"};
}

std::unique_ptr<Accelerator> OpenGpu(int /*index*/, const GpuOptions& /*options*/) {
  TORCH_CHECK(false, FindCudaSupport().fault);
}

c10::Stream PriorityStream(at::Device /*device*/) { TORCH_CHECK(false, FindCudaSupport().fault); }

void LaunchOnGpu(const kernels::Any& /*kernel*/, int64_t /*count*/, at::Device /*device*/) {
  TORCH_CHECK(false, FindCudaSupport().fault);
}

}  // namespace greenroom
