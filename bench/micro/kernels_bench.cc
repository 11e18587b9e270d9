// The kernels on one core, with each instruction set that it has. LargeMatrix is the rate that they
// are held against: a product of two matrices of 2048 by 2048, by the faster of LibTorch's BLAS and
// its oneDNN.
#include "ATen/ATen.h"
#include "ATen/Parallel.h"
#include "benchmark/benchmark.h"
// clang-format off
#include "common/data/simd_targets.h"
#include "hwy/targets.h"
// clang-format on

#include "common/data/kernels.h"
#include "learner/losses/distributional.h"
#include "learner/losses/ppo_loss.h"
#include "learner/nn/adam.h"
#include "learner/nn/fused/freed_memory.h"
#include "learner/nn/fused/node.h"

namespace greenroom {
namespace {

void CountFlops(benchmark::State& state, int64_t multiplications) {
  state.counters["flops"] = {2 * static_cast<double>(multiplications),
                             benchmark::Counter::kIsIterationInvariantRate};
}

void LargeMatrix(benchmark::State& state, bool onednn) {
  constexpr int64_t kSize = 2048;
  const Tensor a = at::randn({kSize, kSize});
  const Tensor packed = a.to_mkldnn();
  const auto multiply = [&] { return onednn ? at::mkldnn_linear(packed, packed) : a.mm(a); };
  multiply();
  while (state.KeepRunning()) multiply();
  CountFlops(state, kSize * kSize * kSize);
}

// A hidden layer: forward, and back to its weights and through the activation before it.
void DenseBothWays(benchmark::State& state, kernels::Activation activation) {
  const int64_t width = state.range(0);
  const int64_t rows = state.range(1);
  const Tensor weights = at::randn({3, width, width}) / width;  // With its transpose and gradient.
  const Tensor bias = at::zeros({2, width});
  const auto rows_of = [&] { return at::rand({rows, width}); };
  const Tensors values = {rows_of(), rows_of(), rows_of(), rows_of()};
  const auto [x, y, dz, dx] =
      std::tuple(Out(values[0]), Out(values[1]), Out(values[2]), Out(values[3]));
  float* weight = Out(weights);
  float* transposed = weight + width * width;
  const kernels::Dense layer = {width, width, activation, weight, Out(bias)};
  while (state.KeepRunning()) {
    kernels::DenseForward(layer, rows, x, y);
    kernels::Transpose(weight, width, width, transposed);
    kernels::DenseParameterGradients(layer, rows, x, dz, transposed + width * width,
                                     Out(bias) + width);
    kernels::DenseInputGradient(layer, rows, transposed, dz, dx, activation, x);
  }
  CountFlops(state, 3 * rows * width * width);
}

void Repeat(benchmark::State& state, int64_t items, const std::function<void()>& work) {
  while (state.KeepRunning()) work();
  state.SetItemsProcessed(state.iterations() * items);
}

void AdamStep(benchmark::State& state) {
  constexpr int64_t kWeights = 1 << 16;
  Random random;
  const Parameters parameters({{"w", {DType::kFloat32, {kWeights}}}}, {{"w", {}}}, random,
                              at::kCPU);
  Collective alone;
  Adam adam(parameters, {.max_gradient_norm = 1}, alone, Form::kFused);
  const Tensor rate = at::full({}, 1e-3F);
  Repeat(state, kWeights, [&] { adam.Step(rate); });
}

void VTraceReturns(benchmark::State& state) {
  const Tensor x = at::rand({64, 64});
  const Steps steps = {x, at::zeros_like(x), at::zeros_like(x), at::ones_like(x)};
  Repeat(state, x.numel(), [&] { VTrace(steps, x, x, x, {}, Form::kFused); });
}

void PpoLossOfLogits(benchmark::State& state) {
  const Tensor logits = at::randn({1024, 2});
  const Tensor actions = logits.argmax(1);
  const Tensor x = at::rand({1024});
  const Tensor weight = at::full({}, 0.2F);
  Repeat(state, x.numel(), [&] {
    PpoLoss({x, x, x, x, x,
             EvaluateActions("categorical", {logits}, actions, {logits}, Form::kFused), x},
            {.clip = weight, .entropy = weight, .kl = weight}, Form::kFused);
  });
}

void ProjectionLoss(benchmark::State& state) {
  const Tensor probs = at::randn({256, 51}).softmax(1);
  const Tensor x = at::rand({256});
  const Tensor support = at::linspace(-10, 10, 51);
  Repeat(state, x.numel(),
         [&] { DistributionalLoss(probs, {x, x}, probs, support, x, Form::kFused); });
}

void RegisterFor(int64_t target) {
  const auto add = [target](const char* name, const std::function<void(benchmark::State&)>& body) {
    return benchmark::RegisterBenchmark(absl::StrCat(name, "/", hwy::TargetName(target)),
                                        [=](benchmark::State& state) {
                                          hwy::SetSupportedTargetsForTest(target);
                                          body(state);
                                        });
  };
  for (const char* name : {"relu", "tanh"}) {
    const kernels::Activation activation = kernels::ParseActivation(name).value();
    add(absl::StrCat("Dense/", name).c_str(),
        [=](benchmark::State& state) { DenseBothWays(state, activation); })
        ->Args({256, 256})
        ->Args({64, 256});
  }
  add("Adam", AdamStep);
  add("VTrace", VTraceReturns);
  add("PpoLoss", PpoLossOfLogits);
  add("Projection", ProjectionLoss);
}

}  // namespace
}  // namespace greenroom

int main(int argc, char** argv) {
  at::set_num_threads(1);
  greenroom::kernels::FlushDenormals();
  benchmark::Initialize(&argc, argv);
  greenroom::KeepFreedMemory();
  benchmark::RegisterBenchmark("LargeMatrix/blas", greenroom::LargeMatrix, false);
  benchmark::RegisterBenchmark("LargeMatrix/onednn", greenroom::LargeMatrix, true);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) greenroom::RegisterFor(target);
  benchmark::RunSpecifiedBenchmarks();
}
