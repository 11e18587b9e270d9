#include "cli/inline_cluster.h"

namespace greenroom {

InlineCluster::InlineCluster(const Config& config, int64_t incarnation)
    : config_(config),
      incarnation_(incarnation),
      grants_([this](ActorId actor, const Grant& grant) { unserved_.emplace_back(actor, grant); }) {
  grants_.GrantNothingAhead();
}

absl::StatusOr<std::unique_ptr<InlineCluster>> InlineCluster::Make(const Config& config,
                                                                   int64_t incarnation,
                                                                   const std::stop_token& stop) {
  std::unique_ptr<InlineCluster> cluster(new InlineCluster(config, incarnation));
  for (ActorId actor = 0; actor < config.actors; ++actor) {
    GR_ASSIGN_OR_RETURN(cluster->environments_.emplace_back(),
                        MakeEnvironment(config.env, config.envs_per_actor, stop));
    cluster->grants_.AddActor(actor);
  }
  return cluster;
}

ReplayReader& InlineCluster::Begin(const Plan& plan) {
  for (ActorId actor = 0; actor < config_.actors; ++actor) {
    mismatch_.Update(CheckCompatible(plan.policy.spec, environments_[actor]->spec()));
    const ActorSetup setup = {.plan = plan.chunk,
                              .seed = ActorSeed(config_, incarnation_, actor),
                              .info_count = std::ssize(config_.env.log_info)};
    actors_.emplace_back(setup, *environments_[actor], static_cast<PolicySource&>(*this),
                         static_cast<ReplayWriter&>(*this));
  }
  return *this;
}

absl::Status InlineCluster::Poll() {
  GR_RETURN_IF_ERROR(mismatch_);
  while (!unserved_.empty()) {
    const auto [actor, grant] = unserved_.front();
    unserved_.pop_front();
    GR_RETURN_IF_ERROR(actors_[actor].Serve(grant));
    grants_.Stored(grant.id);
  }
  return absl::OkStatus();
}

// An actor whose environment cannot be saved starts new episodes after a resume.
Columns InlineCluster::Save() {
  Columns state;
  for (size_t i = 0; i < actors_.size(); ++i)
    Nest(absl::StrCat("actor", i), actors_[i].Save().value_or(Columns()), state);
  return state;
}

absl::Status InlineCluster::Restore(const Columns& state) {
  for (size_t i = 0; i < actors_.size(); ++i) {
    const Columns own = Part(absl::StrCat("actor", i), state);
    if (!own.empty()) GR_RETURN_IF_ERROR(actors_[i].Restore(own));
  }
  return absl::OkStatus();
}

absl::Status InlineCluster::Write(Chunk chunk) {
  chunks_.push_back(std::move(chunk));
  return absl::OkStatus();
}

std::optional<Chunk> InlineCluster::Read(double /*seconds*/) {
  if (chunks_.empty()) return std::nullopt;
  Chunk chunk = std::move(chunks_.front());
  chunks_.pop_front();
  return chunk;
}

}  // namespace greenroom
