#include "learner/module/arguments.h"

#include "ATen/ATen.h"
#include "ATen/ScalarOps.h"

namespace greenroom {
namespace {

using c10::IValue;
using Kind = c10::TypeKind;

IValue Named(const std::string& name) {
  static const auto* constants =
      new std::map<std::string, IValue>{{"float32", at::kFloat},
                                        {"float64", at::kDouble},
                                        {"float16", at::kHalf},
                                        {"bfloat16", at::kBFloat16},
                                        {"complex64", at::kComplexFloat},
                                        {"int64", at::kLong},
                                        {"int32", at::kInt},
                                        {"int16", at::kShort},
                                        {"int8", at::kChar},
                                        {"uint8", at::kByte},
                                        {"bool", at::kBool},
                                        {"strided", at::kStrided},
                                        {"contiguous_format", at::MemoryFormat::Contiguous},
                                        {"preserve_format", at::MemoryFormat::Preserve},
                                        {"channels_last", at::MemoryFormat::ChannelsLast}};
  TORCH_CHECK(constants->contains(name), "there is no constant '", name, "'");
  return constants->at(name);
}

// Python lets a number stand for a tensor, and a whole one for a float.
IValue Number(const at::Scalar& number, Kind kind) {
  if (kind == Kind::TensorType) return at::native::wrapped_scalar_tensor(number);
  if (kind == Kind::FloatType) return number.toDouble();
  if (kind == Kind::BoolType) return number.toBool();
  if (kind == Kind::NumberType) return number;
  TORCH_CHECK(kind == Kind::IntType, "a number cannot be a ", c10::typeKindToString(kind));
  return number.toLong();
}

IValue Constant(const Json& json, Kind kind) {
  if (json.is_boolean()) return Number(json.get<bool>(), kind);
  if (json.is_number_integer()) return Number(json.get<int64_t>(), kind);
  if (json.is_number()) return Number(json.get<double>(), kind);
  if (json.contains("float")) return Number(std::stod(json.at("float").get<std::string>()), kind);
  if (kind == Kind::StringType) return json.get<std::string>();
  TORCH_CHECK(kind == Kind::IntType, json.dump(), " is no ", c10::typeKindToString(kind));
  return Named(json.at("constant"));
}

ArgumentMaker Always(IValue constant) {
  return [value = std::move(constant)](const Tensors& /*values*/) { return value; };
}

ArgumentMaker Read(const Json& json, const c10::TypePtr& type, std::vector<size_t>& reads) {
  const Kind kind = type->kind();
  if (kind == Kind::OptionalType)
    return json.is_null() ? Always({}) : Read(json, type->containedType(0), reads);
  if (kind == Kind::ListType) {
    std::vector<ArgumentMaker> parts;
    for (const Json& part : json.is_array() ? json : Json::array({json}))
      parts.push_back(Read(part, type->containedType(0), reads));
    return [parts = std::move(parts), element = type->containedType(0)](const Tensors& values) {
      c10::impl::GenericList list(element);
      list.reserve(parts.size());
      for (const ArgumentMaker& part : parts) list.push_back(part(values));
      return IValue(list);
    };
  }
  if (kind == Kind::TensorType && json.contains("value")) {
    const size_t number = reads.emplace_back(json.at("value").get<size_t>());
    return [number](const Tensors& values) { return IValue(values[number]); };
  }
  if (!json.contains("rows")) return Always(Constant(json, kind));
  return [line = json.at("rows").get<std::array<int32_t, 2>>(), kind](const Tensors& values) {
    return Number(line[0] * values.front().size(0) + line[1], kind);
  };
}

}  // namespace

std::vector<ArgumentMaker> ReadArguments(const c10::FunctionSchema& schema, const Json& given,
                                         std::vector<size_t>& reads) {
  for (const auto& [name, value] : given.items())
    TORCH_CHECK(schema.argumentIndexWithName(name), "it has no argument '", name, "'");
  std::vector<ArgumentMaker> makers;
  for (const c10::Argument& argument : schema.arguments()) {
    if (argument.name() == "device") {
      makers.emplace_back([](const Tensors& values) { return IValue(values.front().device()); });
    } else if (given.contains(argument.name())) {
      makers.push_back(Read(given.at(argument.name()), argument.type(), reads));
    } else {
      const std::optional<IValue>& usual = argument.default_value();
      TORCH_CHECK(usual.has_value(), "it needs the argument '", argument.name(), "'");
      makers.push_back(Always(usual.value_or(IValue())));
    }
  }
  return makers;
}

}  // namespace greenroom
