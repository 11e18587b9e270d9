#include "actor/role.h"

#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"

#include "actor/chunk_maker.h"
#include "actor/chunk_sender.h"
#include "actor/evaluate.h"
#include "actor/inbox.h"
#include "actor/inference_client.h"
#include "actor/policy_fetcher.h"
#include "actor/python_runtime.h"
#include "actor/stop_stages.h"
#include "common/data/kernels.h"
#include "common/os/clock.h"
#include "common/rpc/codec.h"
#include "envs/env_config.h"
#include "policy/module/onnx_runtime.h"

namespace greenroom {
namespace {

constexpr double kSecondsForLearnerToHear = 2;

// An actor's work for one learner. Nothing of it carries over to the next.
class Session {
 public:
  Session(Connection& connection, const SharedCredentials& credentials, ActorCounters& counters,
          StopStages& stages)
      : connection_(connection),
        counters_(counters),
        stages_(stages),
        no_more_work_(connection.ended(), stages.begun()),
        inbox_(no_more_work_.token()),
        shards_(credentials),
        listener_([this] { Listen(); }) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { connection_.End(); }

  absl::Status Run(const v1::Welcome& welcome, const ActorFlags& flags) {
    const bool evaluates = flags.evaluates;
    GR_ASSIGN_OR_RETURN(EnvConfig config, EnvConfig::FromYaml(welcome.environment_yaml()));
    if (!flags.python.empty()) config.python = flags.python;
    if (flags.has_workdir) config.python_path.clear();
    config.critic_state = welcome.critic_state();
    // A host that cannot run the policy or make the environment fails alone. The run goes on.
    UseOnnxRuntimeOf(config.python);
    if (welcome.runs_module()) GR_RETURN_IF_ERROR(onnx_runtime::Load());
    GR_ASSIGN_OR_RETURN(const auto environment,
                        MakeEnvironment(config, welcome.environments(), connection_.ended()));
    // The learner serves batches of one size.
    central_inference_ =
        welcome.central_inference() && environment->size() == welcome.environments();
    LOG_IF(INFO, !evaluates && environment->size() > welcome.environments())
        << "the vectors have " << environment->size() << " members, and envs_per_actor is "
        << welcome.environments()
        << ": this actor's own policy plays them all, and the episodes of "
        << welcome.environments() << " at a time are learned from";
    v1::MemberMessage ready;
    ready.mutable_ready()->set_spaces_json(DumpJson(ToJson(environment->spec())));
    ready.mutable_ready()->set_environments(environment->size());
    connection_.Send(ready);

    absl::Status status =
        evaluates ? Evaluate(welcome, config, *environment) : Act(welcome, config, *environment);
    if (!absl::IsCancelled(status)) {
      EndRun(status);
      Sleep(kSecondsForLearnerToHear, connection_.ended());
    }
    return status;
  }

 private:
  absl::Status Act(const v1::Welcome& welcome, const EnvConfig& config, Environment& environment) {
    GR_ASSIGN_OR_RETURN(const ChunkPlan plan, inbox_.AwaitPlan());
    GR_ASSIGN_OR_RETURN(const ExplorationOptions exploration,
                        ExplorationOptions::FromYaml(plan.exploration));
    ChunkSender sender(plan, shards_, connection_, counters_);
    std::unique_ptr<InferenceLink> inference;
    if (central_inference_) {
      GR_ASSIGN_OR_RETURN(inference, OpenInference(connection_, plan, environment.size()));
    }
    GR_ASSIGN_OR_RETURN(
        ChunkExtensions extensions,
        MakeExtensions(plan, config, environment.size(), welcome.seed(), connection_.ended()));
    const auto actor = MakeChunkMaker(
        {plan, exploration, welcome.seed(), UniqueId(), config.info_count(), &counters_,
         inference.get(), std::move(extensions), welcome.environments()},
        environment, inference ? static_cast<PolicySource&>(*inference) : inbox_, sender);
    stages_.SetHolding(true);
    const absl::Cleanup let_go = [&] { stages_.SetHolding(false); };
    absl::Status status;
    while (status.ok()) status = ServeGrant(*actor, environment);
    if (absl::IsCancelled(status) && stages_.begun().stop_requested()) {
      sender.Flush();
      connection_.Leave();
      Sleep(StopStages::kSecondsToSend, connection_.ended());
    }
    return status;
  }

  absl::Status ServeGrant(ChunkMaker& actor, Environment& environment) {
    if (no_more_work_.token().stop_requested()) return absl::CancelledError("stopped");
    GR_ASSIGN_OR_RETURN(const Grant grant, inbox_.AwaitGrant());
    if (!std::exchange(served_, true))
      environment.SetWrapperStatistics(statistics_, /*frozen=*/false);

    counters_.SetBusy(true);
    absl::Status status = actor.Serve(grant, connection_.ended(), stages_.hurry());
    counters_.SetBusy(false);

    if (status.ok()) Report(environment.WrapperStatistics());
    return status;
  }

  void Report(std::string statistics) {
    if (statistics == statistics_) return;
    statistics_ = std::move(statistics);
    v1::MemberMessage message;
    message.set_wrapper_statistics(statistics_);
    connection_.Send(message);
  }

  absl::Status Evaluate(const v1::Welcome& welcome, const EnvConfig& config,
                        Environment& environment) {
    while (true) {
      GR_ASSIGN_OR_RETURN(const Grant grant, inbox_.AwaitGrant());
      GR_ASSIGN_OR_RETURN(auto policy, inbox_.Newest(grant.oldest_policy));
      if (grant.settings) GR_RETURN_IF_ERROR(SetResetOptions(*grant.settings, environment));
      Evaluation evaluation = {welcome.episodes(),        DeriveSeed({welcome.seed(), grant.id}),
                               welcome.deterministic(),   config.info_count(),
                               LongestEvaluation(config), welcome.one_side()};
      if (grant.pairing.opponent != 0) {
        GR_ASSIGN_OR_RETURN(evaluation.opponent, inbox_.Opponent(grant.pairing.opponent));
      }
      Work work = {.grant = grant.id};
      GR_ASSIGN_OR_RETURN(work.episodes, greenroom::Evaluate(std::move(policy), environment,
                                                             evaluation, connection_.ended()));
      v1::MemberMessage message;
      message.mutable_receipt()->set_stored(true);
      Encode(work, *message.mutable_receipt()->mutable_work());
      connection_.Send(message);
    }
  }

  void Listen() {
    bool granted = false;
    std::optional<PolicyFetcher> fetcher;
    for (v1::LearnerMessage message; connection_.Read(message);) {
      if (message.has_relayed()) {
        if (!fetcher) {
          fetcher.emplace(shards_, std::bind_front(&Inbox::PutRelayedPolicy, &inbox_),
                          std::bind_front(&Session::ReportMiss, this));
        }
        fetcher->Want(message.relayed());
      }
      if (message.has_grant()) {
        if (!std::exchange(granted, true)) statistics_ = message.grant().wrapper_statistics();
        inbox_.Put(Decode(message.grant()));
      } else if (message.has_policy_piece()) {
        inbox_.PutPolicyPiece(message.policy_piece().data(), message.policy_piece().last());
      } else if (message.has_base_piece()) {
        inbox_.PutBasePiece(message.base_piece().data());
      } else if (message.has_opponent_piece()) {
        inbox_.PutOpponentPiece(message.opponent_piece().data());
      } else if (message.has_chunk_plan()) {
        inbox_.Put(Decode(message.chunk_plan()));
      } else if (message.has_shards()) {
        shards_.Set(Decode(message.shards()));
      }
    }
    shards_.Close();
  }

  void ReportMiss(const v1::RelayedPolicy& wanted) {
    v1::MemberMessage message;
    *message.mutable_missed() = wanted;
    connection_.Send(message);
  }

  void EndRun(const absl::Status& cause) {
    v1::MemberMessage message;
    message.set_failure(cause.message());
    connection_.Send(message);
  }

  Connection& connection_;
  ActorCounters& counters_;
  StopStages& stages_;
  const EitherStop no_more_work_;
  Inbox inbox_;
  ShardDirectory shards_;
  bool central_inference_ = false;
  bool served_ = false;
  // The wrappers', as the learner last knew them. The listener's until it puts the first grant.
  std::string statistics_;
  std::jthread listener_;
};

}  // namespace

absl::Status RunActor(const MemberFlags& member, const ListenFlags& listen, const ActorFlags& flags,
                      const std::stop_token& stop) {
  ActorCounters counters;
  GR_ASSIGN_OR_RETURN(const auto server,
                      RoleServer::Start(flags.evaluates ? "evaluator" : "actor", listen, nullptr,
                                        [&](MetricSink& sink) { counters.Collect(sink); }));
  return WorkAsActor(member, server->process(), flags, counters, stop);
}

absl::Status WorkAsActor(const MemberFlags& member, const v1::ProcessInfo& process,
                         const ActorFlags& flags, ActorCounters& counters,
                         const std::stop_token& stop) {
  kernels::FlushDenormals();
  StopStages stages(stop);
  const auto work = [&](Connection& connection, const v1::Welcome& welcome) {
    ++counters.joins;
    counters.sent_steps = counters.steps.load();
    return Session(connection, member.credentials, counters, stages).Run(welcome, flags);
  };
  return RunMember(member, process, stages.overdue(), work,
                   [&](v1::Vitals& vitals) { counters.Probe(vitals); });
}

}  // namespace greenroom
