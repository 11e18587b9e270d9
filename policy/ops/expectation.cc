// expectation {atoms}: for each run of `atoms` logits, the mean of `support` under their softmax
#include <cmath>

#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const int64_t size, VectorSize(inputs[0]));
  GR_ASSIGN_OR_RETURN(const int64_t atoms, IntegerAt(attributes, "atoms"));
  if (atoms < 1 || size % atoms != 0) return Damaged("its input is no multiple of its atoms");
  return OpSignature{{FloatVector(size / atoms)}, {{"support", FloatVector(atoms)}}};
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  return [columns] {
    const std::span<const float> support = columns.weights[0]->As<float>();
    const float* logits = columns.inputs[0]->As<float>().data();
    for (float& mean : columns.outputs[0]->As<float>()) {
      const float highest = *std::max_element(logits, logits + support.size());
      float total = 0;
      float sum = 0;
      for (const float atom : support) {
        const float mass = std::exp(*logits++ - highest);
        total += mass;
        sum += mass * atom;
      }
      mean = sum / total;
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("expectation", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
