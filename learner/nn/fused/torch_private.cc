#include "learner/nn/fused/torch_private.h"

#include <algorithm>

#include "ATen/ATen.h"
#include "ATen/EmptyTensor.h"
#include "c10/core/CPUAllocator.h"
#include "torch/csrc/autograd/engine.h"
#include "torch/csrc/autograd/function.h"
#include "torch/csrc/autograd/functions/utils.h"

#include "learner/nn/break_point.h"

namespace greenroom::torch_private {
namespace {

namespace autograd = torch::autograd;
using Backward = std::function<Tensors(const Tensors&)>;

class FusedNode final : public autograd::Node {
 public:
  FusedNode(const char* name, Backward backward) : name_(name), backward_(std::move(backward)) {}

  std::string name() const override { return name_; }

 private:
  Tensors apply(Tensors&& gradients) override { return backward_(gradients); }

  const char* name_;
  Backward backward_;
};

// Older releases hold a node in a shared_ptr, and newer ones in an intrusive_ptr.
template <typename Node, typename Pointer = decltype(autograd::Edge::function)>
Pointer MakeNode(const char* name, Backward backward) {
  if constexpr (std::is_same_v<Pointer, std::shared_ptr<autograd::Node>>) {
    return std::make_shared<Node>(name, std::move(backward));
  } else {
    return c10::make_intrusive<Node>(name, std::move(backward));
  }
}

// A node's topological number is above those of all the nodes that it passes gradients to.
bool RunsLater(const autograd::Node* a, const autograd::Node* b) {
  return a->topological_nr() < b->topological_nr();
}

// The nodes that are still to run, and the sums of the gradients that have reached each.
class PendingNodes {
 public:
  void Add(const autograd::Edge& edge, Tensor gradient) {
    autograd::Node* node = edge.function.get();
    auto place = std::ranges::find(waiting_, node, &Entry::first);
    if (place == waiting_.end()) {
      place = std::ranges::lower_bound(waiting_, node, RunsLater, &Entry::first);
      place = waiting_.emplace(place, node, Tensors(node->num_inputs()));
    }
    Tensor& sum = place->second[edge.input_nr];
    if (gradient.defined()) sum = sum.defined() ? sum + gradient : std::move(gradient);
  }

  void Run() {
    while (!waiting_.empty()) {
      BreakScope::BreakPoint();
      auto [node, incoming] = std::move(waiting_.back());
      waiting_.pop_back();
      Tensors outgoing = (*node)(std::move(incoming));
      node->release_variables();
      // This also sums a gradient over the dimensions that its tensor was broadcast along.
      autograd::validate_outputs(node->next_edges(), outgoing, [&](const std::string& fault) {
        return node->name() + ": " + fault;
      });
      for (size_t i = 0; i < outgoing.size(); ++i) {
        if (node->next_edge(i).is_valid()) Add(node->next_edge(i), std::move(outgoing[i]));
      }
    }
  }

 private:
  using Entry = std::pair<autograd::Node*, Tensors>;
  std::vector<Entry> waiting_;  // The next to run is the last.
};

// Only the engine calls hooks, and only a small graph can be searched as a list.
bool Suits(autograd::Node* root) {
  constexpr size_t kMostNodes = 128;
  std::vector<autograd::Node*> found = {root};
  for (size_t i = 0; i < found.size(); ++i) {
    autograd::Node& node = *found[i];
    if (found.size() > kMostNodes || !node.tensor_pre_hooks().empty() ||
        !node.retains_grad_hooks().empty() || !node.pre_hooks().empty() ||
        !node.post_hooks().empty())
      return false;
    for (const autograd::Edge& edge : node.next_edges()) {
      if (edge.is_valid() && std::ranges::find(found, edge.function.get()) == found.end())
        found.push_back(edge.function.get());
    }
  }
  return true;
}

}  // namespace

Tensor NewCpuFloats(at::IntArrayRef shape) { return at::detail::empty_cpu(shape, at::kFloat); }

void SetCpuAllocator(c10::Allocator* allocator) { c10::SetCPUAllocator(allocator); }

void AttachNode(const char* name, const Tensors& inputs, const Tensors& outputs,
                Backward backward) {
  const auto node = MakeNode<FusedNode>(name, std::move(backward));
  node->set_next_edges(autograd::collect_next_edges(inputs));
  autograd::set_history(outputs, node);
}

bool WalkBackward(const Tensor& loss, Tensor gradient) {
  if (!loss.grad_fn() || !Suits(loss.grad_fn().get())) return false;
  const at::NoGradGuard no_gradients;
  PendingNodes pending;
  pending.Add(autograd::impl::gradient_edge(loss), std::move(gradient));
  pending.Run();
  return true;
}

}  // namespace greenroom::torch_private
