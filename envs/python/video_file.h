#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "envs/environment.h"
#include "envs/python/interpreter.h"

namespace greenroom {

// A .gif or an .mp4, which a Python process writes as its frames come.
class VideoFile {
 public:
  // Fails if no interpreter has what that kind of file needs.
  static absl::StatusOr<VideoFile> Create(const std::string& path, const std::string& python,
                                          std::stop_token stop);

  absl::Status Add(const Frame& frame);
  absl::Status Finish() { return Ask({}); }

 private:
  absl::Status Ask(const Interpreter::Parts& parts);

  std::unique_ptr<Interpreter> interpreter_;
  std::stop_token stop_;
};

}  // namespace greenroom
