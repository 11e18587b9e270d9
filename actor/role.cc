#include "actor/role.h"

#include <atomic>
#include <thread>

#include "actor/actor.h"
#include "actor/evaluate.h"
#include "actor/inbox.h"
#include "common/core/clock.h"
#include "common/core/kernels.h"
#include "common/rpc/codec.h"
#include "envs/env_config.h"
#include "replay/client.h"

namespace greenroom {
namespace {

constexpr double kSecondsForLearnerToHear = 2;

struct Counters {
  void Collect(MetricSink& sink) const {
    sink.Counter("actor_steps_total", "Steps that this actor has taken.", steps, {});
    sink.Counter("actor_chunks_total", "Chunks that it has stored in replay.", stored, {});
    sink.Counter("actor_dropped_chunks_total", "Chunks whose shard left.", dropped, {});
    sink.Counter("actor_joins_total", "Times that it has joined a learner.", joins, {});
  }

  std::atomic<int64_t> steps = 0;
  std::atomic<int64_t> stored = 0;
  std::atomic<int64_t> dropped = 0;
  std::atomic<int64_t> joins = 0;
};

// An actor's work for one learner. Nothing of it carries over to the next.
class Tenure {
 public:
  Tenure(Connection& connection, Counters& counters)
      : connection_(connection),
        counters_(counters),
        inbox_(connection.ended()),
        listener_([this] { Listen(); }) {}
  Tenure(const Tenure&) = delete;
  Tenure& operator=(const Tenure&) = delete;
  ~Tenure() { connection_.End(); }

  absl::Status Run(const v1::Welcome& welcome, const std::string& python, bool evaluates) {
    GR_ASSIGN_OR_RETURN(EnvConfig config, EnvConfig::FromYaml(welcome.environment_yaml()));
    if (!python.empty()) config.python = python;
    // A host that cannot make the environment fails alone. The run goes on without it.
    GR_ASSIGN_OR_RETURN(const auto environment,
                        MakeEnvironment(config, welcome.environments(), connection_.ended()));
    v1::MemberMessage ready;
    ready.mutable_ready()->set_spaces_json(DumpJson(ToJson(environment->spec())));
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
    RemoteWriter writer(plan.table, shards_,
                        [this](const Work& work, const absl::Status& fate) { Report(work, fate); });
    Actor actor({plan, exploration, welcome.seed(), UniqueId(), std::ssize(config.log_info)},
                environment, inbox_, writer);
    while (true) {
      GR_ASSIGN_OR_RETURN(const Grant grant, inbox_.AwaitGrant());
      GR_RETURN_IF_ERROR(actor.Serve(grant, connection_.ended()));
    }
  }

  absl::Status Evaluate(const v1::Welcome& welcome, const EnvConfig& config,
                        Environment& environment) {
    while (true) {
      GR_ASSIGN_OR_RETURN(const Grant grant, inbox_.AwaitGrant());
      GR_ASSIGN_OR_RETURN(auto policy, inbox_.Newest(grant.oldest_policy));
      const Evaluation evaluation = {welcome.episodes(), DeriveSeed({welcome.seed(), grant.id}),
                                     welcome.deterministic(), std::ssize(config.log_info)};
      Work work = {.grant = grant.id};
      GR_ASSIGN_OR_RETURN(work.episodes, greenroom::Evaluate(std::move(policy), environment,
                                                             evaluation, connection_.ended()));
      SendReceipt(work, true);
    }
  }

  void Listen() {
    for (v1::LearnerMessage message; connection_.Read(message);) {
      if (message.has_grant()) {
        inbox_.Put(Decode(message.grant()));
      } else if (message.has_policy_piece()) {
        inbox_.PutPolicyPiece(message.policy_piece().data(), message.policy_piece().last());
      } else if (message.has_chunk_plan()) {
        inbox_.Put(Decode(message.chunk_plan()));
      } else if (message.has_shards()) {
        shards_.Set(Decode(message.shards()));
      }
    }
    shards_.Close();
  }

  void Report(const Work& work, const absl::Status& fate) {
    if (absl::IsInvalidArgument(fate)) return EndRun(Within("replay refused a chunk", fate));
    counters_.steps += work.steps;
    ++(fate.ok() ? counters_.stored : counters_.dropped);
    SendReceipt(work, fate.ok());
  }

  void SendReceipt(const Work& work, bool stored) {
    v1::MemberMessage message;
    message.mutable_receipt()->set_stored(stored);
    Encode(work, *message.mutable_receipt()->mutable_work());
    connection_.Send(message);
  }

  void EndRun(const absl::Status& cause) {
    v1::MemberMessage message;
    message.set_failure(cause.message());
    connection_.Send(message);
  }

  Connection& connection_;
  Counters& counters_;
  Inbox inbox_;
  ShardDirectory shards_;
  std::jthread listener_;
};

}  // namespace

absl::Status RunActor(const MemberFlags& member, const ListenFlags& listen, const ActorFlags& flags,
                      const std::stop_token& stop) {
  kernels::FlushDenormals();
  Counters counters;
  GR_ASSIGN_OR_RETURN(const auto server,
                      RoleServer::Start(flags.evaluates ? "evaluator" : "actor", listen, nullptr,
                                        [&](MetricSink& sink) { counters.Collect(sink); }));
  return RunMember(
      member, server->process(), stop, [&](Connection& connection, const v1::Welcome& welcome) {
        ++counters.joins;
        return Tenure(connection, counters).Run(welcome, flags.python, flags.evaluates);
      });
}

}  // namespace greenroom
