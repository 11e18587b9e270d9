#include "replay/table/queue_table.h"

#include <future>

#include "common/core/random.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

Chunk MakeChunk(uint64_t actor, uint64_t sequence, int64_t bytes, int64_t incarnation = 1) {
  return {actor, sequence, {incarnation, 0}, {}, {{"x", Column({DType::kUint8, {bytes}})}}};
}

TEST(QueueTableTest, RandomOperationsMatchASimpleModel) {
  QueueTable table({"queue", 5, 100, 1});
  std::deque<Chunk> model;
  std::map<uint64_t, uint64_t> highest;
  int64_t bytes = 0;
  Random random(1);
  for (int i = 0; i < 5000; ++i) {
    if (random.Below(3) == 0) {
      const absl::StatusOr<Chunk> taken = table.Take(0);
      ASSERT_EQ(taken.ok(), !model.empty());
      if (!taken.ok()) continue;
      ASSERT_EQ(std::tie(taken->actor_boot, taken->sequence, taken->columns),
                std::tie(model.front().actor_boot, model.front().sequence, model.front().columns));
      bytes -= static_cast<int64_t>(ByteCount(taken->columns));
      model.pop_front();
    } else {
      const uint64_t actor = random.Below(3);
      const bool retry = highest[actor] > 0 && random.Below(4) == 0;
      const bool stale = random.Below(10) == 0;
      const int64_t size = 1 + random.Below(40);
      const Chunk chunk = MakeChunk(actor, highest[actor] + (retry ? 0 : 1), size, stale ? 0 : 1);
      const bool fits = model.size() < 5 && bytes + size <= 100;
      Chunk copy = chunk;
      const absl::Status status = table.Insert(copy, 0);
      ASSERT_EQ(status.ok(), retry || stale || fits) << status;
      if (status.ok()) highest[actor] = chunk.sequence;
      if (fits && !retry && !stale) {
        model.push_back(chunk);
        bytes += size;
      }
    }
    ASSERT_EQ(table.stats().items, model.size());
    ASSERT_EQ(table.stats().bytes, bytes);
  }
}

TEST(QueueTableTest, RefusesAChunkThatCanNeverFit) {
  QueueTable table({"queue", 5, 100, 1});
  Chunk chunk = MakeChunk(1, 1, 101);
  EXPECT_ERROR(table.Insert(chunk, 60), "101 bytes cannot fit a queue of 100");
}

TEST(QueueTableTest, WaitsEndWithRoomOrWithClosing) {
  QueueTable table({"queue", 1, 100, 1});
  const auto insert = [&](uint64_t sequence) {
    return std::async(std::launch::async, [&table, sequence] {
      Chunk chunk = MakeChunk(1, sequence, 1);
      return table.Insert(chunk, 600);
    });
  };
  ASSERT_OK(insert(1).get());
  auto second = insert(2);
  EXPECT_EQ(Must(table.Take(0)).sequence, 1);
  EXPECT_OK(second.get());
  auto third = insert(3);
  table.Close();
  EXPECT_TRUE(absl::IsUnavailable(third.get()));
}

}  // namespace
}  // namespace greenroom
