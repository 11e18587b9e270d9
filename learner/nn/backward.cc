#include "learner/nn/backward.h"

#include "learner/nn/fused_node.h"
#include "learner/nn/torch_private.h"

namespace greenroom {

void Backpropagate(const Tensor& loss, Form form) {
  if (form == Form::kFused && loss.is_cpu() && loss.scalar_type() == at::kFloat &&
      loss.numel() == 1) {
    Tensor one = NewFloats(loss.sizes());
    *Out(one) = 1;
    if (torch_private::WalkBackward(loss, std::move(one))) return;
  }
  loss.backward();
}

}  // namespace greenroom
