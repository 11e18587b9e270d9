#include "learner/nn/fused/node.h"

#include "ATen/ATen.h"

#include "learner/cuda/gpu.h"
#include "learner/nn/fused/tape.h"
#include "learner/nn/fused/torch_private.h"

namespace greenroom {

void Launch(const kernels::Any& kernel, int64_t count, at::Device device) {
  if (!device.is_cpu()) return LaunchOnGpu(kernel, count, device);
  Perform([kernel, count] { kernels::RunOnHost(kernel, count); });
}

void AttachBackward(const char* name, const Tensors& inputs, const Tensors& outputs,
                    Backward backward) {
  if (at::GradMode::is_enabled() && std::ranges::any_of(inputs, &Tensor::requires_grad))
    torch_private::AttachNode(name, inputs, outputs, std::move(backward));
}

Backward ScaleSlopes(const Tensors& inputs, Tensor slopes, Tensor share) {
  return [count = inputs.size(), shape = inputs.front().sizes().vec(), slopes = std::move(slopes),
          share = std::move(share)](const Tensors& gradients) {
    const int64_t size = ElementCount(shape);
    KernelInputs in;
    Tensors results(count);
    const float* own = in(slopes);
    for (Tensor& result : results) {
      result = NewFloats(shape, slopes.device());
      Launch(
          kernels::Scale{std::exchange(own, own + size), in(gradients[0]), in(share), Out(result)},
          size, slopes.device());
    }
    return results;
  };
}

Floats::Floats(const Tensor& tensor)
    : tensor_(tensor.is_contiguous() ? tensor : tensor.detach().contiguous()),
      data_(tensor_.data_ptr<float>()) {}

// On the CPU this skips the dispatcher, which costs more than a small layer does.
Tensor NewFloats(at::IntArrayRef shape, at::Device device) {
  if (!device.is_cpu()) return at::empty(shape, at::device(device).dtype(at::kFloat));
  Tensor fresh = torch_private::NewCpuFloats(shape);
  if (Tape* tape = Tape::Recording()) tape->Keep(fresh);
  return fresh;
}

}  // namespace greenroom
