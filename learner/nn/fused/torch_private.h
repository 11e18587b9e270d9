// All that Greenroom takes from LibTorch's private parts, which any release may change. Only the
// fused form may call these, so that `learner.fused: false` is a way round such a change.
#pragma once

#include <functional>

#include "learner/nn/tensors.h"

namespace greenroom::torch_private {

// An unfilled float32 tensor on the CPU, made without the dispatcher.
Tensor NewCpuFloats(at::IntArrayRef shape);

// From now on, all CPU tensors get their memory from `allocator`.
void SetCpuAllocator(c10::Allocator* allocator);

// Makes one autograd node, which turns the gradients of `outputs` into those of `inputs`.
void AttachNode(const char* name, const Tensors& inputs, const Tensors& outputs,
                std::function<Tensors(const Tensors&)> backward);

// Runs the nodes behind `loss` on this thread, without LibTorch's engine. Returns false, and does
// nothing, if the graph is large or has hooks.
bool WalkBackward(const Tensor& loss, Tensor gradient);

}  // namespace greenroom::torch_private
