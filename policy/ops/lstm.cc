// lstm: one step of a long short-term memory of H units. Its inputs are x [4H] and the state, which
// is h and then c. With (i, f, o, g) = x + h · weight + bias:
//
//   c' = σ(f + 1) · c + σ(i) · tanh(g)      h' = σ(o) · tanh(c')
//
// Its outputs are h' and the next state. The 1 makes a new memory slow to forget.
#include <algorithm>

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

// So that all four gates go through the one vectorised function.
float SigmoidFromTanhOfHalf(float tanh) { return 0.5F + 0.5F * tanh; }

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
    for (int64_t row = 0; row < columns.batch; ++row, x += 4 * units, h += units) {
      float* gates = &sums[4 * units * row];
      for (int64_t i = units; i < 2 * units; ++i) gates[i] += 1;
      for (int64_t i = 0; i < 4 * units; ++i) gates[i] += x[i];
      for (int64_t i = 0; i < 3 * units; ++i) gates[i] /= 2;
      kernels::Activate(kernels::Activation::kTanh, {gates, gates + 4 * units});
      std::transform(gates, gates + 3 * units, gates, SigmoidFromTanhOfHalf);
      const float* cell = state + (2 * row + 1) * units;
      float* next_cell = next + (2 * row + 1) * units;
      for (int64_t i = 0; i < units; ++i)
        h[i] = next_cell[i] = gates[units + i] * cell[i] + gates[i] * gates[3 * units + i];
      kernels::Activate(kernels::Activation::kTanh, {h, h + units});
      for (int64_t i = 0; i < units; ++i) next[2 * units * row + i] = h[i] *= gates[2 * units + i];
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("lstm", {2, Signature, Bind});

}  // namespace
}  // namespace greenroom
