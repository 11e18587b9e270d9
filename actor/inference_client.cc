#include "actor/inference_client.h"

#include "common/os/clock.h"
#include "common/rpc/codec.h"
#include "greenroom/v1/inference.grpc.pb.h"
#include "policy/file/description.h"

namespace greenroom {
namespace {

constexpr double kSecondsToHearWhy = 2;

class InferenceClient final : public InferenceLink {
 public:
  explicit InferenceClient(Connection& learner)
      : ended_(learner.ended()),
        context_(ended_),
        stub_(v1::Inference::NewStub(learner.channel())),
        stream_(stub_->Infer(context_.get())) {}
  InferenceClient(const InferenceClient&) = delete;
  InferenceClient& operator=(const InferenceClient&) = delete;
  ~InferenceClient() override {
    if (stream_ == nullptr) return;
    context_.get()->TryCancel();
    stream_->Finish();
  }

  absl::Status ReadOutline(const ChunkPlan& plan, int64_t batch) {
    GR_ASSIGN_OR_RETURN(const v1::InferResponse response, Read());
    PolicyDescription description;
    GR_ASSIGN_OR_RETURN(description.spec, ParseEnvSpec(response.outline().spaces_json()));
    GR_RETURN_IF_ERROR(ReadJson(response.outline().policy_json(), [&](const Json& json) {
      return ReadDescription(json, description);
    }));
    GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(description));
    GR_RETURN_IF_ERROR(CheckMemory(types));
    GR_ASSIGN_OR_RETURN(Schema served, ServedValues(description, plan));
    served_ = Batched(std::move(served), {batch});
    outline_ =
        std::make_shared<const PolicyFile>(PolicyFile{.description = std::move(description)});
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion /*oldest*/) override {
    return outline_;  // The learner's weights are never older than a grant that it gave.
  }

  absl::StatusOr<Answer> Ask(Question question, const Columns& observations,
                             std::span<const uint8_t> episode_starts) override {
    if (stream_ == nullptr) return absl::CancelledError("stopped");
    v1::InferRequest request;
    v1::Question& asked = *request.mutable_question();
    Encode(observations, *asked.mutable_observations());
    asked.mutable_episode_starts()->assign(episode_starts.begin(), episode_starts.end());
    asked.set_peek(question == Question::kPeek);
    stream_->Write(request);  // Read sees any failure.

    GR_ASSIGN_OR_RETURN(v1::InferResponse response, Read());
    v1::Answer& answer = *response.mutable_answer();
    GR_ASSIGN_OR_RETURN(Columns values, Decode(std::move(*answer.mutable_values())));
    GR_RETURN_IF_ERROR(Within("the learner's answer", CheckColumns(values, served_)));
    if (values.size() != served_.size())
      return Damaged("the learner's answer has other values too");
    version_ = Decode(answer.policy());
    return Answer{std::move(values), version_};
  }

  void Rest() override {
    v1::InferRequest request;
    request.mutable_rest();
    if (stream_ != nullptr) stream_->Write(request);
  }

  PolicyVersion version() const override { return version_; }

 private:
  absl::StatusOr<v1::InferResponse> Read() {
    if (v1::InferResponse response; stream_->Read(&response)) return response;
    const absl::Status end = FromGrpc(std::exchange(stream_, nullptr)->Finish());
    if (absl::IsInvalidArgument(end) || absl::IsAborted(end)) {
      return Within("central inference", end);
    }
    // The learner is going, and may yet say that the run has finished. If not, we join again.
    Sleep(kSecondsToHearWhy, ended_);
    return absl::CancelledError("stopped");
  }

  const std::stop_token ended_;
  CancellableContext context_;
  std::unique_ptr<v1::Inference::Stub> stub_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::InferRequest, v1::InferResponse>> stream_;
  std::shared_ptr<const PolicyFile> outline_;
  Schema served_;
  PolicyVersion version_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<InferenceLink>> OpenInference(Connection& learner,
                                                             const ChunkPlan& plan, int64_t batch) {
  auto client = std::make_unique<InferenceClient>(learner);
  GR_RETURN_IF_ERROR(client->ReadOutline(plan, batch));
  return client;
}

}  // namespace greenroom
