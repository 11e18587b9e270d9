#include "envs/python/video_file.h"

#include <cmath>

#include "absl/strings/match.h"

namespace greenroom {

absl::StatusOr<VideoFile> VideoFile::Create(const std::string& path, const std::string& python,
                                            std::stop_token stop) {
  if (!absl::EndsWithIgnoreCase(path, ".gif") && !absl::EndsWithIgnoreCase(path, ".mp4")) {
    return Invalid("its name must end in .gif or .mp4");
  }
  VideoFile file;
  file.stop_ = std::move(stop);
  GR_ASSIGN_OR_RETURN(file.interpreter_, Interpreter::Start(python, "video"));
  const absl::Status status = file.Ask({DumpJson({{"path", path}})});
  if (absl::IsFailedPrecondition(status)) return Invalid(status.message());
  GR_RETURN_IF_ERROR(status);
  return file;
}

absl::Status VideoFile::Add(const Frame& frame) {
  if (!std::isfinite(frame.per_second) || frame.per_second <= 0) {
    return Invalid("the environment has ", frame.per_second, " frames in a second");
  }
  return Ask({DumpJson({{"shape", frame.pixels.shape()}, {"per_second", frame.per_second}}),
              frame.pixels.bytes()});
}

absl::Status VideoFile::Ask(const Interpreter::Parts& parts) {
  interpreter_->Send(parts);
  return interpreter_->Receive(stop_).status();
}

}  // namespace greenroom
