// The past policies that self-play keeps as opponents, and how each fared against those before it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "common/os/run_folder.h"
#include "learner/config.h"
#include "learner/games/opponents.h"

namespace greenroom {

// No games are played for its sake. A member's record is that of the training games which led up to
// it, and its Elo rating is fitted to those. The first member is rated 0.
class Pool {
 public:
  using Record = std::map<int64_t, Outcomes>;  // By the opponent's number.

  // `config` must outlive it.
  Pool(const Config& config, RunFolder folder) : config_(config), folder_(std::move(folder)) {}

  // Counts `games` to the latest policy, which is now `latest`. That joins the pool if it is time,
  // and the oldest member may leave.
  void Follow(const Record& games, const std::shared_ptr<const PolicyFile>& latest,
              int64_t env_steps);

  void AddTo(Opponents& opponents) const;
  std::optional<double> Rating() const;  // The latest policy's, if there is a pool.

  // Writes the members that have no file yet, and returns the rest, for a checkpoint.
  absl::StatusOr<Columns> Save();
  // Once that checkpoint is safe, removes the files of members that have left.
  absl::Status RemoveDeparted() const;
  // A member whose file cannot be read is left out, with a warning.
  absl::Status Restore(const Columns& state);

  // For the dashboard.
  absl::Status WriteTable() const;

 private:
  struct Member {
    int64_t number = 0;
    int64_t env_steps = 0;
    double rating = 0;
    Record record;
    std::shared_ptr<const PolicyFile> policy;
    bool saved = false;
  };

  int64_t Period() const;
  Outcomes LatelyAgainst(const Member& member) const;
  Json ToJson() const;
  Path FileOf(int64_t number) const;

  const Config& config_;
  const RunFolder folder_;
  std::deque<Member> members_;  // Oldest first.
  Record record_;               // Of the latest policy, since the last addition.
  int64_t added_ = 0;
};

}  // namespace greenroom
