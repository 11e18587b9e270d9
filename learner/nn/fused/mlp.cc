#include "learner/nn/fused/mlp.h"

#include <algorithm>
#include <array>

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"
#include "learner/nn/fused/partner.h"
#include "learner/nn/fused/tape.h"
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
  bool goes_back() const { return std::ranges::count(differentiable, true) > 0; }

  int64_t rows = 0;
  std::vector<Matrix> values;
  std::vector<bool> differentiable;  // For each value.
  Tensors memory;
  Tensors outputs;
};

// Run calls nothing of LibTorch's that allocates, so any thread may do it.
class BackwardPass {
 public:
  BackwardPass(const Mlp& mlp, const Trace& trace, const Tensors& incoming)
      : mlp_(mlp),
        trace_{trace.rows, trace.values, trace.differentiable},
        given_(trace.values.size()),
        terms_(trace.values.size()),
        results_(mlp.inputs) {
    for (size_t i = 0; i < incoming.size(); ++i) given_[mlp.outputs[i]] = in_(incoming[i]);
    for (size_t value = trace.values.size(); value-- > mlp.inputs;) {
      if (!IsReached(value)) continue;
      for (const Mlp::Term& term : LayerOf(value).terms) {
        if (!trace.differentiable[term.input]) continue;
        ++terms_[term.input];
        transposed_.emplace_back(&term.weight, NewFloats({term.weight.numel()}));
      }
    }
    for (size_t value = 0; value < trace.values.size(); ++value) {
      Matrix& gradient = gradients_.emplace_back(nullptr, trace.values[value].width, false);
      if (value >= mlp.inputs || !IsReached(value)) continue;
      results_[value] = NewFloats({trace.rows, gradient.width});
      gradient = {Out(results_[value]), gradient.width};
    }
    memory_ = Place(gradients_, trace.rows);
  }

  const Tensors& results() const { return results_; }

  void Run() const {
    for (const auto& [weight, room] : transposed_)
      kernels::Transpose(Out(*weight), weight->size(0), weight->size(1), Out(room));
    for (int64_t row = 0; row < trace_.rows; row += kBlockRows)
      RunBlock(row, std::min(kBlockRows, trace_.rows - row));
  }

 private:
  const Mlp::Layer& LayerOf(size_t value) const { return mlp_.layers[value - mlp_.inputs]; }
  bool IsReached(size_t value) const {
    return trace_.differentiable[value] && (given_[value] != nullptr || terms_[value] > 0);
  }

  // A value's gradient is the sum of what it was given and of its terms. The last of those takes
  // the sum on back through the value's activation.
  void RunBlock(int64_t row, int64_t count) const {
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
        kernels::DenseInputGradient(dense, count, Out(transposed++->second), dz,
                                    gradients_[source].From(row),
                                    last ? LayerOf(source).activation : Activation::kNone, x);
      }
    }
  }

  const Mlp& mlp_;
  const Trace trace_;  // Without its memory.
  KernelInputs in_;
  // The weights that pass a gradient on, in the order of their use.
  std::vector<std::pair<const Tensor*, Tensor>> transposed_;
  Tensor memory_;
  // For each value:
  std::vector<const float*> given_;
  std::vector<int> terms_;
  std::vector<Matrix> gradients_;
  Tensors results_;  // The inputs' gradients.
};

void RunForward(const Mlp& mlp, const std::vector<Matrix>& values, int64_t begin, int64_t end) {
  for (int64_t row = begin; row < end; row += kBlockRows) {
    const Matrix* result = &values[mlp.inputs];
    for (const auto& [terms, activation] : mlp.layers) {
      for (const Mlp::Term& term : terms) {
        kernels::DenseForward(
            KernelOf(term, &term == &terms.back() ? activation : Activation::kNone,
                     &term != &terms.front()),
            std::min(kBlockRows, end - row), values[term.input].From(row), result->From(row));
      }
      ++result;
    }
  }
}

// All but the memory of the hidden values. `inputs` are contiguous.
Trace BeginTrace(const Mlp& mlp, const Tensors& inputs, std::vector<bool> differentiable) {
  Trace trace = {.rows = inputs.front().size(0),
                 .differentiable = std::move(differentiable),
                 .memory = inputs};
  for (const Tensor& input : inputs) trace.values.push_back({Out(input), input.size(1)});
  for (const Mlp::Layer& layer : mlp.layers) {
    bool learns = false;
    for (const Mlp::Term& term : layer.terms) {
      const int64_t width = trace.values[term.input].width;
      TORCH_CHECK(width == term.weight.size(0), "a layer of ", term.weight.size(0), " inputs got ",
                  width);
      learns = learns || term.weight.requires_grad() || trace.differentiable[term.input];
    }
    trace.differentiable.push_back(learns && at::GradMode::is_enabled());
    trace.values.push_back({nullptr, layer.terms.front().weight.size(1)});
  }
  // With no backward pass to come, each block may overwrite the one before.
  for (size_t value = mlp.inputs; value < trace.values.size(); ++value)
    trace.values[value].whole = trace.goes_back();
  for (const size_t value : mlp.outputs) {
    const Tensor& output =
        trace.outputs.emplace_back(NewFloats({trace.rows, trace.values[value].width}));
    trace.values[value] = {Out(output), output.size(1)};
  }
  return trace;
}

// Whether to share out `rows` rows of `mlp`, as one of two such parts.
bool IsWorthAPartner(const Mlp& mlp, int64_t rows) {
  int64_t weights = 0;
  for (const Mlp::Layer& layer : mlp.layers) weights += layer.weights();
  // Moving the numbers to a far core can take 15 microseconds, or as long as 600,000 multiply-adds.
  // In a replay most of them are there already.
  return weights * rows >= (Tape::Recording() != nullptr ? 300'000 : 1'000'000);
}

template <typename First, typename Second>
void PerformBoth(bool side_by_side, First first, Second second) {
  Perform([=, first = std::move(first), second = std::move(second)] {
    if (side_by_side) return RunSideBySide(first, second);
    first();
    second();
  });
}

// A lone half is shared out by its rows.
void RunForward(const std::vector<Mlp>& halves, std::vector<Trace>& traces) {
  const int64_t rows = traces[0].rows;
  const bool lone = halves.size() == 1;
  const bool shares = IsWorthAPartner(halves.back(), lone ? rows / 2 : rows);
  const bool needs_room = shares && lone && !traces[0].goes_back();
  std::vector<Matrix> later_rows = traces[0].values;
  const Tensor room = needs_room ? Place(later_rows, rows) : Tensor();
  for (Trace& trace : traces) trace.memory.push_back(Place(trace.values, rows));
  const int64_t middle = shares ? rows / 2 : rows;
  const auto run = [](const Mlp& mlp, const std::vector<Matrix>& values, int64_t begin,
                      int64_t end) {
    return [=, mlp = &mlp] { RunForward(*mlp, values, begin, end); };
  };
  PerformBoth(
      shares, run(halves[0], traces[0].values, 0, lone ? middle : rows),
      run(halves.back(), needs_room ? later_rows : traces.back().values, lone ? middle : 0, rows));
}

// `incoming` is for each half.
Tensors RunBackward(const std::vector<Mlp>& halves, const std::vector<Trace>& traces,
                    const std::array<Tensors, 2>& incoming) {
  const auto first = std::make_shared<const BackwardPass>(halves[0], traces[0], incoming[0]);
  if (halves.size() == 1) {
    Perform([first] { first->Run(); });
    return first->results();
  }
  const auto second = std::make_shared<const BackwardPass>(halves[1], traces[1], incoming[1]);
  PerformBoth(
      IsWorthAPartner(halves[1], 2 * traces[1].rows), [first] { first->Run(); },
      [second] { second->Run(); });
  Tensors sums = first->results();
  for (size_t i = 0; i < sums.size(); ++i) {
    const Tensor& more = second->results()[i];
    if (!sums[i].defined()) {
      sums[i] = more;
    } else if (more.defined()) {
      Perform([from = Out(more), to = Out(sums[i]), size = more.numel()] {
        std::transform(from, from + size, to, to, std::plus());
      });
    }
  }
  return sums;
}

}  // namespace

Tensors FusedMlp::operator()(const Tensors& inputs) const {
  Tensors dense;
  std::vector<bool> differentiable;
  for (const Tensor& input : inputs) {
    TORCH_CHECK(input.dim() == 2 && input.size(0) == inputs.front().size(0), "an MLP got ",
                input.sizes(), " for ", inputs.front().size(0), " rows");
    dense.push_back(input.is_contiguous() ? input : input.detach().contiguous());
    differentiable.push_back(input.requires_grad() && at::GradMode::is_enabled());
  }
  std::vector<Trace> traces;
  traces.reserve(halves_->mlps.size());
  for (const Mlp& half : halves_->mlps) traces.push_back(BeginTrace(half, dense, differentiable));
  RunForward(halves_->mlps, traces);

  Perform([kept_for_replays = halves_] {});

  const bool goes_back = std::ranges::any_of(traces, &Trace::goes_back);
  Tensors outputs;
  std::array<size_t, 2> taken = {};
  for (const size_t half : halves_->of_output) {
    Tensor& own = traces[half].outputs[taken[half]++];
    outputs.push_back(own);
    // The same values, without the node that is to hold them.
    if (goes_back) own = own.tensor_data();
  }
  if (!goes_back) return outputs;
  // The weights need a gradient even if no input does.
  torch_private::AttachNode(
      "FusedMlp", inputs, outputs,
      [halves = halves_, traces = std::move(traces)](const Tensors& gradients) {
        std::array<Tensors, 2> incoming;
        for (size_t i = 0; i < gradients.size(); ++i)
          incoming[halves->of_output[i]].push_back(gradients[i]);
        return RunBackward(halves->mlps, traces, incoming);
      });
  return outputs;
}

}  // namespace greenroom
