#include "learner/algorithms/memory.h"

#include "ATen/ATen.h"

#include "learner/network_builder.h"

namespace greenroom {

Memory::Memory(const Network& network, Network::Weights weights, const Form& form)
    : form_(form),
      gates_(network.Compile({NetworkBuilder::kFeatures}, {NetworkBuilder::kGates}, weights)),
      step_(network.Compile({NetworkBuilder::kGates, kState}, {NetworkBuilder::kMemory, kNextState},
                            weights)) {
  const auto weight = [&](const char* role) {
    const Tensor& own =
        network.parameters().named().at(absl::StrCat(NetworkBuilder::kMemory, role));
    return weights == Network::Weights::kFrozen ? own.detach() : own;
  };
  lstm_ = {weight(".weight"), weight(".bias"), network.form() == Form::kFused};
}

Memory::Unrolled Memory::Unroll(const Tensor& features, Tensor state, const Tensor& valid) const {
  const Tensor sums = gates_({features})[0];
  const int64_t rows = sums.size(0) / state.size(0);
  const Tensor keep = rows <= valid.size(0)
                          ? valid.slice(0, 0, rows)
                          : at::constant_pad_nd(valid, {0, 0, 0, rows - valid.size(0)}, 1);
  if (form_ == Form::kFused) {
    const Tensors results = FusedLstm(lstm_, sums, state, keep);
    return {results[0], results[1]};
  }
  Tensors outputs;
  for (const Tensor& gates : sums.split(state.size(0))) {
    const Tensors result = step_({gates, state});
    state = result[1] * keep[std::ssize(outputs)].unsqueeze(1);
    outputs.push_back(result[0]);
  }
  return {at::cat(outputs), state};
}

}  // namespace greenroom
