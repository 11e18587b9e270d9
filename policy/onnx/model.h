// Builds an ONNX model, and writes its bytes.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/data/column.h"
#include "common/data/safetensors.h"

namespace onnx {
class GraphProto;
class ModelProto;
}  // namespace onnx

namespace greenroom::onnx {

inline constexpr int kOpset = 17;
inline constexpr int kOpsetOfModules = 18;  // The oldest that PyTorch writes.

using Name = std::string;  // Of a value in the model.

struct Attribute {
  std::string_view name;
  std::variant<int64_t, Shape> value;
};

// Every value but a constant has the batch as its first axis, which types and shapes leave out.
class Model {
 public:
  explicit Model(int opset = kOpset);

  Name AddInput(const Name& name, const ColumnType& type);
  void AddOutput(const Name& name, const Name& value, const ColumnType& type);
  // Of any dtype that a Space::Native may have, to which it casts `value`.
  void AddOutputAs(const Name& name, const Name& value, std::string_view dtype, const Shape& shape);

  // Adds one of ONNX's operators, and returns its output.
  Name Apply(std::string_view op, const std::vector<Name>& inputs,
             const std::vector<Attribute>& attributes = {});

  // Adds the operators of a module's own model, on `inputs`, and returns its output.
  Name Include(std::string_view bytes, const std::vector<Name>& inputs);

  // With no `name`, it makes one up.
  Name Constant(const Column& column, Name name = "");
  Name Scalar(float value);
  Name Integers(const Shape& values) { return Constant(Column::Of(values)); }

  Name Cast(const Name& x, DType dtype);
  Name Reshape(const Name& x, Shape shape);
  Name Reduce(std::string_view op, const Name& x, const Shape& axes);  // ReduceMean or ReduceMax
  // These work along the axis after the batch.
  Name Slice(const Name& x, int64_t begin, int64_t end);
  Name Concat(const std::vector<Name>& parts);

  // One line for each input and output.
  const std::string& signature() const { return signature_; }

  // Comes last. Fails if the model is larger than the format allows, or included a damaged one.
  absl::StatusOr<std::string> Encode(const Metadata& metadata);

 private:
  Name NewName(std::string_view kind) { return absl::StrCat(kind, "_", ++names_); }
  void AddNode(std::string_view op, const std::vector<Name>& inputs, const Name& output,
               const std::vector<Attribute>& attributes);

  std::shared_ptr<::onnx::ModelProto> model_;
  ::onnx::GraphProto& graph_;
  std::string signature_;
  int64_t names_ = 0;
  absl::Status status_;
};

}  // namespace greenroom::onnx
