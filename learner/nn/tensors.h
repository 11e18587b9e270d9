#pragma once

#include <map>
#include <string>
#include <vector>

#include "ATen/core/Tensor.h"
#include "ATen/core/grad_mode.h"

#include "common/data/column.h"

namespace greenroom {

using at::Tensor;
using Tensors = std::vector<Tensor>;
using TensorMap = std::map<std::string, Tensor, std::less<>>;

// Which form of a computation runs. The plain one is ordinary LibTorch, on any device, and is the
// fused one's oracle. The fused one runs kernels of our own, on float32.
enum class Form : uint8_t { kPlain, kFused };

// Shares the column's bytes, and so must not outlive it or be written to.
Tensor View(const Column& column);

Column ToColumn(const Tensor& tensor);

// Adds `part` to `whole` under "`prefix`/".
void Nest(std::string_view prefix, const TensorMap& part, TensorMap& whole);

// Throws unless all have the shape of the first, which has `rank` dimensions.
void CheckSameShape(const char* function, int64_t rank, std::initializer_list<Tensor> tensors);

// The mean of `values` where `valid` is 1, or 0 if it is nowhere.
// A `count` takes the place of the number of those.
Tensor MaskedMean(const Tensor& values, const Tensor& valid, const Tensor& count = {});

// Quicker forms of narrow and index_select along the first dimension. `indices` must be in range.
Tensor NarrowRows(const Tensor& x, int64_t start, int64_t count);
Tensor TakeRows(const Tensor& x, const Tensor& indices, Form form);

// to.copy_(from), which autograd is not to see. It is quick for small tensors on the CPU.
void CopyValues(const Tensor& from, const Tensor& to);

// Copies a CPU tensor to `device`, without waiting for the work in its queue.
Tensor SendTo(at::Device device, const Tensor& tensor);

}  // namespace greenroom
