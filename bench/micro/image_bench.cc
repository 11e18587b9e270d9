// Times an actor's policy for Atari against LibTorch's forward pass of the same network, both on
// one thread, from bytes to logits. LibTorch is given the faster of its two memory orders.
//
//   ./run exec ninja -C build image_bench && build/bin/image_bench
#include <iostream>

#include "ATen/ATen.h"
#include "absl/strings/str_format.h"
#include "c10/core/InferenceMode.h"

#include "common/os/machine.h"
#include "learner/algorithms/torch_trainer.h"
#include "learner/nn/network.h"
#include "policy/acting/local_policy.h"

namespace greenroom {
namespace {

constexpr int kRounds = 25;

// Processor time, so that other programs count for little.
double Milliseconds(const std::function<void()>& work) {
  work();  // Each rival starts with its own data in the cache.
  const double start = CpuSeconds();
  work();
  return 1e3 * (CpuSeconds() - start);
}

// The graph as it would be written in torch::nn: images are [N, channels, height, width] in memory.
std::function<void()> ChannelsFirst(const Graph& graph, const Columns& columns,
                                    const Tensor& stacks) {
  TensorMap weights;
  for (const auto& [name, column] : columns) {
    const Tensor weight = View(column);
    weights[name] = (weight.dim() == 4 ? weight.permute({0, 3, 1, 2}) : weight.t()).contiguous();
  }
  return [=] {
    TensorMap values = {{kObservation, stacks}};
    for (const Node& node : graph) {
      const Tensor x = values.at(node.inputs[0]);
      const auto weight = [&](const char* role) { return weights.at(node.WeightName(role)); };
      const auto number = [&](const char* key) { return node.attributes.at(key).get<int64_t>(); };
      Tensor& y = values[node.outputs[0]];
      if (node.op == "image") y = x.to(at::kFloat).div_(255);
      if (node.op == "conv")
        y = at::conv2d(x, weight("weight"), weight("bias"), number("stride"), number("padding"));
      if (node.op == "max_pool")
        y = at::max_pool2d(x, number("kernel"), number("stride"), number("padding"));
      if (node.op == "relu") y = x.relu();
      if (node.op == "add") y = x + values.at(node.inputs[1]);
      if (node.op == "flatten") y = x.flatten(1);
      if (node.op == "dense") y = at::linear(x, weight("weight"), weight("bias"));
      if (node.attributes.value("activation", "") == "relu") y.relu_();
    }
  };
}

void Compare(const std::string& encoder, int64_t batch) {
  const std::string yaml =
      "{env: any, algorithm: impala, device: cpu, frame_stack: 4, network: {hidden: [], encoder: " +
      encoder + "}}";
  const Config config = Config::FromSettings({ParseYaml(yaml, "").value()}).value();
  const Plan plan = config.algorithm
                        ->MakePlan(config, {{Space::Bytes(kObservation, {84, 84})},
                                            {Space::Discrete(kAction, 6)}})
                        .value();
  // A trainer also sets LibTorch up as a learner does: its threads, and its allocator.
  const auto file = std::make_shared<PolicyFile>(
      PolicyFile{.description = plan.policy,
                 .weights = MakeTorchTrainer(config, plan, 1).value()->PolicyWeights().value()});
  LocalPolicy policy(batch, LocalPolicy::Mode::kSample);
  CHECK_OK(policy.Load(file));
  Random random(1);
  const Network network(plan.networks.at(plan.policy_network), random, at::kCPU, Form::kPlain);
  const Function channels_last =
      network.Compile({kObservation}, {"logits"}, Network::Weights::kFrozen);

  const c10::InferenceMode inference;
  const Tensor stacks = at::randint(256, {batch, 4, 84, 84}, at::kByte);
  const Columns frames = {{kObservation, ToColumn(stacks.select(1, 0))}};
  const std::array<std::function<void()>, 3> rivals = {
      [&] { CHECK_OK(policy.Act(frames, {})); }, [&] { channels_last({stacks}); },
      ChannelsFirst(plan.policy.graph, file->weights, stacks)};
  std::array<std::vector<double>, 3> times;
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < rivals.size(); ++i) times[i].push_back(Milliseconds(rivals[i]));
  }
  const auto median = [&](size_t i) {
    std::ranges::sort(times[i]);
    return times[i][kRounds / 2];
  };
  std::cout << absl::StrFormat("| `%s` | %d | %.2f | %.2f | %.2f | %.2f |\n", encoder, batch,
                               median(0), median(1), median(2),
                               std::min(median(1), median(2)) / median(0));
}

}  // namespace
}  // namespace greenroom

int main() {
  std::cout << "| Stack | Batch | Actor, ms | LibTorch, channels last | LibTorch, channels first | "
               "Times LibTorch's best |\n"
               "|---|--:|--:|--:|--:|--:|\n";
  for (const char* encoder : {"nature", "impala"}) {
    for (const int64_t batch : {1, 8, 32}) greenroom::Compare(encoder, batch);
  }
}
