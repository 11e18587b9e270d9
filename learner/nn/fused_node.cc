#include "learner/nn/fused_node.h"

#include "ATen/ATen.h"
#include "ATen/EmptyTensor.h"
#include "torch/csrc/autograd/function.h"
#include "torch/csrc/autograd/functions/utils.h"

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

void AttachBackward(const char* name, const Tensors& inputs, const Tensors& outputs,
                    Backward backward) {
  const auto node = std::make_shared<FusedNode>(name, std::move(backward));
  node->set_next_edges(torch::autograd::collect_next_edges(inputs));
  torch::autograd::set_history(outputs, node);
}

Backward ScaleRows(Tensor derivatives) {
  return [derivatives = std::move(derivatives)](const Tensors& gradients) {
    const float factor = Floats(gradients[0])[0];
    const int64_t size = derivatives.size(1);
    const float* row = derivatives.data_ptr<float>();
    Tensors results;
    for (int64_t i = 0; i < derivatives.size(0); ++i, row += size) {
      std::transform(row, row + size, results.emplace_back(NewFloats({size})).data_ptr<float>(),
                     [factor](float slope) { return factor * slope; });
    }
    return results;
  };
}

Floats::Floats(const Tensor& tensor)
    : tensor_(tensor.is_contiguous() ? tensor : tensor.detach().contiguous()),
      data_(tensor_.data_ptr<float>()) {}

// This skips the dispatcher, which costs more than a small layer does.
Tensor NewFloats(at::IntArrayRef shape) { return at::detail::empty_cpu(shape, at::kFloat); }

}  // namespace greenroom
