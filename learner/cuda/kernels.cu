// The kernels' grids on a GPU. It is plain C++ too, so that tests can run it without one.
#include <algorithm>

#include "cuda_runtime.h"

#include "learner/kernels/any.h"

namespace greenroom::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kWarp = 32;
constexpr int64_t kMostBlocks = 4096;

__device__ int64_t FirstIndex() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ int64_t GridSize() { return int64_t{gridDim.x} * kThreads; }

template <typename Kernel>
__global__ void __launch_bounds__(kThreads) Each(const Kernel kernel, int64_t count) {
  for (int64_t i = FirstIndex(); i < count; i += GridSize()) kernel(i);
}

// Leaves the sum of the block's `totals` in those of its first thread.
template <int kSums>
__device__ void AddUpBlock(double (&totals)[kSums]) {
  __shared__ double of_warps[kThreads / kWarp][kSums];
  for (int j = 0; j < kSums; ++j) {
    for (int distance = kWarp / 2; distance > 0; distance /= 2)
      totals[j] += __shfl_down_sync(0xffffffff, totals[j], distance);
    if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp][j] = totals[j];
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < kThreads / kWarp; ++warp) {
    for (int j = 0; j < kSums; ++j) totals[j] += of_warps[warp][j];
  }
}

// A lone block finishes by itself. Others leave their totals in `partial`.
template <typename Kernel>
__global__ void __launch_bounds__(kThreads)
    SumEach(const Kernel kernel, int64_t count, double* partial) {
  double totals[Kernel::kSums] = {};
  for (int64_t i = FirstIndex(); i < count; i += GridSize()) {
    const Sums<Kernel::kSums> terms = kernel(i);
    for (int j = 0; j < Kernel::kSums; ++j) totals[j] += terms.of[j];
  }
  AddUpBlock(totals);
  if (threadIdx.x != 0) return;
  if (gridDim.x == 1) return kernel.Finish(totals);
  for (int j = 0; j < Kernel::kSums; ++j) partial[blockIdx.x * Kernel::kSums + j] = totals[j];
}

template <typename Kernel>
__global__ void __launch_bounds__(kThreads)
    SumBlocks(const Kernel kernel, int blocks, const double* partial) {
  double totals[Kernel::kSums] = {};
  for (int block = threadIdx.x; block < blocks; block += kThreads) {
    for (int j = 0; j < Kernel::kSums; ++j) totals[j] += partial[block * Kernel::kSums + j];
  }
  AddUpBlock(totals);
  if (threadIdx.x == 0) kernel.Finish(totals);
}

int Blocks(int64_t count, int64_t most) {
  return static_cast<int>(std::clamp<int64_t>((count + kThreads - 1) / kThreads, 1, most));
}

struct Launcher {
  template <typename Kernel>
  cudaError_t operator()(const Kernel& kernel) const {
    if constexpr (Summing<Kernel>) {
      const int blocks = Blocks(count, kScratchDoubles / Kernel::kSums);
      const cudaError_t error = Launch(blocks, SumEach<Kernel>, kernel, count, scratch);
      if (error != cudaSuccess || blocks == 1) return error;
      return Launch(1, SumBlocks<Kernel>, kernel, blocks, scratch);
    } else {
      return Launch(Blocks(count, kMostBlocks), Each<Kernel>, kernel, count);
    }
  }

  template <typename Grid, typename... Arguments>
  cudaError_t Launch(int blocks, Grid* grid, const Arguments&... arguments) const {
    cudaLaunchConfig_t config = {};
    config.gridDim.x = blocks;
    config.blockDim.x = kThreads;
    config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
    config.stream = stream;
    return cudaLaunchKernelEx(&config, grid, arguments...);
  }

  int64_t count;
  cudaStream_t stream;
  double* scratch;
};

}  // namespace

const char* RunOnGpu(const Any& kernel, int64_t count, void* stream, double* scratch) {
  const cudaError_t error =
      std::visit(Launcher{count, static_cast<cudaStream_t>(stream), scratch}, kernel);
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

}  // namespace greenroom::kernels
