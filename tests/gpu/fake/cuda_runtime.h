// Stands in for CUDA's header, so that learner/cuda/kernels.cu compiles as C++ and runs on the
// host. Blocks run one after another, and each of a block's threads is a coroutine.
#pragma once

#include <cstdint>
#include <functional>

// NOLINTBEGIN: the names are CUDA's.
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration };
using cudaStream_t = struct CUstream_st*;
struct dim3 {
  unsigned x, y, z;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

inline dim3 gridDim, blockIdx, threadIdx;

void __syncthreads();
double __shfl_down_sync(unsigned mask, double value, unsigned distance);
const char* cudaGetErrorString(cudaError_t error);
cudaError_t RunGrid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  return RunGrid(*config, [&] { kernel(arguments...); });
}
// NOLINTEND
