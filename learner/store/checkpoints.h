// The checkpoints and policies in a run folder. docs/formats.md describes their bytes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "common/os/run_folder.h"
#include "learner/loop/progress.h"
#include "policy/file/policy_file.h"

namespace greenroom {

struct Checkpoint {
  Progress progress;
  PolicyFile policy;
  Columns trainer;
  Columns cluster;  // An inline run's actors and replay. Otherwise empty.
  Columns pool;
};

// A checkpoint is named by its count of updates.
class CheckpointStore {
 public:
  explicit CheckpointStore(RunFolder folder) : folder_(std::move(folder)) {}

  // Writes the checkpoint and the latest policy, and then removes all but the `keep` newest.
  absl::Status Save(Checkpoint checkpoint, int64_t keep) const;
  // The file keeps its `score`, since it may outlive the checkpoints that know of it.
  absl::Status SaveBest(const PolicyFile& policy, std::optional<double> score = std::nullopt) const;

  // Refuses a run that has trained and has lost its checkpoints. It would start again from nothing,
  // and overwrite its policy.
  absl::Status CheckNotLost() const;

  // Keeps the best policy as best-until-`updates`, and leaves none.
  absl::Status RetireBest(int64_t updates) const;

  // The newest whole checkpoint, or nothing if there is none yet. A damaged one is set aside with a
  // warning, unless all are damaged, which is an error. Only the folder's learner may call it.
  absl::StatusOr<std::optional<Checkpoint>> Recover() const;

  // The newest whole checkpoint. It changes nothing, so anyone may call it.
  absl::StatusOr<Checkpoint> Newest() const;

  std::optional<double> BestScore() const;

  // `which` is "latest", "best" or a checkpoint's number.
  absl::StatusOr<PolicyFile> LoadPolicy(std::string_view which) const;

 private:
  Path FileOf(int64_t number) const;
  Path best() const { return folder_.checkpoints() / "best.safetensors"; }
  absl::StatusOr<std::vector<int64_t>> Numbers() const;  // Rising.
  absl::StatusOr<Checkpoint> Load(int64_t number) const;
  absl::Status RemoveUnfinished() const;

  RunFolder folder_;
};

absl::StatusOr<PolicyFile> ReadPolicyFile(const Path& file, FileSystem& files = Disk());

// The policy file at `path`, or the latest of the run there. Null if `path` is empty.
absl::StatusOr<std::shared_ptr<const PolicyFile>> LoadOpponent(const Path& path,
                                                               FileSystem& files = Disk());

}  // namespace greenroom
