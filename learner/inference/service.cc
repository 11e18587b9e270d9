#include "learner/inference/service.h"

#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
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

absl::StatusOr<v1::InferResponse> Ask(Batcher::Slot& slot, v1::Question& question) {
  GR_ASSIGN_OR_RETURN(const Columns observations,
                      Decode(std::move(*question.mutable_observations())));
  const Column starts = Column::OfText(question.episode_starts());
  GR_ASSIGN_OR_RETURN(Answer answer, slot.Ask(question.peek() ? Question::kPeek : Question::kStep,
                                              observations, starts.As<uint8_t>()));
  v1::InferResponse response;
  Encode(std::move(answer.values), *response.mutable_answer()->mutable_values());
  Encode(answer.version, *response.mutable_answer()->mutable_policy());
  return response;
}

}  // namespace

InferenceService::InferenceService() {
  constexpr int kInfer = 0;  // The service's one method.
  MarkMethodStreamed(
      kInfer,
      new grpc::internal::BidiStreamingHandler<InferenceService, grpc::ByteBuffer,
                                               v1::InferResponse>(&InferenceService::Serve, this));
}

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

grpc::Status InferenceService::Serve(grpc::ServerContext* /*context*/, Stream* stream) {
  Batcher* started = batcher();
  if (started == nullptr) {
    return {grpc::StatusCode::FAILED_PRECONDITION, "this learner runs no policy for actors"};
  }
  Batcher::Slot slot(*started);
  stream->Write(OutlineOf(started->description()));  // Read sees any failure.
  for (grpc::ByteBuffer bytes; stream->Read(&bytes);) {
    v1::InferRequest request;
    const absl::Status parsed = ParseWithinLimits(bytes, request);
    if (!parsed.ok()) return ToGrpc(parsed);
    if (request.has_rest()) {
      slot.Rest();
      continue;
    }
    const absl::StatusOr<v1::InferResponse> response = Ask(slot, *request.mutable_question());
    if (!response.ok()) return ToGrpc(response.status());
    stream->Write(*response);
  }
  return grpc::Status::OK;
}

Batcher* InferenceService::batcher() const {
  const MutexLock lock(mutex_);
  return batcher_.get();
}

}  // namespace greenroom
