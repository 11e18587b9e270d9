#pragma once

#include <span>
#include <utility>
#include <vector>

#include "common/data/chunk.h"

namespace greenroom {

// Fills the rows of a chunk. It finds each column once, since with few environments a search by
// name at every step would cost as much as the policy does.
class RowWriter {
 public:
  // One row of each, with an entry for each environment.
  struct Outcomes {
    std::span<float> rewards;
    std::span<uint8_t> terminated;
    std::span<uint8_t> truncated;
    std::span<uint8_t> valid;
  };

  // The columns of `chunk`, and those that it is told to follow, must stay where they are.
  explicit RowWriter(Columns& chunk)
      : chunk_(chunk),
        environments_(chunk.at(kValid).shape()[1]),
        all_{chunk.at(kReward).As<float>(), chunk.at(kTerminated).As<uint8_t>(),
             chunk.at(kTruncated).As<uint8_t>(), chunk.at(kValid).As<uint8_t>()} {}

  void FollowObservation(const std::string& name, const Columns& observations) {
    observations_.emplace_back(&observations.at(name), &chunk_.at(name));
  }
  void FollowOutput(const std::string& name, const Columns& outputs) {
    outputs_.emplace_back(&outputs.at(name), &chunk_.at(name));
  }
  bool follows_outputs() const { return !outputs_.empty(); }

  void CopyObservations(int64_t row) const { Copy(observations_, row); }
  void CopyOutputs(int64_t row) const { Copy(outputs_, row); }

  Outcomes OutcomesOf(int64_t row) const {
    const auto own = [&](auto column) {
      return column.subspan(row * environments_, environments_);
    };
    return {own(all_.rewards), own(all_.terminated), own(all_.truncated), own(all_.valid)};
  }

 private:
  using Routes = std::vector<std::pair<const Column*, Column*>>;

  static void Copy(const Routes& routes, int64_t row) {
    for (const auto& [from, to] : routes) to->SetRow(row, from->bytes());
  }

  Columns& chunk_;
  const int64_t environments_;
  const Outcomes all_;
  Routes observations_;
  Routes outputs_;
};

}  // namespace greenroom
