#include "learner/loop/learner.h"

#include "absl/log/log.h"
#include "absl/strings/str_join.h"

#include "common/os/clock.h"
#include "common/os/machine.h"
#include "envs/withheld.h"
#include "learner/encoder.h"
#include "learner/games/joint_trainer.h"
#include "learner/module/capture.h"
#include "learner/route.h"
#include "learner/run_plan.h"
#include "learner/sizing.h"
#include "learner/store/changes.h"
#include "learner/store/migration.h"
#include "learner/store/warm_start.h"

namespace greenroom {
namespace {

// The longest that a stop request or an overdue grant goes unnoticed while the learner waits.
constexpr double kWaitSeconds = 0.05;
constexpr double kSecondsBetweenFolderChecks = 0.5;
// A stop request lets a batch run this long in all.
constexpr double kSecondsToFinishABatch = 2;

}  // namespace

Learner::Learner(Parts parts, std::optional<Checkpoint> checkpoint)
    : parts_(std::move(parts)),
      config_(parts_.config),
      cluster_(parts_.cluster),
      checkpoints_(parts_.folder),
      resumed_(std::move(checkpoint)),
      progress_(resumed_ ? resumed_->progress : Progress()),
      progress_at_start_(progress_),
      start_time_(Now()),
      reporter_(config_, parts_.folder, parts_.board, cluster_, parts_.incarnation, progress_),
      pool_(config_, parts_.folder),
      curriculum_(config_, progress_),
      evaluation_step_(progress_.eval_env_steps),
      last_save_time_(start_time_) {}

absl::Status Learner::Run() {
  const absl::Status outcome = Train();
  return End(absl::IsCancelled(outcome) ? absl::OkStatus() : outcome);
}

absl::Status Learner::Train() {
  GR_RETURN_IF_ERROR(curriculum_.FollowConfig());
  Announce();
  if (resumed_) GR_RETURN_IF_ERROR(Start(resumed_->policy.EnvironmentSpec()));
  while (StopReason().empty()) {
    GR_RETURN_IF_ERROR(cluster_.Poll());
    if (trainer_ != nullptr) {
      GR_RETURN_IF_ERROR(Learn());
      if (config_.eval.every_steps > 0) FollowEvaluations();
      GR_RETURN_IF_ERROR(FollowCurriculum());
    } else {
      GR_ASSIGN_OR_RETURN(
          const std::optional<EnvSpec> spec,
          RouteOf(config_).AwaitSpec(config_, cluster_, kWaitSeconds, parts_.interrupt));
      if (spec) GR_RETURN_IF_ERROR(Start(*spec));
    }
    GR_RETURN_IF_ERROR(ServeChanges());
    GR_RETURN_IF_ERROR(DoPeriodicWork());
  }
  return CollectUntil(0);
}

absl::Status Learner::Start(const EnvSpec& spec) {
  Config shaping = config_;
  std::optional<Checkpoint> source;
  if (!resumed_ && !config_.init_from.empty()) {
    GR_ASSIGN_OR_RETURN(source, LoadWarmStart(config_.init_from, parts_.folder.files()));
    SuitWarmStart(*source, shaping);
  }
  if (!resumed_) GR_RETURN_IF_ERROR(TakeCapture(parts_.folder, shaping));
  GR_ASSIGN_OR_RETURN(
      plan_, PlanRun(shaping, spec, resumed_ ? &resumed_->policy : nullptr, parts_.interrupt));
  GR_ASSIGN_OR_RETURN(eval_opponent_, LoadOpponent(config_.EvalOpponent(), parts_.folder.files()));
  LOG_IF(WARNING, !resumed_ && config_.preset == "auto" && EncodesImages(plan_.policy.graph))
      << "the environment shows images, which was not known when the config was read; 'preset: "
         "images' gives the defaults for them";
  GR_ASSIGN_OR_RETURN(const MemoryNeeds needs, EstimateMemory(config_, plan_, parts_.on_gpu));
  GR_RETURN_IF_ERROR(
      CheckFits(config_, needs, needs.learner, static_cast<double>(AvailableMemory())));

  GR_ASSIGN_OR_RETURN(trainer_, MakeJointTrainer(parts_.make_trainer, config_, plan_));
  trainer_->BreakOffWhen([this] {
    return (parts_.interrupt.stop_requested() || parts_.finish.stop_requested()) &&
           Now() - busy_since_ > kSecondsToFinishABatch;
  });
  reporter_.Begin(plan_, trainer_->device());
  cluster_.Begin(plan_);
  GR_ASSIGN_OR_RETURN(feed_, RouteOf(config_).Open({config_, plan_, cluster_, progress_, reporter_,
                                                    *trainer_, parts_.interrupt}));
  if (resumed_) {
    GR_RETURN_IF_ERROR(Upgrade(config_, *trainer_, *resumed_));
    GR_RETURN_IF_ERROR(Within("the checkpoint", trainer_->Restore(resumed_->trainer)));
    GR_RETURN_IF_ERROR(Within("the checkpoint", cluster_.Restore(resumed_->cluster)));
    GR_RETURN_IF_ERROR(Within("the checkpoint", pool_.Restore(resumed_->pool)));
    wrapper_statistics_ = resumed_->policy.wrapper_statistics;
    progress_.task = resumed_->progress.task;
    result_.Restore(plan_, resumed_->policy);
  } else if (source) {
    GR_ASSIGN_OR_RETURN(const auto mismatches, WarmStart(*source, plan_, *trainer_));
    wrapper_statistics_ = source->policy.wrapper_statistics;
    source.reset();
    LOG_IF(WARNING, !mismatches.empty())
        << "init_from: all is loaded, except that " << absl::StrJoin(mismatches, "; ");
  }
  LOG(INFO) << (resumed_ ? "resuming" : "starting") << " at step " << progress_.env_steps << " on "
            << trainer_->device() << ", with " << spec.ToString();
  GR_ASSIGN_OR_RETURN(const bool sound, trainer_->IsSound());
  GR_ASSIGN_OR_RETURN(Columns weights, trainer_->PolicyWeights());
  GR_RETURN_IF_ERROR(Publish(sound, std::move(weights)));
  GR_ASSIGN_OR_RETURN(const bool new_task, FollowTask());
  if (!resumed_ || new_task) GR_RETURN_IF_ERROR(Save());
  if (shaping.network.images.module)
    GR_RETURN_IF_ERROR(parts_.folder.files().Remove(parts_.folder.encoder()));
  resumed_.reset();
  if (StopReason().empty())
    cluster_.grants().Open(plan_.grants, policy_->version, progress_.env_steps);
  return absl::OkStatus();
}

// Scores of another task count for nothing. Returns whether the run has had another.
absl::StatusOr<bool> Learner::FollowTask() {
  const std::string before = std::exchange(progress_.task, config_.Task());
  if (before.empty() || before == progress_.task) return false;
  under_evaluation_ = nullptr;
  GR_RETURN_IF_ERROR(SaveBest());
  LOG(INFO) << "the task has changed, so its scores and its best policy start afresh";
  GR_RETURN_IF_ERROR(checkpoints_.RetireBest(progress_.updates));
  progress_.best_score = progress_.eval_return = std::nullopt;
  progress_.recent.clear();
  return true;
}

absl::Status Learner::FollowCurriculum() {
  if (!curriculum_.StageIsOver() || !StopReason().empty()) return absl::OkStatus();
  GR_RETURN_IF_ERROR(CollectUntil(0));
  UpdateClocks();
  GR_RETURN_IF_ERROR(WriteMetrics());
  curriculum_.Advance();
  LOG(INFO) << "stage " << progress_.stage.index << " has ended, at step " << progress_.env_steps;
  Announce();
  reporter_.NoteChange(Json::object(), plan_, progress_);
  return SaveIfPossible();
}

absl::Status Learner::ServeChanges() {
  const auto request = parts_.changes == nullptr ? nullptr : parts_.changes->Take();
  if (request == nullptr) return absl::OkStatus();
  const absl::StatusOr<Json> changes = ChangeConfig(request->assignments, parts_.folder, config_);
  absl::Status status =
      changes.ok() && !changes->empty() ? FollowChange(*changes) : absl::OkStatus();
  request->answer.set_value(status.ok() ? changes : status);
  return status;
}

absl::Status Learner::FollowChange(const Json& changes) {
  GR_RETURN_IF_ERROR(CollectUntil(0));
  GR_RETURN_IF_ERROR(curriculum_.FollowConfig());
  Announce();
  reporter_.NoteChange(changes, plan_, progress_);
  if (trainer_ == nullptr) return absl::OkStatus();
  trainer_->FollowChange(config_);
  GR_ASSIGN_OR_RETURN(const bool new_task, FollowTask());
  return new_task ? SaveIfPossible() : absl::OkStatus();
}

// Passes on all that follows from the live options and the stage.
void Learner::Announce() {
  environment_ = PortableEnvironment(config_.env);
  human_return_ = config_.HumanReturn();
  cluster_.SetSettings(curriculum_.ForActors(), curriculum_.ForEvaluations());
}

// While batches are at hand, a trainer that overlaps is kept one ahead of what is published.
absl::Status Learner::Learn() {
  GR_ASSIGN_OR_RETURN(const std::optional<Batch> batch,
                      feed_->Next(uncollected_ > 0 ? 0 : kWaitSeconds));
  if (!batch) return CollectUntil(0);
  if (config_.eval.every_steps == 0) ConsiderForBest(result_.policy());
  if (!StopReason().empty()) cluster_.grants().Close();

  if (uncollected_++ == 0) busy_since_ = Now();
  trainer_is_sound_ = false;
  const absl::Status begun = trainer_->Begin(batch->parts, batch->env_steps);
  if (begun == BrokenOffError()) return KeepUnfinishedBatch();
  GR_RETURN_IF_ERROR(begun);
  return CollectUntil(trainer_->overlaps() ? 1 : 0);
}

// The optimiser steps that it took are saved, though they are not counted.
absl::Status Learner::KeepUnfinishedBatch() {
  LOG(INFO) << "broke off a long batch, in order to stop";
  broke_off_ = true;
  --uncollected_;
  ++progress_.batches;
  GR_ASSIGN_OR_RETURN(const bool sound, trainer_->IsSound());
  GR_ASSIGN_OR_RETURN(Columns weights, trainer_->PolicyWeights());
  GR_RETURN_IF_ERROR(Publish(sound, std::move(weights)));
  return BrokenOffError();
}

absl::Status Learner::CollectUntil(int64_t left) {
  while (uncollected_ > left) {
    GR_ASSIGN_OR_RETURN(Collected outcome, trainer_->Collect());
    --uncollected_;
    progress_.updates += outcome.learned.updates;
    ++progress_.batches;
    GR_RETURN_IF_ERROR(Publish(outcome.sound, std::move(outcome.weights)));
    GR_RETURN_IF_ERROR(feed_->Finish(outcome.learned.priorities));
    cluster_.grants().Advance(policy_->version);
    const double start = std::exchange(busy_since_, Now());
    reporter_.NoteBusy(busy_since_ - start);
  }
  return absl::OkStatus();
}

// An evaluation that is due waits for a free evaluator, and training does not wait for it.
void Learner::FollowEvaluations() {
  if (const std::optional<Work> done = cluster_.TakeEvaluation();
      done && under_evaluation_ && std::cmp_equal(done->grant, evaluation_step_)) {
    double total = 0;
    for (const Episode& episode : done->episodes) total += episode.total_reward;
    progress_.eval_return = total / static_cast<double>(done->episodes.size());
    progress_.eval_env_steps = evaluation_step_;
    ConsiderForBest(std::move(under_evaluation_));
    reporter_.MakeLineDue();
  }
  const int64_t period = config_.eval.every_steps;
  const int64_t position = progress_.position();
  if (position / period > evaluation_step_ / period && StopReason().empty() &&
      cluster_.Evaluate(position, result_.policy())) {
    evaluation_step_ = position;
    under_evaluation_ = result_.policy();
  }
}

// `policy` is the one that earned the present score.
void Learner::ConsiderForBest(std::shared_ptr<const PolicyFile> policy) {
  if (!Score() || Score() < progress_.best_score) return;
  progress_.best_score = Score();
  unsaved_best_ = std::move(policy);
}

absl::Status Learner::Publish(bool sound, Columns weights) {
  trainer_is_sound_ = sound && uncollected_ == 0;
  if (!sound) {
    return Failed("a gradient or weight became NaN or infinite while learning ",
                  config_.offline() ? config_.demonstrations : config_.env.name, " at step ",
                  progress_.position(),
                  "; the last checkpoint is sound. Try a lower learning_rate, or ",
                  "normalise rewards and observations");
  }
  if (std::string newest = cluster_.WrapperStatistics(); !newest.empty())
    wrapper_statistics_ = std::move(newest);
  PolicyFile file = OutlineOf(plan_);
  file.version = {parts_.incarnation, progress_.batches};
  file.weights = std::move(weights);
  file.environment = environment_;
  file.wrapper_statistics = wrapper_statistics_;
  policy_ = std::make_shared<const PolicyFile>(std::move(file));
  cluster_.Publish(policy_);
  result_.Follow(plan_, policy_);
  if (plan_.lineup) FollowPool();
  return absl::OkStatus();
}

void Learner::FollowPool() {
  pool_.Follow(std::exchange(progress_.new_games, {}), policy_, progress_.env_steps);
  progress_.rating = pool_.Rating();
  Opponents opponents;
  pool_.AddTo(opponents);
  if (eval_opponent_) opponents.files[Opponents::kOfEvaluations] = eval_opponent_;
  cluster_.SetOpponents(std::move(opponents));
}

absl::Status Learner::DoPeriodicWork() {
  UpdateClocks();
  if (Now() >= next_folder_check_) {
    GR_RETURN_IF_ERROR(parts_.folder.files().CheckLocksHold(parts_.folder.config()));
    next_folder_check_ = Now() + kSecondsBetweenFolderChecks;
  }
  if (reporter_.LineIsDue(progress_)) GR_RETURN_IF_ERROR(WriteMetrics());
  reporter_.Post(progress_, WaitingFor());
  if (trainer_ != nullptr && Now() - last_save_time_ >= config_.checkpoint.every_seconds) {
    return SaveIfPossible();
  }
  return absl::OkStatus();
}

absl::Status Learner::WriteMetrics() {
  GR_ASSIGN_OR_RETURN(MetricValues training, trainer_->TakeMetrics());
  reporter_.WriteLine(progress_, std::move(training));
  pool_.WriteTable().IgnoreError();  // A checkpoint will say if the disk is full.
  return absl::OkStatus();
}

absl::Status Learner::Save() {
  absl::Status saved = Within("no checkpoint was saved", WriteCheckpoint());
  reporter_.NoteSave(saved);
  last_save_time_ = Now();
  return saved;
}

// The disk may have room by the next time.
absl::Status Learner::SaveIfPossible() {
  GR_RETURN_IF_ERROR(CollectUntil(0));
  const absl::Status saved = Save();
  LOG_IF(WARNING, !saved.ok()) << saved.message();
  return absl::OkStatus();
}

absl::Status Learner::SaveBest() {
  if (unsaved_best_ != nullptr)
    GR_RETURN_IF_ERROR(checkpoints_.SaveBest(*unsaved_best_, progress_.best_score));
  unsaved_best_ = nullptr;
  return absl::OkStatus();
}

absl::Status Learner::WriteCheckpoint() {
  GR_RETURN_IF_ERROR(SaveBest());
  GR_ASSIGN_OR_RETURN(Columns trainer, trainer_->Save());
  GR_ASSIGN_OR_RETURN(Columns pool, pool_.Save());
  GR_RETURN_IF_ERROR(checkpoints_.Save(
      {progress_, *result_.policy(), std::move(trainer), cluster_.Save(), std::move(pool)},
      config_.checkpoint.keep));
  return pool_.RemoveDeparted();
}

absl::Status Learner::End(absl::Status outcome) {
  cluster_.grants().Close();
  UpdateClocks();
  std::string reason = StopReason();
  // A limit counts only once its batch has been learned from.
  if (parts_.interrupt.stop_requested() && (broke_off_ || !trainer_is_sound_) &&
      reason != "requested")
    reason = "signal";
  if (feed_) feed_->Abandon();
  if (trainer_is_sound_) {
    outcome.Update(WriteMetrics());
    outcome.Update(Save());
  }
  outcome.Update(cluster_.SaveReplay());
  if (!outcome.ok()) reason = "error";
  outcome.Update(reporter_.WriteSummary(progress_, reason, std::string(outcome.message())));
  if (reason != "signal") {
    outcome.Update(parts_.folder.files().WriteDurably(parts_.folder.finished(), reason + "\n"));
  }
  LOG(INFO) << "stopped at step " << progress_.env_steps << ": " << reason;
  return outcome;
}

void Learner::UpdateClocks() {
  const double now = Now();
  progress_.wall_seconds = progress_at_start_.wall_seconds + (now - start_time_);
  progress_.train_seconds =
      progress_at_start_.train_seconds + (now - cluster_.grants().first_grant_time().value_or(now));
}

std::string Learner::StopReason() const {
  const auto& stop = config_.stop;
  if (stop.mean_return && Score() >= stop.mean_return) return "return";
  if (human_return_ && Score() >= human_return_) return "human_score";
  if (stop.steps && progress_.env_steps >= *stop.steps) return "steps";
  if (stop.updates && progress_.updates >= *stop.updates) return "updates";
  if (stop.seconds && progress_.train_seconds >= *stop.seconds) return "seconds";
  if (parts_.finish.stop_requested()) return "requested";
  return parts_.interrupt.stop_requested() ? "signal" : "";
}

std::string Learner::WaitingFor() const {
  if (config_.offline()) return feed_ ? feed_->WaitingFor() : "the evaluator's spaces";
  if (cluster_.grants().actors() == 0) return "an actor";
  if (!cluster_.HasReplay()) return "a replay server";
  return feed_ ? feed_->WaitingFor() : "the first actor's spaces";
}

}  // namespace greenroom
