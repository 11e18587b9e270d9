// Replay as the actor's and learner's loops see it.
#pragma once

#include <optional>

#include "common/core/chunk.h"

namespace greenroom {

class ReplayWriter {
 public:
  virtual ~ReplayWriter() = default;

  // Hands a chunk over, and blocks while there is no room for it.
  virtual absl::Status Write(Chunk chunk) = 0;
};

class ReplayReader {
 public:
  virtual ~ReplayReader() = default;

  // Takes the oldest chunk of a used-once queue, waiting up to `seconds` for one.
  virtual std::optional<Chunk> Read(double seconds) = 0;
};

}  // namespace greenroom
