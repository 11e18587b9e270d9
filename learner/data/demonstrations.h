// A run's recorded episodes. They live in the learner, which reads them whenever it starts, so no
// fault of replay's can reach them.
#pragma once

#include <deque>
#include <stop_token>
#include <string>
#include <vector>

#include "common/core/random.h"
#include "learner/config.h"
#include "replay/table/stored_chunk.h"

namespace greenroom {

// Items, as a table would cut and keep them, to be drawn evenly.
class ItemStore {
 public:
  // Takes a chunk's columns. Returns the bytes that they come to.
  absl::StatusOr<int64_t> Add(Columns chunk, const TableOptions& options, bool keeps);

  bool empty() const { return items_.empty(); }
  Columns Draw(int64_t count, const TableOptions& options, Random& random) const;

 private:
  struct Item {
    uint32_t chunk;
    uint32_t position;
  };

  StoredChunks chunks_;
  std::deque<Item> items_;
  Schema row_schema_;
};

struct Demonstrations {
  // Fails with kInvalidArgument if the data is at fault, or cannot fit.
  static absl::StatusOr<Demonstrations> Load(const Config& config, const Plan& plan,
                                             const std::stop_token& stop);
  // The same, but it keeps only the counts.
  static absl::StatusOr<Demonstrations> Check(const Config& config, const Plan& plan,
                                              const std::stop_token& stop);

  // Those that the data states, as the run's options change them.
  static absl::StatusOr<EnvSpec> Spaces(const Config& config, const std::stop_token& stop);

  std::string ToString() const;

  ItemStore learned;
  ItemStore held_out;  // The plan's share of the episodes.
  int64_t episodes = 0;
  int64_t steps = 0;
  double total_reward = 0;
  int64_t bytes = 0;
};

}  // namespace greenroom
