#include "actor/evaluate.h"

#include <cmath>

#include "absl/log/log.h"

#include "policy/actions.h"
#include "policy/local_policy.h"

namespace greenroom {

int64_t LongestEvaluation(const EnvConfig& env) {
  constexpr int64_t kSteps = 30'000;
  return env.max_episode_steps || env.IsBuiltin() || env.IsAtari() ? INT64_MAX : kSteps;
}

absl::StatusOr<std::vector<Episode>> Evaluate(std::shared_ptr<const PolicyFile> file,
                                              Environment& environment,
                                              const Evaluation& evaluation,
                                              const std::stop_token& stop) {
  const EnvSpec& spec = environment.spec();
  const int64_t size = environment.size();
  GR_RETURN_IF_ERROR(CheckCompatible(file->description.spec, spec));
  LocalPolicy policy(
      size, evaluation.deterministic ? LocalPolicy::Mode::kLikeliest : LocalPolicy::Mode::kSample);
  GR_RETURN_IF_ERROR(policy.Load(std::move(file)));

  std::vector<Episode> episodes(evaluation.episodes);
  Columns actions = Allocate(Batched(SchemaOf(spec.actions), {size}));
  StepResult result(spec, size, evaluation.info_count);
  std::vector<Move> moves(size);
  std::vector<uint8_t> starts(size);
  std::vector<int64_t> steps(size);
  std::vector<uint64_t> playing(size);  // Each environment's episode.
  uint64_t begun = 0;
  int64_t cut = 0;
  const auto begin_next = [&](int64_t i) {
    moves[i] = begun < episodes.size() ? Move::kReset : Move::kIdle;
    if (moves[i] == Move::kIdle) return;
    playing[i] = begun++;
    environment.Seed(i, DeriveSeed({evaluation.seed, playing[i], kSeedEvaluation}));
  };
  for (int64_t i = 0; i < size; ++i) begin_next(i);

  for (int64_t ended = 0; ended < evaluation.episodes;) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    GR_RETURN_IF_ERROR(environment.Step(moves, actions, result));
    for (int64_t i = 0; i < size; ++i) {
      if (moves[i] == Move::kIdle) continue;
      Episode& episode = episodes[playing[i]];
      starts[i] = moves[i] == Move::kReset || result.interrupted[i] != 0;
      if (starts[i] != 0) {
        episode = {};
        steps[i] = 0;
        moves[i] = Move::kStep;
        policy.Seed(i, DeriveSeed({evaluation.seed, playing[i], kSeedEvaluation, kSeedActions}));
        continue;
      }
      episode.total_reward += result.rewards[i];
      steps[i] = ++episode.length;
      const bool over = result.terminated[i] != 0 || result.truncated[i] != 0;
      if (!over && episode.length < evaluation.longest) continue;
      const auto info =
          std::span(result.info).subspan(i * evaluation.info_count, evaluation.info_count);
      episode.info.assign(info.begin(), info.end());
      if (!over) {
        std::ranges::fill(episode.info, NAN);
        ++cut;
      }
      ++ended;
      begin_next(i);
    }
    GR_RETURN_IF_ERROR(CheckFinite(result, steps));
    GR_ASSIGN_OR_RETURN(const Columns* outputs, policy.Act(result.observations, starts));
    ToEnvironmentActions(spec.actions, *outputs, actions);
  }
  LOG_IF_EVERY_N_SEC(WARNING, cut > 0, 60)
      << "an evaluation cut " << cut << " of its " << episodes.size() << " episodes at "
      << evaluation.longest << " steps; max_episode_steps sets another limit";
  return episodes;
}

}  // namespace greenroom
