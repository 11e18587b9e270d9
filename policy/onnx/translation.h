// Every op and head has a translation to ONNX, registered under its own name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/core/registry.h"
#include "policy/file/policy_file.h"
#include "policy/onnx/model.h"

namespace greenroom::onnx {

// A value of the policy's graph, as the model has it.
struct Value {
  Name name;
  // It is an image as ONNX's convolutions take it, [channels, height, width], and the graph has
  // the channels last.
  bool planar = false;
};

// A node that is to be translated. It has passed InferTypes, and its weights fit.
struct OpSite {
  Name Input(size_t index) const;   // As the graph has it.
  Name Planes(size_t index) const;  // Planar.
  const ColumnType& InputType(size_t index) const { return types.at(node.inputs[index]); }
  int64_t InputSize(size_t index) const { return ElementCount(InputType(index).shape); }

  const Column& WeightData(std::string_view role) const {
    return weights.at(node.WeightName(role));
  }
  Name Weight(std::string_view role) const {
    return model.Constant(WeightData(role), node.WeightName(role));
  }

  template <typename T>
  T Get(std::string_view attribute) const {
    return node.attributes.at(attribute).get<T>();
  }

  Model& model;
  const Node& node;
  const Schema& types;
  const Columns& weights;
  std::vector<Value> inputs;
};

// The entry of Registry<OpTranslation>.
struct OpTranslation {
  std::vector<Value> (*translate)(const OpSite& op);
};

// The entry of Registry<HeadTranslation>.
struct HeadTranslation {
  std::vector<std::string> parameters;  // What the model's outputs call them.
  // The likeliest action, in policy units and as a vector, from the first parameter.
  Name (*likeliest)(Model& model, const Name& parameter, const Space& space);
  // The first parameter with such noise that its likeliest action is a sample. Null if the head
  // never samples.
  Name (*perturbed)(Model& model, const std::vector<Name>& parameters) = nullptr;
};

}  // namespace greenroom::onnx
