#include "learner/nn/network.h"

#include <algorithm>

#include "ATen/autocast_mode.h"
#include "absl/cleanup/cleanup.h"

#include "learner/network_builder.h"
#include "learner/nn/break_point.h"
#include "learner/nn/fused/convolution.h"
#include "learner/nn/fused/mlp_finder.h"
#include "learner/nn/nested.h"
#include "policy/module/module.h"

namespace greenroom {
namespace {

using Names = std::vector<std::string>;

Schema WeightSchema(const NetworkPlan& plan) {
  const absl::StatusOr<GraphTypes> types = InferTypes(plan.graph, plan.inputs);
  TORCH_CHECK(types.ok(), types.status().message());
  return types->weights;
}

Function Bind(const Node& node, const TensorMap& weights, Form form) {
  const TorchOp* op = Registry<TorchOp>::Find(node.op);
  TORCH_CHECK(op != nullptr, "the op '", node.op, "' has no LibTorch twin");
  return (form == Form::kFused ? op->bind_fused : op->bind)(
      node.attributes, [&](std::string_view role) { return weights.at(node.WeightName(role)); });
}

Tensors Widened(Tensors tensors) {
  return MapTensors(std::move(tensors), [](const Tensor& x) {
    return x.scalar_type() == at::kBFloat16 ? x.to(at::kFloat) : x;
  });
}

// Runs a node of a bfloat16 network. Ops on images take either type.
Function InMixedPrecision(const Node& node, Function plain, at::DeviceType device) {
  if (node.op == "max_pool" || node.op == "relu" || node.op == "add") return plain;
  const bool hidden = node.op == "dense" && (node.attributes.at("activation") != "none" ||
                                             node.outputs[0].ends_with(NetworkBuilder::kSums));
  if (node.op != "conv" && node.op != kModuleOp && !hidden)
    return [plain = std::move(plain)](const Tensors& x) { return plain(Widened(x)); };
  return [plain = std::move(plain), device](const Tensors& x) {
    at::autocast::set_autocast_dtype(device, at::kBFloat16);
    // Its casts would outlive the weights' values.
    at::autocast::set_autocast_cache_enabled(false);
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
    for (const Call& call : calls) {
      BreakScope::BreakPoint();
      std::ranges::move(call.function(pick(call.arguments)), std::back_inserter(values));
    }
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

  Graph graph = Slice(graph_, inputs, outputs);
  if (form_ == Form::kFused) graph = WithLayersTogether(std::move(graph));
  Program program = {.input_count = inputs.size()};
  const auto add = [&](Function function, const Names& takes, const Names& gives) {
    program.calls.push_back({std::move(function), positions(takes)});
    known.insert(known.end(), gives.begin(), gives.end());
  };
  for (std::span rest(graph); !rest.empty();) {
    FoundMlp found = form_ == Form::kFused ? FindMlp(rest, outputs, tensors) : FoundMlp();
    const FoundConvolution convolution =
        form_ == Form::kFused ? FindConvolution(rest, outputs, tensors) : FoundConvolution();
    if (convolution.nodes > 0) {
      add(convolution.function, rest.front().inputs, rest[convolution.nodes - 1].outputs);
    } else if (found.nodes > 0) {
      add(FusedMlp(Halve(found.mlp)), found.inputs, found.outputs);
    } else {
      const Node& node = rest.front();
      const Function bound = Bind(node, tensors, form_);
      add(precision_ == Precision::kFloat32
              ? bound
              : InMixedPrecision(node, bound, parameters_.values().device().type()),
          node.inputs, node.outputs);
    }
    rest = rest.subspan(std::max<size_t>({found.nodes, convolution.nodes, 1}));
  }
  program.results = positions(outputs);
  return program;
}

}  // namespace greenroom
