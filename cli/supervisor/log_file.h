#pragma once

#include <string>
#include <string_view>

#include "common/os/descriptor.h"
#include "common/os/file_system.h"

namespace greenroom {

// A log that keeps its newest lines. When FILE is full it becomes FILE.1, in place of the one
// before. Its last lines move on to the new FILE, so whoever wants the end reads only that.
class LogFile {
 public:
  static constexpr off_t kMaxBytes = 8 << 20;  // In each of the two files.
  static constexpr off_t kMovedBytes = 256 << 10;

  // Makes the file if it is missing. The log stays in this folder, even if another takes its path.
  static absl::StatusOr<LogFile> Open(const Path& file);

  // `text` is far shorter than kMaxBytes. What the disk refuses is lost.
  void Append(std::string_view text);

 private:
  LogFile(Descriptor folder, std::string name)
      : folder_(std::move(folder)), name_(std::move(name)) {}

  Descriptor OpenInFolder(const std::string& name, int flags = 0) const;
  bool Rotate(off_t size, mode_t mode);

  Descriptor folder_;
  std::string name_;
  Descriptor file_;
};

}  // namespace greenroom
