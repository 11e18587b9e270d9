// The `scale` of an op: its attribute or, if it has none, its one weight.
#pragma once

#include <utility>

#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {

inline absl::StatusOr<OpSignature> ScaledSignature(const Json& attributes, ColumnType output) {
  if (!attributes.contains("scale"))
    return OpSignature{{std::move(output)}, {{"scale", FloatVector(1)}}};
  GR_RETURN_IF_ERROR(FloatAt(attributes, "scale").status());
  return OpSignature{{std::move(output)}};
}

// Returns the function that gives its present value.
inline auto BindScale(const Json& attributes, const OpColumns& columns) {
  return [weight = columns.weights.empty() ? nullptr : columns.weights.front(),
          fixed = attributes.value("scale", 0.0F)] {
    return weight != nullptr ? weight->As<float>().front() : fixed;
  };
}

}  // namespace greenroom
