#include "learner/cuda/gpu.h"

#include "ATen/ATen.h"
#include "ATen/core/CachingHostAllocator.h"
#include "ATen/cuda/CUDAGraph.h"
#include "absl/cleanup/cleanup.h"
#include "c10/core/Event.h"
#include "c10/cuda/CUDACachingAllocator.h"
#include "c10/cuda/CUDAGuard.h"

#include "learner/cuda/nccl_collective.h"

namespace greenroom {
namespace {

using c10::cuda::CUDAStream;

// Work that is queued on `later` from now on waits for all that is queued on `earlier`.
void Order(const CUDAStream& earlier, const CUDAStream& later) {
  c10::Event event(at::kCUDA);
  event.record(earlier);
  event.block(later);
}

// 13000 is 13.0.
std::string VersionName(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

// A thread has one current stream, so the trainers of a game's policies must work on the same.
CUDAStream WorkStream(at::DeviceIndex index) {
  thread_local std::map<at::DeviceIndex, CUDAStream> streams;
  return streams.try_emplace(index, c10::cuda::getStreamFromPool(false, index)).first->second;
}

class Gpu final : public Accelerator {
 public:
  Gpu(at::DeviceIndex index, const GpuOptions& options)
      : options_(options),
        work_(WorkStream(index)),
        uploads_(c10::cuda::getStreamFromPool(false, index)),
        downloads_(c10::cuda::getStreamFromPool(false, index)),
        current_(work_) {
    // Both are settings of the whole process. cuDNN would round float32 inputs to TF32's 10 bits.
    at::globalContext().setAllowTF32CuDNN(false);
    // It times its algorithms for each new shape, and waits for the whole device to do so, which
    // breaks a capture on any thread. The update's own shapes are all met before their capture.
    at::globalContext().setBenchmarkCuDNN(!options.sizes_vary);
  }

  at::Device device() const override { return work_.device(); }
  std::string name() const override {
    cudaDeviceProp properties{};
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, work_.device_index()));
    return properties.name;
  }

  // LibTorch's allocators keep pinned and device memory for reuse, and hand out no block that a
  // stream may still be using.
  TensorMap Upload(std::span<const Columns> parts) override {
    TensorMap batch;
    const c10::cuda::CUDAStreamGuard on_uploads(uploads_);
    for (const auto& [name, first] : parts.front()) {
      Tensors views;
      for (const Columns& part : parts) views.push_back(View(part.at(name)));
      Shape shape = first.shape();
      for (size_t i = 1; i < views.size(); ++i) shape[1] += views[i].size(1);
      Tensor pinned = at::empty(shape, views[0].options().pinned_memory(true));
      views.size() == 1 ? pinned.copy_(views[0]) : at::cat_out(pinned, views, 1);
      (batch[name] = pinned.to(device(), /*non_blocking=*/true)).record_stream(work_);
    }
    Order(uploads_, work_);
    return batch;
  }

  std::function<Tensors()> Download(const Tensors& tensors) override {
    Order(work_, downloads_);
    const c10::cuda::CUDAStreamGuard on_downloads(downloads_);
    Tensors copies;
    for (const Tensor& tensor : tensors) {
      copies.push_back(
          at::empty(tensor.sizes(), tensor.options().device(at::kCPU).pinned_memory(true))
              .copy_(tensor, /*non_blocking=*/true));
      tensor.record_stream(downloads_);
    }
    const auto done = std::make_shared<c10::Event>(at::kCUDA);
    done->record(downloads_);
    return [done, copies = std::move(copies)] {
      done->synchronize();
      return copies;
    };
  }

  // Graphs share a pool, since nothing in it is read after the next replay has begun. The capture
  // is local to this thread, so that central inference may go on using the GPU.
  std::function<void()> Capture(const std::function<void()>& body) override {
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    work_.synchronize();
    at::globalContext().setBenchmarkCuDNN(false);  // What it has found so far is still used.
    const absl::Cleanup search_again = [&] {
      at::globalContext().setBenchmarkCuDNN(!options_.sizes_vary);
    };
    graph->capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
    std::exception_ptr failure;
    try {
      body();
    } catch (...) {
      failure = std::current_exception();
    }
    try {
      graph->capture_end();
    } catch (const c10::Error&) {
      if (!failure) failure = std::current_exception();
    }
    if (!failure) return [graph] { graph->replay(); };
    LeavePool();
    std::rethrow_exception(failure);
  }

  std::unique_ptr<Collective> Join(Peers& peers) override {
    return JoinByNccl(
        peers,
        {.select = [index = work_.device_index()] { c10::cuda::set_device(index, /*force=*/true); },
         .stream = [] { return c10::cuda::getCurrentCUDAStream().stream(); }},
        options_.nccl_timeout_seconds);
  }

 private:
  // Before LibTorch 2.11, the host's allocator has no pools.
  static void LeaveHostPool(auto& allocator, c10::MempoolId_t pool) {
    if constexpr (requires { allocator.end_allocate_to_pool(pool); })
      allocator.end_allocate_to_pool(pool);
  }

  // A failed capture leaves an error behind. Some releases of LibTorch also leave both allocators
  // in the pool, and the others throw when they are told to leave it again. Later captures get a
  // new pool, since one that has lost its last graph cannot be entered again.
  void LeavePool() {
    (void)cudaGetLastError();
    const c10::MempoolId_t pool = std::exchange(pool_, at::cuda::graph_pool_handle());
    try {
      c10::cuda::CUDACachingAllocator::endAllocateToPool(work_.device_index(), pool);
      LeaveHostPool(*at::getHostAllocator(at::kCUDA), pool);
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): they had left.
    }
  }

  const GpuOptions options_;
  const CUDAStream work_;
  const CUDAStream uploads_;
  const CUDAStream downloads_;
  const c10::cuda::CUDAStreamGuard current_;
  c10::MempoolId_t pool_ = at::cuda::graph_pool_handle();
};

}  // namespace

CudaSupport FindCudaSupport() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess) return {true};
  (void)cudaGetLastError();
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0 ||
      driver / 1000 >= CUDART_VERSION / 1000)
    return {true, absl::StrCat("CUDA says: ", cudaGetErrorString(error))};
  return {true, absl::StrCat("NVIDIA's driver is for CUDA ", VersionName(driver),
                             ", and the learner's torch for ", VersionName(CUDART_VERSION),
                             ", which needs a newer driver")};
}

std::unique_ptr<Accelerator> OpenGpu(int index, const GpuOptions& options) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  return std::make_unique<Gpu>(static_cast<at::DeviceIndex>(index), options);
}

c10::Stream PriorityStream(at::Device device) {
  return c10::cuda::getStreamFromPool(/*isHighPriority=*/true, device.index());
}

void LaunchOnGpu(const kernels::Any& kernel, int64_t count, at::Device device) {
  const c10::cuda::CUDAGuard on_device(device);
  const Tensor scratch =
      at::empty({kernels::kScratchDoubles}, at::device(device).dtype(at::kDouble));
  const char* error = kernels::RunOnGpu(kernel, count, c10::cuda::getCurrentCUDAStream().stream(),
                                        scratch.data_ptr<double>());
  TORCH_CHECK(error == nullptr, "a kernel did not start: ", error);
}

}  // namespace greenroom
