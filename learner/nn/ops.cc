#include "learner/nn/ops.h"

#include "ATen/ATen.h"

#include "common/data/kernels.h"
#include "learner/nn/fused/layer_norm.h"
#include "learner/nn/fused/node.h"
#include "policy/acting/mask.h"

namespace greenroom {
namespace {

kernels::Activation ActivationOf(const Json& attributes) {
  return *kernels::ParseActivation(attributes.at("activation").get<std::string>());
}

Tensor Activate(kernels::Activation activation, const Tensor& z) {
  using enum kernels::Activation;
  return activation == kTanh ? z.tanh() : activation == kRelu ? z.relu() : z;
}

Function Dense(const Json& attributes, const WeightLookup& weight) {
  return [activation = ActivationOf(attributes), matrix = weight("weight"),
          bias = weight("bias")](const Tensors& x) -> Tensors {
    return {Activate(activation, at::addmm(bias, x[0], matrix))};
  };
}

Function AddRelu(const Json& /*attributes*/, const WeightLookup& /*weight*/) {
  return [](const Tensors& x) -> Tensors { return {(x[0] + x[1]).relu_()}; };
}

Function Add(const Json& /*attributes*/, const WeightLookup& /*weight*/) {
  return [](const Tensors& x) -> Tensors { return {x[0] + x[1]}; };
}

Function Relu(const Json& /*attributes*/, const WeightLookup& /*weight*/) {
  return [](const Tensors& x) -> Tensors { return {x[0].relu()}; };
}

Function Concat(const Json& /*attributes*/, const WeightLookup& /*weight*/) {
  return [](const Tensors& x) -> Tensors { return {at::cat(x, 1)}; };
}

Function Dueling(const Json& /*attributes*/, const WeightLookup& /*weight*/) {
  return [](const Tensors& x) -> Tensors {
    const Tensor advantages = x[1].view({x[1].size(0), -1, x[0].size(1)});
    return {(advantages + (x[0].unsqueeze(1) - advantages.mean(1, true))).flatten(1)};
  };
}

// Booleans [N, size], as RowMask reads them.
Tensor Allowed(const Tensor& masks, int64_t offset, int64_t size) {
  const Tensor flags =
      masks.reshape({masks.size(0), -1, masks.size(-1)}).select(1, -1).narrow(1, offset, size) != 0;
  return flags.logical_or(flags.any(1, true).logical_not());
}

Function Mask(const Json& attributes, const WeightLookup& /*weight*/) {
  return [offset = attributes.at("offset").get<int64_t>()](const Tensors& x) -> Tensors {
    return {at::where(Allowed(x[1], offset, x[0].size(1)), x[0], kMaskedScore)};
  };
}

Function MaskedDueling(const Json& /*attributes*/, const WeightLookup& /*weight*/) {
  return [](const Tensors& x) -> Tensors {
    const Tensor advantages = x[1].view({x[1].size(0), -1, x[0].size(1)});
    const Tensor allowed = Allowed(x[2], 0, advantages.size(1)).to(at::kFloat).unsqueeze(2);
    const Tensor mean = (advantages * (allowed / allowed.sum(1, true))).sum(1, true);
    return {(advantages + (x[0].unsqueeze(1) - mean)).flatten(1)};
  };
}

Function Lstm(const Json& /*attributes*/, const WeightLookup& weight) {
  return [matrix = weight("weight"), bias = weight("bias")](const Tensors& x) -> Tensors {
    const Tensors state = x[1].chunk(2, 1);
    const Tensors gates = at::addmm(x[0] + bias, state[0], matrix).chunk(4, 1);
    const Tensor cell = (gates[1] + 1).sigmoid() * state[1] + gates[0].sigmoid() * gates[3].tanh();
    const Tensor output = gates[2].sigmoid() * cell.tanh();
    return {output, at::cat({output, cell}, 1)};
  };
}

Function Expectation(const Json& /*attributes*/, const WeightLookup& weight) {
  return [support = weight("support")](const Tensors& x) -> Tensors {
    return {(x[0].view({x[0].size(0), -1, support.size(0)}).softmax(2) * support).sum(2)};
  };
}

Function Flatten(const Json& attributes, const WeightLookup& weight) {
  return [scale = attributes.value("scale", Json()) == 1 ? Tensor() : ScaleOf(attributes, weight)](
             const Tensors& x) -> Tensors {
    const Tensor flat = x[0].reshape({x[0].size(0), -1}).to(at::kFloat);
    return {scale.defined() ? flat * scale : flat};
  };
}

Function Normalize(const Json& attributes, const WeightLookup& weight) {
  return
      [clip = attributes.at("clip").get<double>(), epsilon = attributes.at("epsilon").get<double>(),
       mean = weight("mean"), variance = weight("variance")](const Tensors& x) -> Tensors {
        return {((x[0] - mean) * (variance + epsilon).rsqrt()).clamp(-clip, clip)};
      };
}

Function FusedNormalize(const Json& attributes, const WeightLookup& weight) {
  return [plain = Normalize(attributes, weight), clip = attributes.at("clip").get<float>(),
          epsilon = attributes.at("epsilon").get<double>(), mean = weight("mean"),
          variance = weight("variance")](const Tensors& x) -> Tensors {
    if (x[0].requires_grad()) return plain(x);
    TORCH_CHECK(x[0].dim() == 2 && x[0].size(1) == mean.numel(), "normalize got ", x[0].sizes());
    const Tensor result = NewFloats(x[0].sizes(), x[0].device());
    KernelInputs in;
    Launch(kernels::Normalize{mean.numel(), clip, in(x[0]), in(mean),
                              in((variance + epsilon).rsqrt()), Out(result)},
           result.size(0), result.device());
    return {result};
  };
}

Function LayerNorm(const Json& attributes, const WeightLookup& weight) {
  return [activation = ActivationOf(attributes), epsilon = attributes.at("epsilon").get<double>(),
          gain = weight("gain"), bias = weight("bias")](const Tensors& x) -> Tensors {
    const Tensor standard = at::layer_norm(x[0], x[0].sizes().slice(1), {}, {}, epsilon);
    return {Activate(activation, at::addcmul(bias, standard, gain))};
  };
}

Function OneHot(const Json& attributes, const WeightLookup& /*weight*/) {
  return [start = attributes.at("start").get<int64_t>(),
          count = attributes.at("count").get<int64_t>()](const Tensors& x) -> Tensors {
    return {(x[0].unsqueeze(1) == at::arange(start, start + count, x[0].options())).to(at::kFloat)};
  };
}

// For each place in the result, it looks up the element that the place is about.
Function MultiHot(const Json& attributes, const WeightLookup& /*weight*/) {
  const auto counts = attributes.at("counts").get<std::vector<int64_t>>();
  const auto starts = attributes.at("starts").get<std::vector<int64_t>>();
  std::vector<int64_t> elements;
  std::vector<int64_t> values;
  for (int64_t element = 0; element < std::ssize(counts); ++element) {
    for (int64_t i = 0; i < counts[element]; ++i) {
      elements.push_back(element);
      values.push_back(starts[element] + i);
    }
  }
  return [size = std::ssize(counts), table = at::stack({at::tensor(elements), at::tensor(values)})](
             const Tensors& x) mutable -> Tensors {
    table = table.to(x[0].device());
    const Tensor frames = x[0].reshape({x[0].size(0), -1, size});
    return {(frames.index_select(2, table[0]) == table[1]).flatten(1).to(at::kFloat)};
  };
}

Function Parameter(const Json& /*attributes*/, const WeightLookup& weight) {
  return [value = weight("value")](const Tensors& x) -> Tensors {
    return {value.expand({x[0].size(0), -1})};
  };
}

Function Constant(const Json& attributes, const WeightLookup& /*weight*/) {
  return [value = attributes.at("value").get<int64_t>(),
          shape = attributes.at("shape").get<Shape>()](const Tensors& x) -> Tensors {
    return {at::full(ColumnType{.shape = shape}.Batched({x[0].size(0)}).shape, value,
                     x[0].options().dtype(at::kLong))};
  };
}

using Ops = Registry<TorchOp>;
const bool kRegistered = Ops::Add("add_relu", {AddRelu}) && Ops::Add("dense", {Dense}) &&
                         Ops::Add("dueling", {Dueling}) && Ops::Add("expectation", {Expectation}) &&
                         Ops::Add("flatten", {Flatten}) && Ops::Add("lstm", {Lstm}) &&
                         Ops::Add("mask", {Mask}) && Ops::Add("masked_dueling", {MaskedDueling}) &&
                         Ops::Add("normalize", {Normalize, FusedNormalize}) &&
                         Ops::Add("normalize_image", {Normalize}) &&
                         Ops::Add("layer_norm", {LayerNorm, FusedLayerNorm}) &&
                         Ops::Add("one_hot", {OneHot}) && Ops::Add("parameter", {Parameter}) &&
                         Ops::Add("add", {Add}) && Ops::Add("relu", {Relu}) &&
                         Ops::Add("concat", {Concat}) && Ops::Add("multi_hot", {MultiHot}) &&
                         Ops::Add("constant", {Constant});

}  // namespace

Tensor ScaleOf(const Json& attributes, const WeightLookup& weight) {
  if (!attributes.contains("scale")) return weight("scale");
  return at::scalar_tensor(attributes.at("scale").get<double>(), at::kFloat);
}

}  // namespace greenroom
