// All stored state goes through this interface, so that tests can stand in for the disk.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/core/status.h"

namespace greenroom {

using Path = std::filesystem::path;

// Thread-safe. Errors name the path; a missing file is kNotFound.
class FileSystem {
 public:
  // Held until it is destroyed or its process ends.
  class Lock {
   public:
    virtual ~Lock() = default;
  };

  virtual ~FileSystem() = default;

  virtual bool Exists(const Path& path) = 0;
  virtual absl::StatusOr<std::vector<std::string>> List(const Path& folder) = 0;  // Sorted names.
  virtual absl::StatusOr<std::string> Read(const Path& file, size_t max_bytes) = 0;
  virtual absl::Status Write(const Path& file, std::string_view bytes) = 0;
  virtual absl::Status Append(const Path& file, std::string_view bytes) = 0;
  // Makes a file's bytes, or a folder's entries, survive a power cut.
  virtual absl::Status Sync(const Path& path) = 0;
  virtual absl::Status Rename(const Path& from, const Path& to) = 0;
  virtual absl::Status Remove(const Path& file) = 0;         // A missing file is no error.
  virtual absl::Status MakeFolders(const Path& folder) = 0;  // Nor is an existing folder.
  // Fails with kAlreadyExists if someone holds the lock.
  virtual absl::StatusOr<std::unique_ptr<Lock>> TryLock(const Path& file) = 0;

  // Fails if `path` is below a folder whose lock this process took, and the folder has since been
  // deleted or moved. What stands there now is someone else's, so every change there fails too.
  virtual absl::Status CheckLocksHold(const Path& /*path*/) { return absl::OkStatus(); }

  // After a crash at any point, `file` holds either its old bytes or all of the new ones.
  absl::Status WriteDurably(const Path& file, std::span<const std::string_view> pieces);
  absl::Status WriteDurably(const Path& file, std::string_view bytes) {
    return WriteDurably(file, std::span(&bytes, 1));
  }
};

// The machine's own. The files that it makes, and a folder that it is asked for, are private to the
// user.
FileSystem& Disk();

}  // namespace greenroom
