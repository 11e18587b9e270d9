#include "learner/nn/fused/backward.h"

#include "learner/nn/fused/node.h"
#include "learner/nn/fused/torch_private.h"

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
