#pragma once

#include <functional>

#include "learner/nn/tensors.h"

namespace greenroom {

// Each row of its result comes from the same row of its inputs. It must be thread-safe.
using WeightedFunction = std::function<Tensor(const Tensors& inputs, const Tensors& weights)>;

// Gives each of the CPU's threads some of the rows, for the whole of `function` and of its backward
// pass. LibTorch would split each op in turn, and most are too small for that. `cost` is a row's
// multiply-adds. Gradients reach only the weights.
Tensor ShareRowsAmongThreads(const WeightedFunction& function, const Tensors& inputs,
                             const Tensors& weights, int64_t cost);

}  // namespace greenroom
