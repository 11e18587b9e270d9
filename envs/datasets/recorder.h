// Writes an environment's episodes to a Minari dataset.
// python/greenroom/worker/datasets/writing.py is its other half.
#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "envs/env_config.h"
#include "envs/python/interpreter.h"
#include "envs/wrapper.h"

namespace greenroom {

// It holds each environment's present episode. Without Finish, it leaves no dataset.
class EpisodeRecorder final : public EnvironmentWrapper {
 public:
  static absl::StatusOr<std::unique_ptr<EpisodeRecorder>> Start(std::unique_ptr<Environment> inner,
                                                                const EnvConfig& config,
                                                                const std::string& dataset,
                                                                std::stop_token stop);

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override;

  // Writes the episode that an environment is in. One that has not ended counts as truncated.
  absl::Status Keep(int64_t index);

  // Returns the dataset's folder.
  absl::StatusOr<std::string> Finish();

 private:
  using Bytes = std::map<std::string, std::string>;  // By column.

  EpisodeRecorder(std::unique_ptr<Environment> inner, std::stop_token stop)
      : EnvironmentWrapper(std::move(inner)), stop_(std::move(stop)), episodes_(size()) {}

  absl::StatusOr<Interpreter::Parts> Ask(const Interpreter::Parts& parts);

  const std::stop_token stop_;
  std::unique_ptr<Interpreter> interpreter_;
  std::vector<Bytes> episodes_;
};

}  // namespace greenroom
