// The files of a run. docs/formats.md describes each.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/os/file_system.h"

namespace greenroom {

class RunFolder {
 public:
  // One learner's tenure. No other learner can start while it lives.
  struct Claim {
    std::unique_ptr<FileSystem::Lock> lock;
    std::string run_id;
    int64_t incarnation = 0;
  };

  explicit RunFolder(Path path, FileSystem& files = Disk())
      : path_(std::move(path)), files_(&files) {}

  FileSystem& files() const { return *files_; }
  const Path& path() const { return path_; }
  std::string Name() const;  // The last part of its path.
  Path config() const { return path_ / "config.yaml"; }
  Path metrics() const { return path_ / "metrics.jsonl"; }
  Path summary() const { return path_ / "summary.json"; }
  Path policy() const { return path_ / "policy.safetensors"; }
  Path encoder() const { return path_ / "encoder.safetensors"; }  // Until the first checkpoint.
  Path checkpoints() const { return path_ / "checkpoints"; }
  Path pool() const { return checkpoints() / "pool"; }
  Path pool_table() const { return pool() / "table.json"; }
  Path changed() const { return path_ / "changed.json"; }  // By `greenroom set`.
  Path pickles() const { return path_ / "pickles"; }
  Path logs() const { return path_ / "logs"; }
  Path tensorboard() const { return path_ / "tensorboard"; }
  Path finished() const { return path_ / "finished"; }  // Holds the reason.
  // These hold one line each. The address is there while a learner listens.
  Path address() const { return path_ / "address"; }
  Path credentials_path() const { return path_ / "credentials.path"; }
  Path dashboard_url() const { return path_ / "dashboard.url"; }
  Path actors_wanted() const { return path_ / "actors.wanted"; }  // From `scale`, for `train`.
  Path supervisor_lock() const { return path_ / "supervisor.lock"; }

  bool HoldsRun() const { return files_->Exists(identity()); }
  bool IsFinished() const { return files_->Exists(finished()); }

  // Starts a run here. Refuses a folder that holds a run, or any file that a run would write.
  absl::Status Create(std::string_view config_yaml) const;

  // Succeeds if the folder holds a run that this build can read.
  absl::Status Check() const;

  // Keeps learners out. Fails if one is running.
  absl::StatusOr<std::unique_ptr<FileSystem::Lock>> Lock() const;

  // Locks the folder and durably raises its incarnation.
  absl::StatusOr<Claim> TakeOver() const;

  std::optional<std::string> ReadLine(const Path& file) const;
  std::optional<std::string> ReadAddress() const { return ReadLine(address()); }

 private:
  Path identity() const { return path_ / "run.json"; }
  absl::StatusOr<Claim> ReadIdentity() const;
  absl::Status WriteIdentity(const Claim& claim) const;

  Path path_;
  FileSystem* files_;
};

}  // namespace greenroom
