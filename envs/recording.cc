#include "envs/recording.h"

#include "envs/wrapper.h"

namespace greenroom {
namespace {

class Recording final : public EnvironmentWrapper {
 public:
  Recording(std::unique_ptr<Environment> inner, VideoFile video)
      : EnvironmentWrapper(std::move(inner)), video_(std::move(video)) {}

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

  VideoFile video_;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Environment> WithRecording(std::unique_ptr<Environment> inner, VideoFile video) {
  return std::make_unique<Recording>(std::move(inner), std::move(video));
}

}  // namespace greenroom
