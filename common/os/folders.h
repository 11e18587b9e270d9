#pragma once

#include <vector>

#include "common/os/file_system.h"

namespace greenroom {

// Like MakeFolders, and those that it makes survive a power cut. Without that, a file that was
// synced can still be lost with its folder.
inline absl::Status MakeFoldersDurably(FileSystem& files, const Path& folder) {
  std::vector<Path> parents;
  for (Path path = folder; path.has_relative_path() && !files.Exists(path);
       path = path.parent_path()) {
    parents.push_back(path.has_parent_path() ? path.parent_path() : ".");
  }
  GR_RETURN_IF_ERROR(files.MakeFolders(folder));
  for (const Path& parent : parents) GR_RETURN_IF_ERROR(files.Sync(parent));
  return absl::OkStatus();
}

}  // namespace greenroom
