// Drawing one batch from several shards.
#pragma once

#include <span>
#include <vector>

#include "common/core/random.h"
#include "replay/replay.h"

namespace greenroom {

class Mix {
 public:
  // Gives each of `count` places to a shard, in proportion to `masses`, some of which is above 0.
  // They may be out of date: probabilities come from the shares that were really used.
  Mix(std::span<const double> masses, int64_t count, Random& random);

  int64_t CountFrom(size_t shard) const { return counts_[shard]; }

  // `parts` has CountFrom(shard) items from each shard. Fails if they differ in their columns.
  absl::StatusOr<Draw> Merge(std::vector<Samples> parts) const;

 private:
  std::vector<double> shares_;
  std::vector<int64_t> counts_;
  std::vector<uint32_t> shard_of_place_;
};

// Joins `parts`, each [row, item, ...], taking each place's item from the part that `sources`
// names. Each part has as many items as it has places. Fails if they differ in their columns.
absl::StatusOr<Columns> Interleave(std::vector<Columns> parts, std::span<const uint32_t> sources);

// (probability / the batch's least)^-beta, which is at most 1.
std::vector<float> ImportanceWeights(std::span<const double> probabilities, double beta);

}  // namespace greenroom
