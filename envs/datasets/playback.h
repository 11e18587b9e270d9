// Recorded episodes, played back as one environment, so that they pass through the wrappers that a
// live one has. python/greenroom/worker/datasets/reading.py is its other half.
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "envs/env_config.h"

namespace greenroom {

struct PlaybackRequest {
  std::string name;  // As `demonstrations` has it.
  const EnvConfig& env;
  // The spaces that the data must have, once it is wrapped. Unless they are set, it must state its
  // own.
  const EnvSpec* expected = nullptr;
  bool clones = false;  // Only observations and actions matter, so the rest may be absent.
};

// Whatever it is told to do, it shows what came next. A reset is due after each episode's end.
struct Playback {
  // Any fault of the data is a kInvalidArgument, here or in a Step.
  static absl::StatusOr<Playback> Open(const PlaybackRequest& request, const std::stop_token& stop);

  std::unique_ptr<Environment> environment;
  const Columns* actions = nullptr;  // Those that were taken on the observation that it shows.
  int64_t episodes = 0;
};

}  // namespace greenroom
