#pragma once

#include "learner/nn/tensors.h"

namespace greenroom {

// Does what loss.backward() does. LibTorch's engine is made for many threads and devices, and
// spends longer on a node than a small layer takes, so the fused form walks a CPU's graph itself.
void Backpropagate(const Tensor& loss, Form form);

}  // namespace greenroom
