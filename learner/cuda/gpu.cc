#include "learner/cuda/gpu.h"

#include "ATen/ATen.h"
#include "ATen/cuda/CUDAContext.h"
#include "ATen/cuda/CUDAEvent.h"
#include "ATen/cuda/CUDAGraph.h"
#include "c10/cuda/CUDACachingAllocator.h"
#include "c10/cuda/CUDAGuard.h"

#include "learner/cuda/nccl_collective.h"
#include "learner/nn/warn.h"

namespace greenroom {
namespace {

using c10::cuda::CUDAStream;

// Work that is queued on `later` from now on waits for all that is queued on `earlier`.
void Order(const CUDAStream& earlier, const CUDAStream& later) {
  at::cuda::CUDAEvent event;
  event.record(earlier);
  event.block(later);
}

class Gpu final : public Accelerator {
 public:
  explicit Gpu(at::DeviceIndex index)
      : work_(c10::cuda::getStreamFromPool(false, index)),
        uploads_(c10::cuda::getStreamFromPool(false, index)),
        downloads_(c10::cuda::getStreamFromPool(false, index)),
        current_(work_) {
    at::globalContext().setBenchmarkCuDNN(true);  // Shapes never change.
  }

  at::Device device() const override { return work_.device(); }
  std::string name() const override {
    return at::cuda::getDeviceProperties(work_.device_index())->name;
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
    const auto done = std::make_shared<at::cuda::CUDAEvent>();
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
      Abandon();
      if (!failure) throw;
    }
    if (failure) std::rethrow_exception(failure);
    return [graph] { graph->replay(); };
  }

  std::unique_ptr<Collective> Join(Peers& peers) override { return JoinByNccl(peers); }

 private:
  // A capture that CUDA has refused leaves an error behind, and the allocator still in the pool.
  void Abandon() {
    (void)cudaGetLastError();
    try {
      c10::cuda::CUDACachingAllocator::endAllocateToPool(work_.device_index(), pool_);
    } catch (const c10::Error& error) {
      Inform(absl::StrCat("after a refused capture: ", error.what_without_backtrace()));
    }
  }

  const CUDAStream work_;
  const CUDAStream uploads_;
  const CUDAStream downloads_;
  const c10::cuda::CUDAStreamGuard current_;
  const at::cuda::MempoolId_t pool_ = at::cuda::graph_pool_handle();
};

}  // namespace

int GpuCount() { return c10::cuda::device_count(); }

std::string DescribeGpus() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess)
    return absl::StrCat("CUDA finds ", count, count == 1 ? " GPU" : " GPUs");
  (void)cudaGetLastError();
  return absl::StrCat("CUDA finds no GPU here (", cudaGetErrorString(error), ")");
}

std::unique_ptr<Accelerator> OpenGpu(at::Device device) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  return std::make_unique<Gpu>(std::max<at::DeviceIndex>(device.index(), 0));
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
