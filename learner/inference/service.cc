#include "learner/inference/service.h"

#include "common/rpc/codec.h"
#include "common/rpc/wire.h"
#include "policy/file/description.h"

namespace greenroom {
namespace {

v1::InferResponse OutlineOf(const PolicyDescription& description) {
  Json json = Json::object();
  WriteDescription(description, json);
  v1::InferResponse response;
  response.mutable_outline()->set_policy_json(DumpJson(json));
  response.mutable_outline()->set_spaces_json(DumpJson(ToJson(description.spec)));
  return response;
}

// Requests come as bytes, to be counted before they are parsed.
class InferStream final : public Answerer {
 public:
  explicit InferStream(Batcher* batcher) {
    if (batcher == nullptr) {
      Fail(absl::FailedPreconditionError("this learner runs no policy for actors"));
      return;
    }
    slot_ = std::make_unique<Batcher::Slot>(*batcher);
    Reply({Serialize(OutlineOf(batcher->description()))});
  }

 private:
  void OnRequest(grpc::ByteBuffer& bytes) override {
    if (const absl::Status status = Serve(bytes); !status.ok()) Fail(status);
  }

  absl::Status Serve(grpc::ByteBuffer& bytes) {
    v1::InferRequest request;
    GR_RETURN_IF_ERROR(ParseWithinLimits(bytes, request));
    if (request.has_rest()) {
      slot_->Rest();
      Reply();
      return absl::OkStatus();
    }
    v1::Question& question = *request.mutable_question();
    GR_ASSIGN_OR_RETURN(const Columns observations,
                        Decode(std::move(*question.mutable_observations())));
    const Column starts = Column::OfText(question.episode_starts());
    slot_->Ask(question.peek() ? Question::kPeek : Question::kStep, observations,
               starts.As<uint8_t>(), std::bind_front(&InferStream::OnAnswer, this));
    return absl::OkStatus();
  }

  void OnAnswer(absl::StatusOr<Answer> answer) {
    if (!answer.ok()) {
      Fail(answer.status());
      return;
    }
    v1::InferResponse response;
    Encode(std::move(answer->values), *response.mutable_answer()->mutable_values());
    Encode(answer->version, *response.mutable_answer()->mutable_policy());
    Reply({Serialize(response)});
  }

  std::unique_ptr<Batcher::Slot> slot_;
};

}  // namespace

absl::Status InferenceService::Start(const Config& config, const Plan& plan,
                                     const EngineFactory& make_engine, const std::string& device) {
  GR_ASSIGN_OR_RETURN(const Schema outputs, ServedValues(plan.policy, plan.chunk));
  GR_ASSIGN_OR_RETURN(auto engine, make_engine(plan.policy, outputs, device));
  const BatchRules rules = {config.envs_per_actor, config.learner.inference_batch,
                            config.learner.inference_wait_seconds};
  const MutexLock lock(mutex_);
  CHECK(batcher_ == nullptr);
  batcher_ = std::make_unique<Batcher>(plan.policy, rules, std::move(engine));
  return absl::OkStatus();
}

TrainerFactory InferenceService::StartingWith(TrainerFactory make_trainer,
                                              EngineFactory make_engine) {
  return [this, make_trainer = std::move(make_trainer), make_engine = std::move(make_engine)](
             const Config& config, const Plan& plan) -> absl::StatusOr<std::unique_ptr<Trainer>> {
    GR_ASSIGN_OR_RETURN(auto trainer, make_trainer(config, plan));
    GR_RETURN_IF_ERROR(Start(config, plan, make_engine, trainer->device()));
    return trainer;
  };
}

void InferenceService::Publish(std::shared_ptr<const PolicyFile> policy) {
  if (Batcher* started = batcher()) started->Publish(std::move(policy));
}

void InferenceService::Collect(MetricSink& sink) const {
  const Batcher* started = batcher();
  if (started == nullptr) return;
  const BatchStats stats = started->stats();
  sink.Gauge("inference_slots", "Actors whose policy the learner runs.",
             static_cast<double>(stats.slots), {});
  sink.Gauge("inference_waiting_observations", "Observations that are in no batch yet.",
             static_cast<double>(stats.waiting), {});
  sink.Counter("inference_observations_total", "Observations that have left in a batch.",
               stats.observations, {});
  for (const auto& [reason, count] :
       {std::pair("full", stats.full), std::pair("complete", stats.complete),
        std::pair("overdue", stats.overdue)}) {
    sink.Counter("inference_batches_total", "Batches, by why they left.", count,
                 {{"reason", reason}});
  }
  sink.TimeCounter("inference_busy_seconds_total", "Time spent on batches and on taking weights.",
                   stats.busy_seconds, {});
  sink.TimeCounter("inference_wait_seconds_total",
                   "Time before a batch left, summed over its observations.", stats.wait_seconds,
                   {});
}

ByteReactor* InferenceService::Infer(grpc::CallbackServerContext* /*context*/) {
  return new InferStream(batcher());
}

Batcher* InferenceService::batcher() const {
  const MutexLock lock(mutex_);
  return batcher_.get();
}

}  // namespace greenroom
