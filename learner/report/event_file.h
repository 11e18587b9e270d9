#pragma once

#include <string>

#include "common/data/json.h"
#include "common/os/file_system.h"

namespace greenroom {

// One learner's metrics, in the format that TensorBoard reads. Not thread-safe.
class EventFile {
 public:
  // TensorBoard will forget what earlier files in `folder` say of steps after `resumed_step`.
  EventFile(FileSystem& files, Path folder, int64_t incarnation, int64_t resumed_step)
      : files_(files),
        folder_(std::move(folder)),
        incarnation_(incarnation),
        resumed_step_(resumed_step) {}

  // Adds the numbers of a line of metrics.jsonl.
  absl::Status Write(const Json& line);

 private:
  FileSystem& files_;
  const Path folder_;
  const int64_t incarnation_;
  int64_t resumed_step_;
  int64_t files_begun_ = 0;
  Path path_;  // Empty if the next line begins a file.
};

}  // namespace greenroom
