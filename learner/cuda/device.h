// Which device a learner computes on. This needs neither CUDA's headers nor LibTorch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

#include "common/core/status.h"

namespace greenroom {

struct VisibleGpu {
  int index = 0;  // As in cuda:N.
  std::string uuid;
  size_t bytes = 0;
};

// What NVIDIA's driver shows this process, which CUDA_VISIBLE_DEVICES may narrow.
struct NvidiaDriver {
  static NvidiaDriver Ask();

  std::vector<VisibleGpu> gpus;
  std::string fault;  // If the driver is there and does not work.
};

// What a learner's program can do with those GPUs.
struct CudaSupport {
  bool wanted = false;  // Whether it was built or installed for GPUs.
  std::string fault;    // Why it cannot use them, if it cannot.
};

// This program's. Only one that links LibTorch has it.
CudaSupport FindCudaSupport();

// The GPU that a config's `device` stands for, or none for the CPU. `auto` passes over a GPU only
// in a build for the CPU: any other that cannot be used gives kInvalidArgument. `support` is called
// only if the driver shows the GPU.
absl::StatusOr<std::optional<VisibleGpu>> ChooseGpu(
    const std::string& device, absl::FunctionRef<absl::StatusOr<CudaSupport>()> support,
    absl::FunctionRef<NvidiaDriver()> driver = NvidiaDriver::Ask);

}  // namespace greenroom
