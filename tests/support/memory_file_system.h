#pragma once

#include <map>
#include <set>
#include <string>

#include "common/os/file_system.h"

namespace greenroom {

// Files in a map, for one thread.
class MemoryFileSystem final : public FileSystem {
 public:
  bool Exists(const Path& path) override { return files.contains(path) || folders_.contains(path); }

  absl::StatusOr<std::vector<std::string>> List(const Path& folder) override {
    std::vector<std::string> names;
    for (const auto& [path, bytes] : files) {
      if (path.parent_path() == folder) names.push_back(path.filename());
    }
    return names;
  }

  absl::StatusOr<std::string> Read(const Path& file, size_t /*max_bytes*/) override {
    if (!files.contains(file)) return absl::NotFoundError(file.string());
    return files[file];
  }

  absl::Status Write(const Path& file, std::string_view bytes) override {
    files[file].clear();
    return Append(file, bytes);
  }

  absl::Status Append(const Path& file, std::string_view bytes) override {
    files[file] += bytes.substr(0, full ? bytes.size() / 2 : bytes.size());
    return full ? Failed("No space left on device") : absl::OkStatus();
  }

  absl::Status Sync(const Path& /*path*/) override { return absl::OkStatus(); }

  absl::Status Rename(const Path& from, const Path& to) override {
    files[to] = files.extract(from).mapped();
    return absl::OkStatus();
  }

  absl::Status Remove(const Path& file) override {
    files.erase(file);
    return absl::OkStatus();
  }

  absl::Status MakeFolders(const Path& folder) override {
    folders_.insert(folder);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Lock>> TryLock(const Path& /*file*/) override {
    return std::make_unique<Lock>();
  }

  std::map<Path, std::string> files;
  bool full = false;  // Writes stop halfway.

 private:
  std::set<Path> folders_;
};

}  // namespace greenroom
