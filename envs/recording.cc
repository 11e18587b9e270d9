#include "envs/recording.h"

namespace greenroom {
namespace {

class Recording final : public Environment {
 public:
  Recording(std::unique_ptr<Environment> inner, VideoFile video)
      : inner_(std::move(inner)), video_(std::move(video)) {}

  const EnvSpec& spec() const override { return inner_->spec(); }
  int64_t size() const override { return inner_->size(); }
  void Seed(int64_t index, uint64_t seed) override { inner_->Seed(index, seed); }
  Coupling coupling() const override { return inner_->coupling(); }
  std::string WrapperStatistics() override { return inner_->WrapperStatistics(); }
  void SetWrapperStatistics(const std::string& statistics, bool frozen) override {
    inner_->SetWrapperStatistics(statistics, frozen);
  }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    GR_RETURN_IF_ERROR(inner_->Step(moves, actions, result));
    if (finished_ || moves[0] == Move::kIdle) return absl::OkStatus();
    finished_ = result.terminated[0] != 0 || result.truncated[0] != 0;
    const absl::Status status = Record();
    return Within("--video", absl::IsUnimplemented(status) ? Invalid(status.message()) : status);
  }

 private:
  absl::Status Record() {
    GR_ASSIGN_OR_RETURN(const Frame frame, inner_->Render(0));
    GR_RETURN_IF_ERROR(video_.Add(frame));
    return finished_ ? video_.Finish() : absl::OkStatus();
  }

  const std::unique_ptr<Environment> inner_;
  VideoFile video_;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Environment> WithRecording(std::unique_ptr<Environment> inner, VideoFile video) {
  return std::make_unique<Recording>(std::move(inner), std::move(video));
}

}  // namespace greenroom
