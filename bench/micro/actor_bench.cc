// An actor alone, on one core: environments, a 64-64 policy and chunks, with no learner and no
// socket. An item is a step, so the row in which an environment resets does not count.
#include "bench/micro/job.h"
#include "benchmark/benchmark.h"

#include "actor/actor.h"
#include "common/data/kernels.h"

namespace greenroom {
namespace {

struct Surroundings final : PolicySource, ReplayWriter {
  absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion /*oldest*/) override {
    return policy;
  }
  absl::Status Write(Chunk chunk) override {
    steps += chunk.work.steps;
    return absl::OkStatus();
  }

  std::shared_ptr<const PolicyFile> policy;
  int64_t steps = 0;
};

void ActorAlone(benchmark::State& state, const char* options) {
  kernels::FlushDenormals();
  const Job job(
      absl::StrCat("{algorithm: ppo, envs_per_actor: ", state.range(0), ", ", options, "}"));
  Surroundings surroundings;
  surroundings.policy = job.policy;
  StepCounts counts;
  Actor actor({.plan = job.plan.chunk, .seed = 1, .counts = &counts}, *job.environment,
              surroundings, surroundings);
  while (state.KeepRunning()) CHECK_OK(actor.Serve({}));
  state.SetItemsProcessed(surroundings.steps);
}

BENCHMARK_CAPTURE(ActorAlone, cartpole, "env: cartpole, ppo: {normalize_observations: false}")
    ->Arg(8)
    ->Arg(64);
BENCHMARK_CAPTURE(ActorAlone, pendulum, "env: pendulum, network: {activation: relu}")
    ->Arg(4)
    ->Arg(64);

}  // namespace
}  // namespace greenroom
