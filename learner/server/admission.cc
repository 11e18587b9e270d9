#include "learner/server/admission.h"

#include "common/core/release.h"
#include "common/core/text.h"
#include "common/rpc/address.h"
#include "learner/loop/cluster.h"

namespace greenroom {
namespace {

absl::Status Refuse(std::string_view reason) { return absl::FailedPreconditionError(reason); }

}  // namespace

absl::Status Admission::CheckReleaseAndRun(const v1::Hello& hello) const {
  if (hello.release() != kRelease) {
    return Refuse(absl::StrCat(
        "it is of Greenroom ", hello.release().empty() ? "0.1" : Excerpt(hello.release()),
        ", and the learner of ", kRelease, "; use one release for all roles"));
  }
  if (hello.run_id().empty() || hello.run_id() == run_id_) return absl::OkStatus();
  return Refuse(absl::StrCat("it belongs to run ", hello.run_id(), ", and this is run ", run_id_));
}

absl::StatusOr<v1::LearnerMessage> Admission::Welcome(MemberId id, const v1::ProcessInfo& process,
                                                      const std::optional<EnvSpec>& spec,
                                                      int64_t shards) {
  if (config_.offline() && (IsActor(process) || IsShard(process)))
    return Refuse(config_.algorithm_name + " learns from data alone, with no actors or replay");
  v1::LearnerMessage message;
  v1::Welcome& welcome = *message.mutable_welcome();
  welcome.set_run_id(run_id_);
  welcome.set_runs_module(config_.network.images.NamesModule() &&
                          (config_.inference == "actor" || IsEvaluator(process)));
  welcome.set_critic_state(config_.env.critic_state);
  if (IsActor(process)) {
    WelcomeActor(welcome);
  } else if (IsEvaluator(process)) {
    WelcomeEvaluator(welcome);
  } else if (IsShard(process) && Address::Parse(process.address()).ok()) {
    if (process.tls() != has_credentials_ && !process.address().starts_with("unix:")) {
      return Refuse(
          "a learner and its replay servers must all have --credentials, or none of them");
    }
    if (shards >= config_.replay.shards) {
      return absl::ResourceExhaustedError(
          "the run has its replay.shards servers; this one waits as a spare");
    }
    WelcomeShard(id, spec, welcome);
  } else if (process.role() == "follower") {
    if (config_.learners == 1) return Refuse("it is a follower, and the run has learners: 1");
  } else {
    return Refuse("it is neither an actor nor a replay server with an address");
  }
  return message;
}

absl::StatusOr<EnvSpec> Admission::CheckSpaces(const v1::Ready& ready,
                                               const std::optional<EnvSpec>& spec) {
  absl::StatusOr<EnvSpec> own = ParseEnvSpec(ready.spaces_json());
  const absl::Status fits = own.ok() ? CheckCompatible(spec.value_or(*own), *own) : own.status();
  if (!fits.ok()) return Refuse(fits.message());
  return own;
}

// A lineup that cannot be made is the loop's to report.
Route::ShardContents Admission::ShardContents(const std::optional<EnvSpec>& spec) const {
  int64_t policies = 1;
  if (spec && spec->game) {
    const absl::StatusOr<Lineup> lineup = config_.agents.LineupFor(*spec->game);
    if (lineup.ok()) policies = std::ssize(lineup->policies);
  }
  return RouteOf(config_).ForShard(config_, incarnation_, policies);
}

void Admission::WelcomeActor(v1::Welcome& welcome) {
  welcome.set_environment_yaml(config_.env.ToYaml());
  welcome.set_environments(config_.envs_per_actor);
  welcome.set_seed(ActorSeed(config_, incarnation_, actors_joined_++));
  welcome.set_central_inference(config_.inference == "learner");
}

void Admission::WelcomeEvaluator(v1::Welcome& welcome) const {
  welcome.set_environment_yaml(config_.EvalEnvironment().ToYaml());
  welcome.set_environments(std::min(config_.envs_per_actor, config_.eval.episodes));
  welcome.set_seed(SeedFor(config_, kSeedEvaluation));
  welcome.set_episodes(config_.eval.episodes);
  welcome.set_deterministic(config_.eval.deterministic);
  welcome.set_one_side(config_.EvaluatesOneSide());
}

void Admission::WelcomeShard(MemberId id, const std::optional<EnvSpec>& spec,
                             v1::Welcome& welcome) const {
  const auto [queues, tables] = ShardContents(spec);
  for (const QueueConfig& config : queues) {
    v1::QueueConfig& queue = *welcome.add_queues();
    queue.set_name(config.name);
    queue.set_max_items(config.max_items);
    queue.set_max_bytes(config.max_bytes);
    queue.set_incarnation(config.incarnation);
  }
  if (!tables.empty()) welcome.set_tables_yaml(ToYaml(tables));
  welcome.set_shards(config_.replay.shards);
  welcome.set_seed(
      DeriveSeed({SeedFor(config_, kSeedReplay, incarnation_), static_cast<uint64_t>(id)}));
}

}  // namespace greenroom
