#include "learner/nn/fused/mlp.h"

#include <algorithm>

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"
#include "learner/nn/fused/torch_private.h"

namespace greenroom {
namespace {

using kernels::Activation;

// Rows go through all the layers this many at a time, so that what lies between stays in cache.
constexpr int64_t kBlockRows = 264;

kernels::Dense KernelOf(const Mlp::Term& term, Activation activation, bool accumulates) {
  return {term.weight.size(0), term.weight.size(1), activation,
          Out(term.weight),    Out(term.bias),      accumulates};
}

// The rows of a value, or of its gradient.
struct Matrix {
  float* From(int64_t row) const { return whole ? data + row * width : data; }

  float* data = nullptr;
  int64_t width = 0;
  bool whole = true;  // If not, it holds one block of rows at a time.
};

// Gives memory to the matrices that have none, and returns what holds it.
Tensor Place(std::vector<Matrix>& matrices, int64_t rows) {
  constexpr int64_t kLine = 16;
  const auto size = [&](const Matrix& matrix) {
    if (matrix.data != nullptr) return int64_t{0};
    return ((matrix.whole ? rows : std::min(rows, kBlockRows)) * matrix.width + kLine - 1) / kLine *
           kLine;
  };
  int64_t total = 0;
  for (const Matrix& matrix : matrices) total += size(matrix);
  Tensor memory = NewFloats({total});
  float* next = Out(memory);
  for (Matrix& matrix : matrices) {
    if (const int64_t own = size(matrix); own > 0) matrix.data = std::exchange(next, next + own);
  }
  return memory;
}

// What the forward pass leaves for the backward one.
struct Trace {
  int64_t rows = 0;
  std::vector<Matrix> values;
  std::vector<bool> differentiable;  // For each value.
  Tensors memory;
};

class BackwardPass {
 public:
  BackwardPass(const Mlp& mlp, const Trace& trace, const Tensors& incoming)
      : mlp_(mlp),
        trace_(trace),
        given_(trace.values.size()),
        terms_(trace.values.size()),
        results_(mlp.inputs) {
    for (size_t i = 0; i < incoming.size(); ++i) given_[mlp.outputs[i]] = in_(incoming[i]);
    for (size_t value = trace.values.size(); value-- > mlp.inputs;) {
      if (!IsReached(value)) continue;
      for (const Mlp::Term& term : LayerOf(value).terms) {
        if (!trace.differentiable[term.input]) continue;
        ++terms_[term.input];
        transposed_.push_back(NewFloats({term.weight.numel()}));
        kernels::Transpose(Out(term.weight), term.weight.size(0), term.weight.size(1),
                           Out(transposed_.back()));
      }
    }
    for (size_t value = 0; value < trace.values.size(); ++value) {
      Matrix& gradient = gradients_.emplace_back(nullptr, trace.values[value].width, false);
      if (value >= mlp.inputs || !IsReached(value)) continue;
      results_[value] = NewFloats({trace.rows, gradient.width});
      gradient = {Out(results_[value]), gradient.width};
    }
  }

  Tensors Run() {
    const Tensor memory = Place(gradients_, trace_.rows);
    for (int64_t row = 0; row < trace_.rows; row += kBlockRows)
      RunBlock(row, std::min(kBlockRows, trace_.rows - row));
    return results_;
  }

 private:
  const Mlp::Layer& LayerOf(size_t value) const { return mlp_.layers[value - mlp_.inputs]; }
  bool IsReached(size_t value) const {
    return trace_.differentiable[value] && (given_[value] != nullptr || terms_[value] > 0);
  }

  // A value's gradient is the sum of what it was given and of its terms. The last of those takes
  // the sum on back through the value's activation.
  void RunBlock(int64_t row, int64_t count) {
    for (size_t value = 0; value < given_.size(); ++value) {
      const Matrix& gradient = gradients_[value];
      if (given_[value] == nullptr) continue;
      std::copy_n(given_[value] + row * gradient.width, count * gradient.width, gradient.From(row));
    }
    std::vector<int> added(terms_.size());
    auto transposed = transposed_.begin();
    for (size_t value = terms_.size(); value-- > mlp_.inputs;) {
      if (!IsReached(value)) continue;
      float* dz = gradients_[value].From(row);
      if (terms_[value] == 0) {
        kernels::ActivationBackward(LayerOf(value).activation, trace_.values[value].From(row),
                                    {dz, static_cast<size_t>(count * gradients_[value].width)});
      }
      for (const Mlp::Term& term : LayerOf(value).terms) {
        const size_t source = term.input;
        const float* x = trace_.values[source].From(row);
        const kernels::Dense dense =
            KernelOf(term, Activation::kNone, added[source] > 0 || given_[source] != nullptr);
        if (term.weight.requires_grad())
          kernels::DenseParameterGradients(dense, count, x, dz, Out(term.weight.grad()),
                                           Out(term.bias.grad()));
        if (!trace_.differentiable[source]) continue;
        const bool last = ++added[source] == terms_[source] && source >= mlp_.inputs;
        kernels::DenseInputGradient(dense, count, Out(*transposed++), dz,
                                    gradients_[source].From(row),
                                    last ? LayerOf(source).activation : Activation::kNone, x);
      }
    }
  }

  const Mlp& mlp_;
  const Trace& trace_;
  KernelInputs in_;
  Tensors transposed_;  // The weights that pass a gradient on, in the order of their use.
  // For each value:
  std::vector<const float*> given_;
  std::vector<int> terms_;
  std::vector<Matrix> gradients_;
  Tensors results_;  // The inputs' gradients.
};

void RunForward(const Mlp& mlp, const Trace& trace) {
  for (int64_t row = 0; row < trace.rows; row += kBlockRows) {
    const Matrix* result = &trace.values[mlp.inputs];
    for (const auto& [terms, activation] : mlp.layers) {
      for (const Mlp::Term& term : terms) {
        const Matrix& x = trace.values[term.input];
        TORCH_CHECK(x.width == term.weight.size(0), "a layer of ", term.weight.size(0),
                    " inputs got ", x.width);
        kernels::DenseForward(
            KernelOf(term, &term == &terms.back() ? activation : Activation::kNone,
                     &term != &terms.front()),
            std::min(kBlockRows, trace.rows - row), x.From(row), result->From(row));
      }
      ++result;
    }
  }
}

}  // namespace

Tensors FusedMlp(const std::shared_ptr<const Mlp>& mlp, const Tensors& inputs) {
  Trace trace = {.rows = inputs.front().size(0)};
  for (const Tensor& input : inputs) {
    TORCH_CHECK(input.dim() == 2 && input.size(0) == trace.rows, "an MLP got ", input.sizes(),
                " for ", trace.rows, " rows");
    trace.memory.push_back(input.is_contiguous() ? input : input.detach().contiguous());
    trace.values.push_back({Out(trace.memory.back()), input.size(1)});
    trace.differentiable.push_back(input.requires_grad());
  }
  for (const Mlp::Layer& layer : mlp->layers) {
    trace.differentiable.push_back(std::ranges::any_of(layer.terms, [&](const Mlp::Term& term) {
      return term.weight.requires_grad() || trace.differentiable[term.input];
    }));
  }
  const bool goes_back =
      at::GradMode::is_enabled() && std::ranges::count(trace.differentiable, true) > 0;
  // With no backward pass to come, each block may overwrite the one before.
  for (const Mlp::Layer& layer : mlp->layers)
    trace.values.push_back({nullptr, layer.terms.front().weight.size(1), goes_back});
  Tensors outputs;
  for (const size_t value : mlp->outputs) {
    outputs.push_back(NewFloats({trace.rows, trace.values[value].width}));
    trace.values[value] = {Out(outputs.back()), outputs.back().size(1)};
  }
  trace.memory.push_back(Place(trace.values, trace.rows));
  RunForward(*mlp, trace);
  if (!goes_back) return outputs;

  // The weights need a gradient even if no input does. These are the same values, without the node
  // that is to hold them.
  for (const Tensor& output : outputs) trace.memory.push_back(output.tensor_data());
  torch_private::AttachNode("FusedMlp", inputs, outputs,
                            [mlp, trace = std::move(trace)](const Tensors& gradients) {
                              return BackwardPass(*mlp, trace, gradients).Run();
                            });
  return outputs;
}

}  // namespace greenroom
