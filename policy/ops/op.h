// An op is one kind of node in a graph. Each has a LibTorch twin of the same name in learner/nn/.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/core/registry.h"
#include "common/data/column.h"
#include "common/data/json.h"

namespace greenroom {

// Types are for one environment: they have no batch dimension.
struct OpSignature {
  std::vector<ColumnType> outputs;
  std::vector<std::pair<std::string, ColumnType>> weights;  // By role.
};

// The columns of one node, which match its signature and outlive the op.
struct OpColumns {
  ColumnType InputType(size_t index) const {
    const Shape& shape = inputs[index]->shape();
    return {inputs[index]->dtype(), {shape.begin() + 1, shape.end()}};
  }

  int64_t batch = 0;
  std::vector<const Column*> inputs;
  std::vector<Column*> outputs;
  std::vector<const Column*> weights;  // In the signature's order.
  absl::Status* failure = nullptr;     // Where an op says that it could not be bound, or run.
};

// The entry of Registry<OpDefinition>.
struct OpDefinition {
  static constexpr int kOneOrMore = -1;

  int inputs = 1;
  // Checks the attributes and inputs. It may let Json's exceptions escape.
  absl::StatusOr<OpSignature> (*signature)(const Json& attributes,
                                           std::span<const ColumnType> inputs);
  // Returns the function that fills the outputs. Called only on what `signature` accepted.
  std::function<void()> (*bind)(const Json& attributes, const OpColumns& columns);
  // If set, it loads what `bind` needs, and must succeed first.
  absl::Status (*load)() = nullptr;
};

inline ColumnType FloatVector(int64_t size) { return {DType::kFloat32, {size}}; }

// The length of a float32 vector. Fails on any other type.
inline absl::StatusOr<int64_t> VectorSize(const ColumnType& type) {
  if (type.dtype == DType::kFloat32 && type.shape.size() == 1) return type.shape.front();
  return Damaged("it takes a float32 vector, not ", type.ToString());
}

}  // namespace greenroom
