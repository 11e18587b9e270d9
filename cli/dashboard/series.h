#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "common/data/json.h"
#include "common/os/file_system.h"

namespace greenroom {

// A run's curves, from a metrics.jsonl that may still be growing. However long that is, it keeps a
// bounded number of evenly spread lines, and the last. Not thread-safe.
class Series {
 public:
  static constexpr size_t kMaxPoints = 1000;

  explicit Series(Path file) : file_(std::move(file)) {}

  // Reads the lines that are new. Returns a column for each key, with null where a line lacks it.
  const Json& Read();
  // Of the lines that have been read, those at which the stage or the config changed: their
  // `env_steps` and `train_seconds`, and a `text`.
  const std::vector<Json>& marks() const { return marks_; }

 private:
  void Add(std::string_view text);
  void Mark(const Json& line);

  Path file_;
  int64_t offset_ = 0;
  std::vector<Json> points_;    // In the order of their steps.
  std::optional<Json> latest_;  // Unless it is among the points.
  std::vector<Json> marks_;
  Json last_;  // The line before.
  int64_t stride_ = 1;
  int64_t skipped_ = 0;
  Json columns_ = Json::object();
};

}  // namespace greenroom
