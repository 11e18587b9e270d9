#include "learner/nn/fused/lstm.h"

#include "ATen/ATen.h"

#include "common/data/kernels.h"
#include "learner/nn/fused/node.h"
#include "learner/nn/fused/tape.h"

namespace greenroom {
namespace {

// All are [steps, sequences, ...]. The states have a step more than the others.
struct LstmTrace {
  Tensor keep;
  Tensor hidden;
  Tensor cell;
  Tensor gates;
  Tensor squashed;
};

float* At(const Tensor& steps, int64_t step) { return Out(steps) + step * steps.stride(0); }

// result = x[step] · matrix + bias, where the bias may be undefined.
void Multiply(const LstmLayer& lstm, const Tensor& x, int64_t step, const Tensor& matrix,
              const Tensor& bias, Tensor& result) {
  if (lstm.own_products) {
    Perform(std::bind_front(kernels::DenseForward,
                            kernels::Dense{.inputs = matrix.size(0),
                                           .outputs = matrix.size(1),
                                           .weight = Out(matrix),
                                           .bias = bias.defined() ? Out(bias) : nullptr},
                            x.size(1), At(x, step), Out(result)));
  } else {
    result = bias.defined() ? at::addmm(bias, x[step], matrix) : x[step].mm(matrix);
  }
}

Tensors WeightGradients(const LstmLayer& lstm, const Tensor& hidden, const Tensor& d_sums) {
  if (!lstm.weight.requires_grad()) return Tensors(2);
  if (!lstm.own_products) return {hidden.t().mm(d_sums), d_sums.sum(0)};
  Tensors both = {at::zeros_like(lstm.weight), at::zeros_like(lstm.bias)};
  Perform(std::bind_front(kernels::DenseParameterGradients,
                          kernels::Dense{hidden.size(1), d_sums.size(1)}, hidden.size(0),
                          Out(hidden), Out(d_sums), Out(both[0]), Out(both[1])));
  return both;
}

Tensors LstmGradients(const LstmLayer& lstm, const LstmTrace& trace, const Tensors& incoming) {
  const int64_t units = lstm.weight.size(0);
  const int64_t cells = trace.cell.stride(0);
  const Tensor transposed = lstm.weight.t().contiguous();
  const Tensor d_outputs =
      incoming[0].defined() ? incoming[0].contiguous() : at::zeros_like(trace.squashed);
  const auto of_state = [&](int64_t half) {
    if (!incoming[1].defined()) return at::zeros_like(trace.cell[0]);
    return incoming[1].narrow(1, half * units, units).clone(at::MemoryFormat::Contiguous);
  };
  Tensor d_hidden = of_state(0);
  const Tensor d_cell = of_state(1);
  const Tensor d_sums = NewFloats(trace.gates.sizes(), d_cell.device());
  for (int64_t step = trace.keep.size(0); step-- > 0;) {
    Launch(kernels::LstmCellBackward{units, At(trace.cell, step), At(trace.keep, step),
                                     At(trace.gates, step), At(trace.squashed, step),
                                     Out(d_outputs) + step * cells, Out(d_hidden), Out(d_cell),
                                     At(d_sums, step)},
           cells, d_cell.device());
    Multiply(lstm, d_sums, step, transposed, {}, d_hidden);
  }
  const Tensor rows = d_sums.flatten(0, 1);
  const Tensors own = WeightGradients(lstm, trace.hidden.slice(0, 0, -1).flatten(0, 1), rows);
  return {rows, at::cat({d_hidden, d_cell}, 1), own[0], own[1]};
}

Tensors Forward(const LstmLayer& lstm, const Tensor& sums, const Tensor& state,
                const LstmTrace& trace) {
  const at::NoGradGuard no_gradients;
  const int64_t units = lstm.weight.size(0);
  const int64_t cells = trace.cell.stride(0);
  trace.hidden[0].copy_(state.narrow(1, 0, units));
  trace.cell[0].copy_(state.narrow(1, units, units));
  const Floats given(sums);
  Tensor recalled = NewFloats({state.size(0), 4 * units}, sums.device());
  const Tensor outputs = NewFloats({sums.size(0), units}, sums.device());
  for (int64_t step = 0; step < trace.keep.size(0); ++step) {
    Multiply(lstm, trace.hidden, step, lstm.weight, lstm.bias, recalled);
    Launch(kernels::LstmCell{units, given.data() + 4 * step * cells, Out(recalled),
                             At(trace.cell, step), At(trace.keep, step), At(trace.gates, step),
                             At(trace.squashed, step), Out(outputs) + step * cells,
                             At(trace.hidden, step + 1), At(trace.cell, step + 1)},
           cells, sums.device());
  }
  return {outputs, at::cat({trace.hidden[-1], trace.cell[-1]}, 1)};
}

}  // namespace

Tensors FusedLstm(const LstmLayer& lstm, const Tensor& sums, const Tensor& state,
                  const Tensor& keep) {
  const int64_t units = lstm.weight.size(0);
  const int64_t steps = keep.size(0);
  const int64_t sequences = keep.size(1);
  TORCH_CHECK(sums.sizes().equals({steps * sequences, 4 * units}) &&
                  state.sizes().equals({sequences, 2 * units}),
              "an LSTM of ", units, " got ", sums.sizes(), state.sizes(), keep.sizes());
  const auto room = [&](int64_t length, int64_t width) {
    return NewFloats({length, sequences, width}, sums.device());
  };
  const LstmTrace trace = {keep.contiguous(), room(steps + 1, units), room(steps + 1, units),
                           room(steps, 4 * units), room(steps, units)};
  Tensors results = Forward(lstm, sums, state, trace);
  AttachBackward("FusedLstm", {sums, state, lstm.weight, lstm.bias}, results,
                 std::bind_front(LstmGradients, lstm, trace));
  return results;
}

}  // namespace greenroom
