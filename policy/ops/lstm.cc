// lstm: one step of a long short-term memory of H units. Its inputs are x [4H] and the state, which
// is h and then c. With (i, f, o, g) = x + h · weight + bias:
//
//   c' = σ(f + 1) · c + σ(i) · tanh(g)      h' = σ(o) · tanh(c')
//
// Its outputs are h' and the next state. The 1 makes a new memory slow to forget.
#include <cmath>

#include "common/data/kernels.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& /*attributes*/,
                                      std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const int64_t gates, VectorSize(inputs[0]));
  const int64_t units = gates / 4;
  if (units == 0 || gates % 4 != 0 || inputs[1] != FloatVector(2 * units)) {
    return Damaged("it cannot take ", inputs[0].ToString(), " and ", inputs[1].ToString());
  }
  return OpSignature{{FloatVector(units), inputs[1]},
                     {{"weight", {DType::kFloat32, {units, gates}}}, {"bias", FloatVector(gates)}}};
}

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  const int64_t units = columns.weights[0]->shape()[0];
  const kernels::Dense layer = {.inputs = units,
                                .outputs = 4 * units,
                                .weight = columns.weights[0]->As<float>().data(),
                                .bias = columns.weights[1]->As<float>().data()};
  return [=, sums = std::vector<float>(columns.batch * 4 * units)]() mutable {
    const float* x = columns.inputs[0]->As<float>().data();
    const float* state = columns.inputs[1]->As<float>().data();
    float* h = columns.outputs[0]->As<float>().data();
    float* next = columns.outputs[1]->As<float>().data();
    for (int64_t row = 0; row < columns.batch; ++row)
      std::copy_n(state + 2 * units * row, units, h + units * row);
    kernels::DenseForward(layer, columns.batch, h, sums.data());
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += x[i];
    for (int64_t row = 0; row < columns.batch; ++row, state += 2 * units, next += 2 * units) {
      for (int64_t unit = 0; unit < units; ++unit) {
        const auto gate = [&](int64_t which) { return sums[(4 * row + which) * units + unit]; };
        const float cell =
            Sigmoid(gate(1) + 1) * state[units + unit] + Sigmoid(gate(0)) * std::tanh(gate(3));
        next[unit] = h[row * units + unit] = Sigmoid(gate(2)) * std::tanh(cell);
        next[units + unit] = cell;
      }
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("lstm", {2, Signature, Bind});

}  // namespace
}  // namespace greenroom
