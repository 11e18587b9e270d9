#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/core/options.h"
#include "common/data/column.h"

namespace greenroom {

struct TableOptions {
  // The keys that a run's `replay` section has too.
  void DeclareShared(Options options);
  void Declare(Options options);

  // What one row of each column must be. Empty if the first chunk is to decide.
  absl::StatusOr<Schema> RowSchema() const;

  Json Values() const;  // By key.

  bool operator==(const TableOptions&) const = default;

  int64_t capacity = 1'000'000;
  std::optional<int64_t> max_bytes;
  std::string sampler = "prioritized";
  std::string evictor = "fifo";
  double alpha = 0.6;
  int64_t min_size = 0;
  double samples_per_insert = 0;
  bool compress = true;
  double snapshot_seconds = 30;

  std::optional<double> window;
  int64_t max_times_sampled = 0;
  int64_t length = 1;
  int64_t stride = 1;
  bool transitions = false;
  bool start_anywhere = false;
  int64_t frame_stack = 1;
  Json columns = Json::object();
};

using TableSet = std::map<std::string, TableOptions>;

// A server's config is {tables: {NAME: options, ...}}. `source` names it in errors.
absl::StatusOr<TableSet> ParseTables(std::string_view yaml, std::string_view source);
std::string ToYaml(const TableSet& tables);

}  // namespace greenroom
