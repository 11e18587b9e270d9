// Filling tables with items.h's items, and looking inside them.
#pragma once

#include <map>

#include "absl/log/check.h"

#include "common/data/spec.h"
#include "replay/table/table.h"
#include "tests/support/items.h"
#include "tests/support/matchers.h"

namespace greenroom {

using Priorities = std::map<int64_t, float>;  // By id.

// Chunk n has the ids 10·n and up.
inline void Put(Table& table, int64_t n, const std::vector<float>& priorities) {
  Chunk chunk = NumberedItems(n, 10 * n, priorities);
  CHECK_OK(table.Insert(chunk, 0));
}

inline Priorities Contents(const TableImage& image) {
  Priorities contents;
  for (const TableImage::Item& item : image.items) {
    const StoredChunk::Window window = {image.chunks[item.chunk], item.position};
    const Columns row = StoredChunk::Gather({&window, 1}, image.row_schema, {});
    EXPECT_TRUE(contents.emplace(row.at("id").As<int64_t>()[0], item.priority).second);
  }
  return contents;
}

inline Priorities Contents(const Table& table) { return Contents(table.Capture()); }

// Stacks of two images, with an episode's end among them.
inline TableOptions ImageOptions() { return {.length = 2, .transitions = true, .frame_stack = 2}; }

inline Chunk ImageChunk(uint64_t sequence) {
  Columns columns = Allocate({{kObservation, {DType::kUint8, {6, 2, 4, 4}}},
                              {kReward, {DType::kFloat32, {5, 2}}},
                              {kValid, {DType::kUint8, {5, 2}}}});
  std::ranges::fill(columns[kValid].As<uint8_t>(), 1);
  columns[kValid].As<uint8_t>()[4] = 0;
  std::ranges::generate(columns[kObservation].As<uint8_t>(),
                        [i = 200 * sequence]() mutable { return i++ / 8; });
  std::ranges::generate(columns[kReward].As<float>(),
                        [i = 10 * sequence]() mutable { return i++; });
  return {.actor_boot = 7, .sequence = sequence, .columns = std::move(columns)};
}

}  // namespace greenroom
