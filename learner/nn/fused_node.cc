#include "learner/nn/fused_node.h"

#include "ATen/ATen.h"
#include "ATen/EmptyTensor.h"
#include "torch/csrc/autograd/function.h"
#include "torch/csrc/autograd/functions/utils.h"

#include "learner/cuda/gpu.h"

namespace greenroom {
namespace {

class FusedNode final : public torch::autograd::Node {
 public:
  FusedNode(const char* name, Backward backward) : name_(name), backward_(std::move(backward)) {}

  std::string name() const override { return name_; }

 private:
  Tensors apply(Tensors&& gradients) override { return backward_(gradients); }

  const char* name_;
  Backward backward_;
};

}  // namespace

void Launch(const kernels::Any& kernel, int64_t count, at::Device device) {
  if (launch_observer) launch_observer(kernel, count);
  device.is_cpu() ? kernels::RunOnHost(kernel, count) : LaunchOnGpu(kernel, count, device);
}

void AttachBackward(const char* name, const Tensors& inputs, const Tensors& outputs,
                    Backward backward) {
  if (at::GradMode::is_enabled() && std::ranges::any_of(inputs, &Tensor::requires_grad))
    AlwaysAttachBackward(name, inputs, outputs, std::move(backward));
}

void AlwaysAttachBackward(const char* name, const Tensors& inputs, const Tensors& outputs,
                          Backward backward) {
  const auto node = std::make_shared<FusedNode>(name, std::move(backward));
  node->set_next_edges(torch::autograd::collect_next_edges(inputs));
  torch::autograd::set_history(outputs, node);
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
  if (device.is_cpu()) return at::detail::empty_cpu(shape, at::kFloat);
  return at::empty(shape, at::device(device).dtype(at::kFloat));
}

}  // namespace greenroom
