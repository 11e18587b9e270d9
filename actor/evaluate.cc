#include "actor/evaluate.h"

#include <cmath>

#include "absl/log/log.h"

#include "actor/games/matches.h"
#include "policy/acting/actions.h"
#include "policy/acting/local_policy.h"

namespace greenroom {
namespace {

// Episodes are numbered as they begin, and those past the wanted number do not count. Members of a
// vector cannot stop alone, so they play on in such episodes until the last that counts has ended.
class Evaluator {
 public:
  Evaluator(Environment& environment, const Evaluation& evaluation)
      : environment_(environment),
        evaluation_(evaluation),
        lockstep_(environment.coupling() != Coupling::kNone),
        policy_(environment.size(), evaluation.deterministic ? LocalPolicy::Mode::kLikeliest
                                                             : LocalPolicy::Mode::kSample),
        episodes_(evaluation.episodes),
        result_(environment.spec(), environment.size(), evaluation.info_count),
        moves_(environment.size()),
        starts_(environment.size()),
        steps_(environment.size()),
        playing_(environment.size(), kUncounted) {}

  absl::StatusOr<std::vector<Episode>> Run(std::shared_ptr<const PolicyFile> file,
                                           const std::stop_token& stop) {
    GR_RETURN_IF_ERROR(policy_.Load(std::move(file)));
    const EnvSpec& spec = environment_.spec();
    const int64_t size = environment_.size();
    Columns actions = AllocateBatch(spec.actions, size);
    while (ended_ < episodes_.size()) {
      if (stop.stop_requested()) return absl::CancelledError("stopped");
      // At the start, and once every member of a vector is in an episode that was cut.
      if (begun_ == ended_) {
        for (int64_t i = 0; i < size; ++i) BeginNext(i);
      }
      const std::vector<Move> made = environment_.NextMoves(moves_);
      GR_RETURN_IF_ERROR(environment_.Step(made, actions, result_));
      for (int64_t i = 0; i < size; ++i) {
        if (moves_[i] == Move::kIdle) continue;
        if (made[i] == Move::kReset || result_.interrupted[i] != 0) {
          NoteStart(i);
        } else if (made[i] == Move::kStep) {
          GR_RETURN_IF_ERROR(NoteStep(i));
        }
      }
      GR_RETURN_IF_ERROR(CheckFinite(result_, steps_));
      if (environment_.NextMoves(moves_) != moves_) continue;  // No step comes next.
      GR_ASSIGN_OR_RETURN(const Columns* outputs, policy_.Act(result_.observations, starts_));
      ToEnvironmentActions(spec.actions, *outputs, actions);
    }
    WarnOfCuts(cut_, evaluation_);
    return episodes_;
  }

 private:
  static constexpr uint64_t kUncounted = UINT64_MAX;

  bool Counts(int64_t i) const { return playing_[i] < episodes_.size(); }

  void BeginNext(int64_t i) {
    playing_[i] = begun_++;
    moves_[i] = Counts(i) || lockstep_ ? Move::kReset : Move::kIdle;
    environment_.Seed(i, DeriveSeed({evaluation_.seed, playing_[i], kSeedEvaluation}));
  }

  void NoteStart(int64_t i) {
    if (Counts(i)) episodes_[playing_[i]] = {};
    starts_[i] = 1;
    steps_[i] = 0;
    moves_[i] = Move::kStep;
    policy_.Seed(i, DeriveSeed({evaluation_.seed, playing_[i], kSeedEvaluation, kSeedActions}));
  }

  absl::Status NoteStep(int64_t i) {
    starts_[i] = 0;
    ++steps_[i];
    const bool over = result_.terminated[i] != 0 || result_.truncated[i] != 0;
    if (Counts(i)) {
      Episode& episode = episodes_[playing_[i]];
      episode.total_reward += result_.rewards[i];
      episode.length = steps_[i];
      if (!over && episode.length < evaluation_.longest) return absl::OkStatus();
      episode.total_reward = result_.ReturnOf(i, episode.total_reward);
      const int64_t names = evaluation_.info_count;
      const auto info = std::span(result_.info).subspan(i * names, names);
      episode.info.assign(info.begin(), info.end());
      if (!over) {
        std::ranges::fill(episode.info, NAN);
        ++cut_;
      }
      ++ended_;
      playing_[i] = kUncounted;
      if (evaluation_.on_episode) GR_RETURN_IF_ERROR(evaluation_.on_episode(i));
    }
    // Not every vector can reset one member before its episode's end.
    if (over || !lockstep_) BeginNext(i);
    return absl::OkStatus();
  }

  Environment& environment_;
  const Evaluation evaluation_;
  const bool lockstep_;
  LocalPolicy policy_;
  std::vector<Episode> episodes_;
  uint64_t begun_ = 0;
  uint64_t ended_ = 0;  // Of those that count.
  int64_t cut_ = 0;

  // For each environment:
  StepResult result_;
  std::vector<Move> moves_;
  std::vector<uint8_t> starts_;
  std::vector<int64_t> steps_;
  std::vector<uint64_t> playing_;  // The number of its episode.
};

}  // namespace

void WarnOfCuts(int64_t cut, const Evaluation& evaluation) {
  LOG_IF_EVERY_N_SEC(WARNING, cut > 0, 60)
      << "an evaluation cut " << cut << " of its " << evaluation.episodes << " episodes at "
      << evaluation.longest << " steps; max_episode_steps sets another limit";
}

int64_t LongestEvaluation(const EnvConfig& env) {
  constexpr int64_t kSteps = 30'000;
  return env.max_episode_steps || env.IsBuiltin() || env.IsAtari() ? INT64_MAX : kSteps;
}

absl::StatusOr<std::vector<Episode>> Evaluate(std::shared_ptr<const PolicyFile> file,
                                              Environment& environment,
                                              const Evaluation& evaluation,
                                              const std::stop_token& stop) {
  GR_RETURN_IF_ERROR(CheckCompatible(file->EnvironmentSpec(), environment.spec()));
  if (file->lineup) return EvaluateGame(*file, environment, evaluation, stop);
  const bool has_statistics = !file->wrapper_statistics.empty();
  if (has_statistics) environment.SetWrapperStatistics(file->wrapper_statistics, /*frozen=*/true);
  GR_ASSIGN_OR_RETURN(std::vector<Episode> episodes,
                      Evaluator(environment, evaluation).Run(std::move(file), stop));
  LOG_IF_EVERY_N_SEC(WARNING, !has_statistics && !environment.WrapperStatistics().empty(), 60)
      << "the environment's wrappers keep running statistics, and this policy was saved without "
         "them, so they started afresh; a policy gains them when its run is resumed";
  return episodes;
}

}  // namespace greenroom
