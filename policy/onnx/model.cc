#include "policy/onnx/model.h"

#include "absl/strings/ascii.h"
#include "onnx/onnx_pb.h"

#include "common/core/text.h"
#include "policy/module/module.h"

namespace greenroom::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

constexpr int kIrVersion = 8;  // The oldest that has both opsets.

TensorProto::DataType DataTypeOf(std::string_view dtype) {
  TensorProto::DataType type = dtype == "float32" ? TensorProto::FLOAT : TensorProto::DOUBLE;
  TensorProto::DataType_Parse(absl::AsciiStrToUpper(dtype), &type);  // The rest have numpy's names.
  return type;
}

// Returns a line of the signature.
std::string Declare(std::string_view role, const Name& name, std::string_view dtype,
                    const Shape& sizes, ::onnx::ValueInfoProto& value) {
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(DataTypeOf(dtype));
  tensor.mutable_shape()->add_dim()->set_dim_param("batch");
  std::string line = absl::StrCat("  ", role, name, ": ", dtype, "[batch");
  for (const int64_t size : sizes) {
    tensor.mutable_shape()->add_dim()->set_dim_value(size);
    absl::StrAppend(&line, ", ", size);
  }
  return line + "]\n";
}

// Whether it has only ONNX's own operators, and takes no tensor from a file.
bool IsWhole(const ::onnx::GraphProto& graph) {
  const auto is_here = [](const TensorProto& tensor) { return tensor.external_data().empty(); };
  const auto is_plain = [&](const AttributeProto& attribute) {
    return is_here(attribute.t()) && IsWhole(attribute.g()) && attribute.tensors().empty() &&
           attribute.graphs().empty() && !attribute.has_sparse_tensor() &&
           attribute.sparse_tensors().empty();
  };
  return graph.sparse_initializer().empty() && std::ranges::all_of(graph.initializer(), is_here) &&
         std::ranges::all_of(graph.node(), [&](const ::onnx::NodeProto& node) {
           return node.domain().empty() && std::ranges::all_of(node.attribute(), is_plain);
         });
}

}  // namespace

Model::Model(int opset)
    : model_(std::make_shared<::onnx::ModelProto>()), graph_(*model_->mutable_graph()) {
  model_->set_ir_version(kIrVersion);
  model_->set_producer_name("greenroom");
  model_->add_opset_import()->set_version(opset);
  graph_.set_name("policy");
}

Name Model::AddInput(const Name& name, const ColumnType& type) {
  signature_ += Declare("input  ", name, NameOf(type.dtype), type.shape, *graph_.add_input());
  return name;
}

void Model::AddOutput(const Name& name, const Name& value, const ColumnType& type) {
  AddNode("Identity", {value}, name, {});
  signature_ += Declare("output ", name, NameOf(type.dtype), type.shape, *graph_.add_output());
}

void Model::AddOutputAs(const Name& name, const Name& value, std::string_view dtype,
                        const Shape& shape) {
  AddNode("Cast", {Reshape(value, shape)}, name, {{"to", DataTypeOf(dtype)}});
  signature_ += Declare("output ", name, dtype, shape, *graph_.add_output());
}

Name Model::Apply(std::string_view op, const std::vector<Name>& inputs,
                  const std::vector<Attribute>& attributes) {
  Name output = NewName(op);
  AddNode(op, inputs, output, attributes);
  return output;
}

void Model::AddNode(std::string_view op, const std::vector<Name>& inputs, const Name& output,
                    const std::vector<Attribute>& attributes) {
  ::onnx::NodeProto& node = *graph_.add_node();
  node.set_op_type(op);
  node.set_name(output);
  node.add_output(output);
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  for (const auto& [name, value] : attributes) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    if (const Shape* values = std::get_if<Shape>(&value)) {
      attribute.set_type(AttributeProto::INTS);
      attribute.mutable_ints()->Assign(values->begin(), values->end());
    } else {
      attribute.set_type(AttributeProto::INT);
      attribute.set_i(std::get<int64_t>(value));
    }
  }
}

Name Model::Include(std::string_view bytes, const std::vector<Name>& inputs) {
  ::onnx::ModelProto other;
  if (!other.ParseFromString(bytes) || other.graph().node().empty() || !IsWhole(other.graph()))
    status_ = Damaged("the ONNX form of the policy's module is damaged");
  for (size_t i = 0; i < inputs.size(); ++i) AddNode("Identity", {inputs[i]}, OnnxInput(i), {});
  graph_.mutable_initializer()->MergeFrom(other.graph().initializer());
  graph_.mutable_node()->MergeFrom(other.graph().node());
  return kOnnxOutput;
}

Name Model::Constant(const Column& column, Name name) {
  if (name.empty()) name = NewName("Constant");
  TensorProto& tensor = *graph_.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(DataTypeOf(NameOf(column.dtype())));
  tensor.mutable_dims()->Assign(column.shape().begin(), column.shape().end());
  tensor.set_raw_data(column.bytes());
  return name;
}

Name Model::Scalar(float value) {
  Column scalar(ColumnType{DType::kFloat32, {}});
  scalar.As<float>()[0] = value;
  return Constant(scalar);
}

Name Model::Cast(const Name& x, DType dtype) {
  return Apply("Cast", {x}, {{"to", DataTypeOf(NameOf(dtype))}});
}

Name Model::Reshape(const Name& x, Shape shape) {
  shape.insert(shape.begin(), 0);  // ONNX keeps the size that it had.
  return Apply("Reshape", {x, Integers(shape)});
}

Name Model::Reduce(std::string_view op, const Name& x, const Shape& axes) {
  if (model_->opset_import(0).version() < 18) return Apply(op, {x}, {{"axes", axes}});
  return Apply(op, {x, Integers(axes)});
}

Name Model::Slice(const Name& x, int64_t begin, int64_t end) {
  return Apply("Slice", {x, Integers({begin}), Integers({end}), Integers({1})});
}

Name Model::Concat(const std::vector<Name>& parts) {
  return parts.size() == 1 ? parts.front() : Apply("Concat", parts, {{"axis", 1}});
}

absl::StatusOr<std::string> Model::Encode(const Metadata& metadata) {
  GR_RETURN_IF_ERROR(status_);
  for (const auto& [key, text] : metadata) {
    auto& property = *model_->add_metadata_props();
    property.set_key(key);
    property.set_value(text);
  }
  const size_t size = model_->ByteSizeLong();
  if (size <= INT32_MAX) return model_->SerializeAsString();
  return Invalid("this policy takes ", FormatBytes(static_cast<double>(size)),
                 ", and an ONNX file holds under 2 GiB; export it as .safetensors");
}

}  // namespace greenroom::onnx
