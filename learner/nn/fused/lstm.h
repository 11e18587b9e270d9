#pragma once

#include "learner/nn/tensors.h"

namespace greenroom {

struct LstmLayer {
  Tensor weight;  // [H, 4H]
  Tensor bias;
  bool own_products = false;  // Whether they are by our CPU kernels, or by LibTorch.
};

// Runs `lstm` through T steps of B sequences, as one autograd node. `sums` is [T · B, 4H] and
// `state` [B, 2H]. After each step the state is multiplied by `keep`, which is [T, B]. Returns the
// outputs, [T · B, H], and the last state.
Tensors FusedLstm(const LstmLayer& lstm, const Tensor& sums, const Tensor& state,
                  const Tensor& keep);

}  // namespace greenroom
