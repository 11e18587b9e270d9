// The ops of policy/ops/, in ONNX's operators.
#include <cmath>

#include "policy/acting/mask.h"
#include "policy/onnx/translation.h"

namespace greenroom::onnx {

Name OpSite::Input(size_t index) const {
  const Value& value = inputs[index];
  if (!value.planar) return value.name;
  return model.Apply("Transpose", {value.name}, {{"perm", Shape{0, 2, 3, 1}}});
}

Name OpSite::Planes(size_t index) const {
  const Value& value = inputs[index];
  if (value.planar) return value.name;
  return model.Apply("Transpose", {value.name}, {{"perm", Shape{0, 3, 1, 2}}});
}

namespace {

using Values = std::vector<Value>;

Values Vector(Name name) { return {Value{std::move(name)}}; }
Values Planar(Name name) { return {Value{std::move(name), true}}; }

Name Activate(const OpSite& op, const Name& x) {
  const auto activation = op.Get<std::string>("activation");
  if (activation == "none") return x;
  CHECK(activation == "relu" || activation == "tanh") << activation << " has no translation";
  return op.model.Apply(activation == "relu" ? "Relu" : "Tanh", {x});
}

// The first input as float32, times its `scale`.
Name Scaled(const OpSite& op) {
  Name x = op.Input(0);
  if (op.InputType(0).dtype != DType::kFloat32) x = op.model.Cast(x, DType::kFloat32);
  const float scale = op.node.attributes.contains("scale")
                          ? op.Get<float>("scale")
                          : op.WeightData("scale").As<float>().front();
  return scale == 1 ? x : op.model.Apply("Mul", {x, op.model.Scalar(scale)});
}

Values Flatten(const OpSite& op) { return Vector(op.model.Reshape(Scaled(op), {op.InputSize(0)})); }

// Each place of the result compares one element of the input with one of its values.
Values Hot(const OpSite& op, const Shape& counts, const Shape& starts) {
  Shape elements;
  Shape values;
  for (int64_t element = 0; element < op.InputSize(0); ++element) {
    const size_t kind = element % counts.size();
    for (int64_t i = 0; i < counts[kind]; ++i) {
      elements.push_back(element);
      values.push_back(static_cast<int64_t>(static_cast<uint64_t>(starts[kind]) + i));
    }
  }
  Model& model = op.model;
  Name x = model.Reshape(op.Input(0), {op.InputSize(0)});
  if (op.InputSize(0) > 1) x = model.Apply("Gather", {x, model.Integers(elements)}, {{"axis", 1}});
  return Vector(model.Cast(model.Apply("Equal", {x, model.Integers(values)}), DType::kFloat32));
}

Values OneHot(const OpSite& op) {
  return Hot(op, {op.Get<int64_t>("count")}, {op.Get<int64_t>("start")});
}

Values MultiHot(const OpSite& op) {
  return Hot(op, op.Get<Shape>("counts"), op.Get<Shape>("starts"));
}

Values Concat(const OpSite& op) {
  std::vector<Name> parts(op.inputs.size());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = op.Input(i);
  return Vector(op.model.Concat(parts));
}

Values Normalize(const OpSite& op) {
  Column scale = op.WeightData("variance");
  for (float& x : scale.As<float>()) x = 1 / std::sqrt(x + op.Get<float>("epsilon"));
  Model& model = op.model;
  const Name centred = model.Apply("Sub", {op.Input(0), op.Weight("mean")});
  const Name scaled = model.Apply("Mul", {centred, model.Constant(scale)});
  const auto clip = op.Get<float>("clip");
  return Vector(model.Apply("Clip", {scaled, model.Scalar(-clip), model.Scalar(clip)}));
}

Values LayerNorm(const OpSite& op) {
  Model& model = op.model;
  const Shape axes = op.InputType(0).shape.size() == 1 ? Shape{1} : Shape{1, 2, 3};
  const auto mean = [&](const Name& x) { return model.Reduce("ReduceMean", x, axes); };
  const Name x = op.Input(0);
  const Name centred = model.Apply("Sub", {x, mean(x)});
  const Name variance = model.Apply("Add", {mean(model.Apply("Mul", {centred, centred})),
                                            model.Scalar(op.Get<float>("epsilon"))});
  const Name standard = model.Apply("Div", {centred, model.Apply("Sqrt", {variance})});
  const Name scaled = model.Apply("Mul", {standard, op.Weight("gain")});
  return Vector(Activate(op, model.Apply("Add", {scaled, op.Weight("bias")})));
}

Name Affine(const OpSite& op, const Name& x) {
  return op.model.Apply("Gemm", {x, op.Weight("weight"), op.Weight("bias")});
}

Values Dense(const OpSite& op) { return Vector(Activate(op, Affine(op, op.Input(0)))); }

// `value`, spread to `shape` for each row of the batch.
Values ForEachRow(const OpSite& op, const Name& value, const Shape& shape) {
  Model& model = op.model;
  Name whole = model.Apply("Shape", {op.inputs[0].name}, {{"end", 1}});
  if (!shape.empty()) whole = model.Apply("Concat", {whole, model.Integers(shape)}, {{"axis", 0}});
  return Vector(model.Apply("Expand", {value, whole}));
}

Values Parameter(const OpSite& op) {
  return ForEachRow(op, op.Weight("value"), {op.Get<int64_t>("size")});
}

Values Constant(const OpSite& op) {
  return ForEachRow(op, op.model.Integers({op.Get<int64_t>("value")}), op.Get<Shape>("shape"));
}

Values Relu(const OpSite& op) {
  return {Value{op.model.Apply("Relu", {op.inputs[0].name}), op.inputs[0].planar}};
}

Values Add(const OpSite& op) {
  if (op.inputs[0].planar) return Planar(op.model.Apply("Add", {op.Planes(0), op.Planes(1)}));
  return Vector(op.model.Apply("Add", {op.Input(0), op.Input(1)}));
}

Values AddRelu(const OpSite& op) { return Vector(op.model.Apply("Relu", {Add(op).front().name})); }

Values Lstm(const OpSite& op) {
  Model& model = op.model;
  const int64_t units = op.InputSize(1) / 2;
  const Name sums =
      model.Apply("Add", {Affine(op, model.Slice(op.Input(1), 0, units)), op.Input(0)});
  const auto gate = [&](int64_t i) { return model.Slice(sums, i * units, (i + 1) * units); };
  const Name input = model.Apply("Sigmoid", {gate(0)});
  const Name forget = model.Apply("Sigmoid", {model.Apply("Add", {gate(1), model.Scalar(1)})});
  const Name output = model.Apply("Sigmoid", {gate(2)});
  const Name kept = model.Apply("Mul", {forget, model.Slice(op.Input(1), units, 2 * units)});
  const Name added = model.Apply("Mul", {input, model.Apply("Tanh", {gate(3)})});
  const Name cell = model.Apply("Add", {kept, added});
  const Name hidden = model.Apply("Mul", {output, model.Apply("Tanh", {cell})});
  return {Value{hidden}, Value{model.Concat({hidden, cell})}};
}

Values Image(const OpSite& op) {
  const Shape& image = op.types.at(op.node.outputs[0]).shape;  // [height, width, channels]
  Name x = Scaled(op);
  if (op.Get<bool>("channels_last")) {
    const int64_t channels = op.InputType(0).shape.back();
    x = op.model.Reshape(x, {image[2] / channels, image[0], image[1], channels});
    x = op.model.Apply("Transpose", {x}, {{"perm", Shape{0, 1, 4, 2, 3}}});
  }
  return Planar(op.model.Reshape(x, {image[2], image[0], image[1]}));
}

std::vector<Attribute> WindowOf(const OpSite& op) {
  return {{"kernel_shape", Shape(2, op.Get<int64_t>("kernel"))},
          {"strides", Shape(2, op.Get<int64_t>("stride"))},
          {"pads", Shape(4, op.Get<int64_t>("padding"))}};
}

// From [filters, kernel, kernel, channels] to [filters, channels, kernel, kernel].
Column PlanarFilters(const Column& filters) {
  const Shape& shape = filters.shape();
  const int64_t area = shape[1] * shape[2];
  const int64_t channels = shape[3];
  Column planar(ColumnType{DType::kFloat32, {shape[0], channels, shape[1], shape[2]}});
  const float* from = filters.As<float>().data();
  float* to = planar.As<float>().data();
  for (int64_t filter = 0; filter < shape[0]; ++filter, from += area * channels) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t place = 0; place < area; ++place) *to++ = from[place * channels + channel];
    }
  }
  return planar;
}

Values Conv(const OpSite& op) {
  const Name filters =
      op.model.Constant(PlanarFilters(op.WeightData("weight")), op.node.WeightName("weight"));
  return Planar(Activate(
      op, op.model.Apply("Conv", {op.Planes(0), filters, op.Weight("bias")}, WindowOf(op))));
}

Values MaxPool(const OpSite& op) {
  return Planar(op.model.Apply("MaxPool", {op.Planes(0)}, WindowOf(op)));
}

// RowMask::Allows for `size` choices from `offset`, of the mask that is input `index`.
Name Allowed(const OpSite& op, size_t index, int64_t offset, int64_t size) {
  Model& model = op.model;
  const int64_t all = op.InputSize(index);
  const int64_t begin = all - op.InputType(index).shape.back() + offset;
  const Name masks = model.Reshape(model.Cast(op.Input(index), DType::kFloat32), {all});
  const Name flags = model.Slice(masks, begin, begin + size);
  const Name highest = model.Reduce("ReduceMax", flags, {1});
  const Name half = model.Scalar(0.5);
  return model.Apply("Or",
                     {model.Apply("Greater", {flags, half}), model.Apply("Less", {highest, half})});
}

Values Mask(const OpSite& op) {
  const Name allowed = Allowed(op, 1, op.Get<int64_t>("offset"), op.InputSize(0));
  return Vector(op.model.Apply("Where", {allowed, op.Input(0), op.model.Scalar(kMaskedScore)}));
}

Values Dueling(const OpSite& op) {
  Model& model = op.model;
  const int64_t atoms = op.InputSize(0);
  const int64_t actions = op.InputSize(1) / atoms;
  const Name advantages = model.Reshape(op.Input(1), {actions, atoms});
  const auto sum = [&](const Name& x) {
    return model.Apply("ReduceSum", {x, model.Integers({1})});
  };
  Name mean;
  if (op.inputs.size() > 2) {
    const Name allowed =
        model.Reshape(model.Cast(Allowed(op, 2, 0, actions), DType::kFloat32), {actions, 1});
    mean = model.Apply("Div", {sum(model.Apply("Mul", {advantages, allowed})), sum(allowed)});
  } else {
    mean = model.Apply("Div", {sum(advantages), model.Scalar(static_cast<float>(actions))});
  }
  const Name shift = model.Apply("Sub", {model.Reshape(op.Input(0), {1, atoms}), mean});
  return Vector(model.Reshape(model.Apply("Add", {advantages, shift}), {actions * atoms}));
}

Values Expectation(const OpSite& op) {
  Model& model = op.model;
  const auto atoms = op.Get<int64_t>("atoms");
  const Name masses = model.Apply(
      "Softmax", {model.Reshape(op.Input(0), {op.InputSize(0) / atoms, atoms})}, {{"axis", 2}});
  const Name terms = model.Apply("Mul", {masses, op.Weight("support")});
  return Vector(model.Apply("ReduceSum", {terms, model.Integers({2})}, {{"keepdims", 0}}));
}

using Ops = Registry<OpTranslation>;
const bool kRegistered =
    Ops::Add("add", {Add}) && Ops::Add("add_relu", {AddRelu}) && Ops::Add("concat", {Concat}) &&
    Ops::Add("conv", {Conv}) && Ops::Add("dense", {Dense}) && Ops::Add("dueling", {Dueling}) &&
    Ops::Add("expectation", {Expectation}) && Ops::Add("flatten", {Flatten}) &&
    Ops::Add("image", {Image}) && Ops::Add("lstm", {Lstm}) && Ops::Add("mask", {Mask}) &&
    Ops::Add("masked_dueling", {Dueling}) && Ops::Add("max_pool", {MaxPool}) &&
    Ops::Add("multi_hot", {MultiHot}) && Ops::Add("normalize", {Normalize}) &&
    Ops::Add("normalize_image", {Normalize}) && Ops::Add("layer_norm", {LayerNorm}) &&
    Ops::Add("one_hot", {OneHot}) && Ops::Add("parameter", {Parameter}) &&
    Ops::Add("relu", {Relu}) && Ops::Add("constant", {Constant});

}  // namespace
}  // namespace greenroom::onnx
