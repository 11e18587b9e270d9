// The file `unsaved`, which is in a run's or a shard's folder while its last save has failed. A
// disk with no room for a summary or a line of the log still takes an empty file.
#pragma once

#include <optional>
#include <string>

#include "common/os/file_system.h"

namespace greenroom {

inline void NoteSave(FileSystem& files, const Path& folder, const absl::Status& outcome) {
  const Path file = folder / "unsaved";
  if (!outcome.ok()) {
    files.Write(file, outcome.message()).IgnoreError();
  } else if (files.Exists(file)) {
    files.Remove(file).IgnoreError();
  }
}

// Why the last save in `folder` failed, if it did.
inline std::optional<std::string> LastSaveFailure(FileSystem& files, const Path& folder) {
  if (!files.Exists(folder / "unsaved")) return std::nullopt;
  const std::string why = files.Read(folder / "unsaved", 1 << 16).value_or("");
  return why.empty() ? "the last save in " + folder.string() + " failed, and its disk was full"
                     : why;
}

}  // namespace greenroom
