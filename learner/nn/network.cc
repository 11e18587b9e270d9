#include "learner/nn/network.h"

#include <algorithm>

#include "ATen/autocast_mode.h"
#include "absl/cleanup/cleanup.h"

#include "learner/nn/fused_mlp.h"
#include "learner/nn/nested.h"

namespace greenroom {
namespace {

using Names = std::vector<std::string>;

Schema WeightSchema(const NetworkPlan& plan) {
  const absl::StatusOr<GraphTypes> types = InferTypes(plan.graph, plan.inputs);
  TORCH_CHECK(types.ok(), types.status().message());
  return types->weights;
}

// How many nodes from `first` on are dense layers that feed only each other. A layer too large for
// the cache, such as follows an image's convolutions, is left to LibTorch's blocked products.
size_t DenseRun(const Graph& graph, size_t first, const Names& outputs, const TensorMap& weights) {
  constexpr int64_t kMostWeights = int64_t{1} << 19;
  const auto uses = [&](const std::string& name) {
    auto count = std::ranges::count(outputs, name);
    for (const Node& node : graph) count += std::ranges::count(node.inputs, name);
    return count;
  };
  size_t end = first;
  while (end < graph.size() && graph[end].op == "dense" &&
         weights.at(graph[end].WeightName("weight")).numel() <= kMostWeights &&
         (end == first ||
          (graph[end].inputs == graph[end - 1].outputs && uses(graph[end].inputs[0]) == 1))) {
    ++end;
  }
  return end - first;
}

Function BindFused(std::span<const Node> run, const TensorMap& weights) {
  auto layers = std::make_shared<std::vector<DenseLayer>>();
  for (const Node& node : run) {
    layers->push_back(
        {weights.at(node.WeightName("weight")), weights.at(node.WeightName("bias")),
         *kernels::ParseActivation(node.attributes.at("activation").get<std::string>())});
  }
  return [layers](const Tensors& x) -> Tensors { return {FusedMlp(layers, x[0])}; };
}

Function BindPlain(const Node& node, const TensorMap& weights) {
  const TorchOp* op = Registry<TorchOp>::Find(node.op);
  TORCH_CHECK(op != nullptr, "the op '", node.op, "' has no LibTorch twin");
  return op->bind(node.attributes,
                  [&](std::string_view role) { return weights.at(node.WeightName(role)); });
}

Tensors Widened(Tensors tensors) {
  return MapTensors(std::move(tensors), [](const Tensor& x) {
    return x.scalar_type() == at::kBFloat16 ? x.to(at::kFloat) : x;
  });
}

// Runs a node of a bfloat16 network. Ops on images take either type.
Function InMixedPrecision(const Node& node, Function plain, at::DeviceType device) {
  if (node.op == "max_pool" || node.op == "relu" || node.op == "add") return plain;
  if (node.op != "conv" && (node.op != "dense" || node.attributes.at("activation") == "none"))
    return [plain = std::move(plain)](const Tensors& x) { return plain(Widened(x)); };
  return [plain = std::move(plain), device](const Tensors& x) {
    at::autocast::set_autocast_dtype(device, at::kBFloat16);
    at::autocast::set_autocast_cache_enabled(
        false);  // Its casts would outlive the weights' values.
    at::autocast::set_autocast_enabled(device, true);
    const absl::Cleanup leave = [&] { at::autocast::set_autocast_enabled(device, false); };
    return plain(x);
  };
}

// Calls that each take some of the values so far, by position, and append their results.
struct Program {
  struct Call {
    Function function;
    std::vector<size_t> arguments;
  };

  Tensors operator()(const Tensors& inputs) const {
    TORCH_CHECK(inputs.size() == input_count, "a network of ", input_count, " inputs got ",
                inputs.size());
    Tensors values = inputs;
    const auto pick = [&](const std::vector<size_t>& positions) {
      Tensors picked;
      picked.reserve(positions.size());
      for (const size_t position : positions) picked.push_back(values[position]);
      return picked;
    };
    for (const Call& call : calls)
      std::ranges::move(call.function(pick(call.arguments)), std::back_inserter(values));
    return Widened(pick(results));
  }

  size_t input_count = 0;
  std::vector<Call> calls;
  std::vector<size_t> results;
};

}  // namespace

Network::Network(const NetworkPlan& plan, Random& random, at::Device device, Form form,
                 Precision precision)
    : graph_(plan.graph),
      form_(device.is_cpu() && precision == Precision::kFloat32 ? form : Form::kPlain),
      precision_(precision),
      parameters_(WeightSchema(plan), plan.weights, random, device) {}

Function Network::Compile(const Names& inputs, const Names& outputs, Weights weights) const {
  TensorMap tensors = parameters_.named();
  if (weights == Weights::kFrozen) {
    for (auto& [name, tensor] : tensors) tensor = tensor.detach();
  }
  Names known = inputs;
  const auto positions = [&](const Names& names) {
    std::vector<size_t> found;
    for (const std::string& name : names) {
      found.push_back(std::ranges::find(known, name) - known.begin());
      TORCH_CHECK(found.back() < known.size(), "'", name,
                  "' does not follow from the given inputs");
    }
    return found;
  };

  const Graph graph = Slice(graph_, inputs, outputs);
  Program program = {.input_count = inputs.size()};
  for (size_t i = 0; i < graph.size();) {
    const size_t fused = form_ == Form::kFused ? DenseRun(graph, i, outputs, tensors) : 0;
    const auto nodes = std::span(graph).subspan(i, std::max<size_t>(fused, 1));
    Function function = fused > 0 ? BindFused(nodes, tensors) : BindPlain(nodes.front(), tensors);
    if (precision_ == Precision::kBfloat16)
      function = InMixedPrecision(nodes.front(), std::move(function),
                                  parameters_.values().device().type());
    program.calls.push_back({std::move(function), positions(nodes.front().inputs)});
    known.insert(known.end(), nodes.back().outputs.begin(), nodes.back().outputs.end());
    i += nodes.size();
  }
  program.results = positions(outputs);
  return program;
}

}  // namespace greenroom
