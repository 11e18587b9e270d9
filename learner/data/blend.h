#pragma once

#include <span>
#include <vector>

#include "learner/data/demonstrations.h"

namespace greenroom {

// Spreads demonstrations evenly through each draw from replay, so that every minibatch, and every
// learner's part of one, has its share (Ball et al., 2023).
class DemonstrationBlend {
 public:
  // A whole batch has `items`. `config` must outlive it.
  DemonstrationBlend(const Config& config, Demonstrations data, int64_t items, int64_t first_batch);

  // How many of a batch's items are left to replay. It is at least 1.
  int64_t from_replay() const { return std::ranges::count(sources_, kReplay); }
  int64_t from_data() const { return std::ssize(sources_) - from_replay(); }

  // `drawn` has kWeight. Demonstrations get the mean of those, and so weigh their share of the
  // loss.
  absl::StatusOr<Columns> Fill(Columns drawn);

  // Of a whole batch's priorities, those of replay's items.
  std::vector<float> OfReplay(std::span<const float> priorities) const;

 private:
  static constexpr uint32_t kReplay = 0;
  static constexpr uint32_t kData = 1;

  const Config& config_;
  const Demonstrations data_;
  std::vector<uint32_t> sources_;  // Of each place in a batch.
  int64_t batch_;
};

}  // namespace greenroom
