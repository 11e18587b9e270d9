// The few messages of onnx.proto that a model needs, written straight in protobuf's wire format.
#include "policy/onnx/model.h"

#include <algorithm>
#include <array>

#include "common/core/text.h"

namespace greenroom::onnx {
namespace {

constexpr int kIrVersion = 8;  // The oldest that has kOpset.
constexpr size_t kMaxMessageBytes = INT32_MAX;

// Field numbers, by message.
enum ModelField : uint8_t { kIr = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8, kProperty = 14 };
enum OpsetField : uint8_t { kOpsetVersion = 2 };
enum PropertyField : uint8_t { kKey = 1, kText = 2 };
enum GraphField : uint8_t {
  kNode = 1,
  kGraphName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12
};
enum NodeField : uint8_t { kFrom = 1, kTo = 2, kNodeName = 3, kOpType = 4, kAttribute = 5 };
enum AttributeField : uint8_t { kAttributeName = 1, kInt = 3, kInts = 8, kAttributeType = 20 };
enum TensorField : uint8_t { kDims = 1, kDataType = 2, kTensorName = 8, kRawData = 9 };
enum ValueInfoField : uint8_t { kValueName = 1, kValueType = 2 };
enum TypeField : uint8_t { kTensorType = 1 };
enum TensorTypeField : uint8_t { kElementType = 1, kShape = 2 };
enum ShapeField : uint8_t { kDimension = 1 };
enum DimensionField : uint8_t { kSize = 1, kSymbol = 2 };

enum AttributeType : uint8_t { kOneInteger = 2, kSomeIntegers = 7 };

int64_t DataTypeOf(std::string_view dtype) {
  // In the order of TensorProto.DataType.
  constexpr std::array<std::string_view, 14> kNames = {
      "",      "float32", "uint8", "int8",    "uint16",  "int16",  "int32",
      "int64", "string",  "bool",  "float16", "float64", "uint32", "uint64"};
  return std::ranges::find(kNames, dtype) - kNames.begin();
}

int64_t DataTypeOf(DType dtype) { return DataTypeOf(NameOf(dtype)); }

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  bytes.push_back(static_cast<char>(value));
  return bytes;
}

// A message is its fields, end to end and in any order.
std::string Field(uint64_t number, int64_t value) { return Varint(number << 3) + Varint(value); }

std::string Field(uint64_t number, std::string_view bytes) {
  return absl::StrCat(Varint(number << 3 | 2), Varint(bytes.size()), bytes);
}

std::string ValueInfo(const Name& name, std::string_view dtype, const Shape& sizes) {
  std::string shape = Field(kDimension, Field(kSymbol, "batch"));
  for (const int64_t size : sizes) shape += Field(kDimension, Field(kSize, size));
  const std::string tensor = Field(kElementType, DataTypeOf(dtype)) + Field(kShape, shape);
  return Field(kValueName, name) + Field(kValueType, Field(kTensorType, tensor));
}

std::string AttributeMessage(const Attribute& attribute) {
  std::string message = Field(kAttributeName, attribute.name);
  if (const int64_t* value = std::get_if<int64_t>(&attribute.value)) {
    return message + Field(kAttributeType, kOneInteger) + Field(kInt, *value);
  }
  for (const int64_t value : std::get<Shape>(attribute.value)) message += Field(kInts, value);
  return message + Field(kAttributeType, kSomeIntegers);
}

std::string Describe(std::string_view role, const Name& name, std::string_view dtype,
                     const Shape& shape) {
  std::string line = absl::StrCat("  ", role, name, ": ", dtype, "[batch");
  for (const int64_t size : shape) absl::StrAppend(&line, ", ", size);
  return line + "]\n";
}

}  // namespace

Name Model::AddInput(const Name& name, const ColumnType& type) {
  graph_ += Field(kInput, ValueInfo(name, NameOf(type.dtype), type.shape));
  signature_ += Describe("input  ", name, NameOf(type.dtype), type.shape);
  return name;
}

void Model::AddOutput(const Name& name, const Name& value, const ColumnType& type) {
  AddNode("Identity", {value}, name, {});
  graph_ += Field(kOutput, ValueInfo(name, NameOf(type.dtype), type.shape));
  signature_ += Describe("output ", name, NameOf(type.dtype), type.shape);
}

void Model::AddOutputAs(const Name& name, const Name& value, std::string_view dtype,
                        const Shape& shape) {
  AddNode("Cast", {Reshape(value, shape)}, name, {{"to", DataTypeOf(dtype)}});
  graph_ += Field(kOutput, ValueInfo(name, dtype, shape));
  signature_ += Describe("output ", name, dtype, shape);
}

Name Model::Apply(std::string_view op, const std::vector<Name>& inputs,
                  const std::vector<Attribute>& attributes) {
  Name output = NewName(op);
  AddNode(op, inputs, output, attributes);
  return output;
}

void Model::AddNode(std::string_view op, const std::vector<Name>& inputs, const Name& output,
                    const std::vector<Attribute>& attributes) {
  std::string node = Field(kOpType, op) + Field(kNodeName, output) + Field(kTo, output);
  for (const Name& input : inputs) node += Field(kFrom, input);
  for (const Attribute& attribute : attributes) {
    node += Field(kAttribute, AttributeMessage(attribute));
  }
  graph_ += Field(kNode, node);
}

Name Model::Constant(const Column& column, Name name) {
  if (name.empty()) name = NewName("Constant");
  std::string tensor = Field(kTensorName, name) + Field(kDataType, DataTypeOf(column.dtype()));
  for (const int64_t size : column.shape()) tensor += Field(kDims, size);
  graph_ += Field(kInitializer, tensor + Field(kRawData, column.bytes()));
  return name;
}

Name Model::Scalar(float value) {
  Column scalar(ColumnType{DType::kFloat32, {}});
  scalar.As<float>()[0] = value;
  return Constant(scalar);
}

Name Model::Cast(const Name& x, DType dtype) {
  return Apply("Cast", {x}, {{"to", DataTypeOf(dtype)}});
}

Name Model::Reshape(const Name& x, Shape shape) {
  shape.insert(shape.begin(), 0);  // ONNX keeps the size that it had.
  return Apply("Reshape", {x, Integers(shape)});
}

Name Model::Slice(const Name& x, int64_t begin, int64_t end) {
  return Apply("Slice", {x, Integers({begin}), Integers({end}), Integers({1})});
}

Name Model::Concat(const std::vector<Name>& parts) {
  return parts.size() == 1 ? parts.front() : Apply("Concat", parts, {{"axis", 1}});
}

absl::StatusOr<std::string> Model::Encode(const Metadata& metadata) const {
  std::string model = Field(kIr, kIrVersion) + Field(kProducer, "greenroom") +
                      Field(kOpsetImport, Field(kOpsetVersion, kOpset));
  for (const auto& [key, text] : metadata) {
    model += Field(kProperty, Field(kKey, key) + Field(kText, text));
  }
  model += Field(kGraph, Field(kGraphName, "policy") + graph_);
  if (model.size() <= kMaxMessageBytes) return model;
  return Invalid("this policy takes ", FormatBytes(static_cast<double>(model.size())),
                 ", and an ONNX file holds under 2 GiB; export it as .safetensors");
}

}  // namespace greenroom::onnx
