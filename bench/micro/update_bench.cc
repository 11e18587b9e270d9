// Prints PPO's optimiser steps a second, from batches on the host to weights on the host.
// bench/update_in_pytorch.py does the same work, and tools/gpu-check runs both.
//
//   update_bench mlp|cnn [key=value ...]
#include <iostream>

#include "absl/strings/str_format.h"

#include "common/core/random.h"
#include "common/os/clock.h"
#include "learner/algorithms/torch_trainer.h"
#include "policy/recording/chunk_schema.h"
#include "tests/support/warnings.h"

namespace greenroom {
namespace {

constexpr double kSeconds = 3;
constexpr int kWarmUpBatches = 5;  // Every step has been captured and checked by then.

constexpr const char* kOptions = R"(
env: any
algorithm: ppo
envs_per_actor: 8
ppo:
  {rollout_steps: 128, epochs: 4, batch_size: 256, normalize_observations: false, normalize_rewards: false}
)";

Columns MakeBatch(const Config& config, const Plan& plan) {
  Columns batch = Allocate(ChunkSchema(plan.policy, plan.chunk, config.envs_per_actor).value());
  Random random(1);
  Column& observations = batch.at(kObservation);
  if (observations.dtype() == DType::kUint8) {
    for (uint8_t& pixel : observations.As<uint8_t>()) pixel = random.Below(256);
  } else {
    for (float& number : observations.As<float>()) number = static_cast<float>(random.Normal());
  }
  const int64_t actions = plan.policy.spec.actions.front().count;
  for (int64_t& action : batch.at(kAction).As<int64_t>()) action = random.Below(actions);
  for (float& reward : batch.at(kReward).As<float>()) reward = static_cast<float>(random.Normal());
  std::ranges::fill(batch.at(kLogProb).As<float>(), -std::log(static_cast<float>(actions)));
  std::ranges::fill(batch.at(kValid).As<uint8_t>(), 1);
  return batch;
}

absl::StatusOr<double> Measure(bool images, std::vector<std::string> overrides) {
  if (images) overrides.insert(overrides.begin(), {"network.hidden=[]", "network.encoder=nature"});
  std::vector<Setting> layers = {ParseYaml(kOptions, "").value()};
  for (const std::string& text : overrides) {
    GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(text));
  }
  GR_ASSIGN_OR_RETURN(const Config config, Config::FromSettings(layers));
  const Space observations =
      images ? Space::Bytes(kObservation, {4, 84, 84})
             : Space::Box(kObservation, std::vector(17, -10.0F), std::vector(17, 10.0F));
  GR_ASSIGN_OR_RETURN(
      const Plan plan,
      config.algorithm->MakePlan(config, {{observations}, {Space::Discrete(kAction, 6)}}));
  GR_ASSIGN_OR_RETURN(const auto trainer, MakeTorchTrainer(config, plan, 1));
  const Columns batch = MakeBatch(config, plan);
  Warnings warnings;
  for (int i = 0; i < (trainer->overlaps() ? kWarmUpBatches : 1); ++i)
    GR_RETURN_IF_ERROR(trainer->Learn({&batch, 1}, 0).status());

  if (!warnings.Take().empty()) return Failed("the update gave up its graphs");

  const double start = Now();
  int64_t updates = 0;
  for (int begun = 0;; --begun) {
    for (; begun < (trainer->overlaps() ? 2 : 1) && Now() < start + kSeconds; ++begun)
      GR_RETURN_IF_ERROR(trainer->Begin({&batch, 1}, 0));
    if (begun == 0) break;
    GR_ASSIGN_OR_RETURN(const Collected collected, trainer->Collect());
    if (!collected.sound) return Failed("the weights are not finite");
    updates += collected.learned.updates;
  }
  return static_cast<double>(updates) / (Now() - start);
}

}  // namespace
}  // namespace greenroom

int main(int argc, char** argv) {
  const std::string_view network = argc > 1 ? argv[1] : "";
  const absl::StatusOr<double> rate =
      network == "mlp" || network == "cnn"
          ? greenroom::Measure(network == "cnn", {argv + 2, argv + argc})
          : greenroom::Invalid("usage: update_bench mlp|cnn [key=value ...]");
  if (!rate.ok()) {
    std::cerr << "error: " << rate.status().message() << "\n";
    return 1;
  }
  std::cout << absl::StrFormat("%.1f\n", *rate);
}
