// Replay as the actor's and learner's loops see it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/data/chunk.h"

namespace greenroom {

struct TableStats {
  int64_t items = 0;
  int64_t bytes = 0;
  int64_t inserted = 0;
  int64_t sampled = 0;
  int64_t discarded = 0;
  int64_t ignored_updates = 0;
};

// Items from one table.
struct Samples {
  Columns columns;  // [row, item, ...]
  std::vector<uint64_t> keys;
  std::vector<double> probabilities;
  uint64_t boot = 0;  // Names the table. Keys mean nothing to any other.
  // The table, after the draw:
  int64_t size = 0;
  double mass = 0;
};

// Items from all of a table's shards.
struct Draw {
  Columns columns;  // [row, item, ...]
  std::vector<uint64_t> boots;
  std::vector<uint64_t> keys;
  std::vector<double> probabilities;  // With which each was really drawn.
};

// Refuses a NaN, an infinity or a negative number.
absl::Status CheckPriorities(std::span<const float> priorities);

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

class ReplaySampler {
 public:
  virtual ~ReplaySampler() = default;

  // The next batch, waiting up to `seconds` for it. Nothing is drawn before the first call.
  virtual absl::StatusOr<std::optional<Draw>> Sample(double seconds) = 0;

  // Whether every shard has lately said that it holds nothing.
  virtual bool IsEmpty() const = 0;

  // Sends each priority to the shard that owns its item. It needs no columns of `draw`.
  virtual absl::Status UpdatePriorities(const Draw& draw, std::span<const float> priorities) = 0;
};

}  // namespace greenroom
