#include "replay/table/table.h"

#include <future>
#include <thread>

#include "common/data/spec.h"
#include "replay/client/mixing.h"
#include "tests/support/items.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

absl::Status Insert(Table& table, Chunk chunk, double seconds = 0) {
  return table.Insert(chunk, seconds);
}

std::span<const int64_t> Ids(const Samples& samples) {
  return samples.columns.at("id").As<int64_t>();
}

TEST(TableTest, SamplesByPriorityAndWeighsToUndoIt) {
  Table table({.alpha = 0.5}, 1);
  ASSERT_OK(Insert(table, NumberedItems(1, 0, {1, 4, 9, 0})));
  const Samples samples = Must(table.Sample(60'000, 0));
  const std::vector<double> expected = {1.0 / 6, 1.0 / 3, 1.0 / 2};
  EXPECT_LT(ChiSquare(Ids(samples), expected),
            13.8);  // The 0.999 quantile at 2 degrees of freedom.
  const std::vector<float> weights = ImportanceWeights(samples.probabilities, 1);
  for (size_t i = 0; i < weights.size(); ++i) {
    const int64_t id = Ids(samples)[i];
    ASSERT_DOUBLE_EQ(samples.probabilities[i], expected.at(id));
    ASSERT_FLOAT_EQ(weights[i], 1.0 / (1 + id));
  }

  Chunk unrated = NumberedItems(2, 4, {0});
  unrated.columns.erase(kPriority);
  ASSERT_OK(Insert(table, unrated));
  EXPECT_DOUBLE_EQ(Must(table.Sample(0, 0)).mass, 6 + 3);
}

TEST(TableTest, SamplesUniformlyAfterEvictions) {
  Table table({.capacity = 10, .sampler = "uniform", .evictor = "min_heap"}, 1);
  ASSERT_OK(Insert(table, NumberedItems(1, 10, std::vector<float>(7, 1))));
  ASSERT_OK(Insert(table, NumberedItems(2, 0, std::vector<float>(10, 2))));
  EXPECT_LT(ChiSquare(Ids(Must(table.Sample(50'000, 0))), std::vector(10, 0.1)),
            27.9);  // 0.999, at 9.
}

TEST(TableTest, AnUpdateToAnEvictedItemLeavesItsSlotsNewItemAlone) {
  Table table({.capacity = 1, .alpha = 1}, 1);
  ASSERT_OK(Insert(table, NumberedItems(1, 0, {1})));
  const Samples old = Must(table.Sample(1, 0));
  ASSERT_OK(Insert(table, NumberedItems(2, 1, {2})));
  const Samples now = Must(table.Sample(1, 0));
  ASSERT_OK(table.UpdatePriorities(old.boot, old.keys, {{50}}));
  ASSERT_OK(table.UpdatePriorities(now.boot + 1, now.keys, {{50}}));
  EXPECT_EQ(Must(table.Sample(0, 0)).mass, 2);
  EXPECT_EQ(table.stats().ignored_updates, 2);
}

TEST(TableTest, ABadRequestNamesItsFaultAndChangesNothing) {
  Table table({.max_bytes = 10'000, .alpha = 1, .columns = {{"id", {{"dtype", "int64"}}}}}, 1);
  const auto changed = [&](const char* name, const ColumnType& type) {
    Chunk chunk = NumberedItems(1, 0, {1, 1});
    chunk.columns[name] = Column(type);
    return Insert(table, chunk);
  };
  EXPECT_ERROR(changed("id", {DType::kInt64, {2, 1, 3}}),
               "a row of column 'id' is int64[3], not int64[]");
  EXPECT_ERROR(changed("id", {DType::kInt64, {2}}), "[row, environment, ...]");
  EXPECT_ERROR(changed("more", {DType::kInt64, {2, 1}}), "no column 'more'");
  EXPECT_ERROR(changed("more", {DType::kInt64, {3, 1}}), "the chunk has 2 rows");
  EXPECT_ERROR(changed(kPriority, {DType::kFloat32, {3, 1}}), "not float32[2, 1]");
  EXPECT_ERROR(Insert(table, NumberedItems(1, 0, std::vector<float>(1000, 1))), "cannot fit");
  for (const float bad : {NAN, INFINITY, -1.0F})
    EXPECT_ERROR(Insert(table, NumberedItems(1, 0, {1, bad})), "priority 1 is");
  EXPECT_EQ(table.stats().bytes, 0);

  ASSERT_OK(Insert(table, NumberedItems(1, 0, {1})));
  const Samples samples = Must(table.Sample(2, 0));
  EXPECT_ERROR(table.UpdatePriorities(samples.boot, samples.keys, {{5, NAN}}), "priority 1 is nan");
  EXPECT_ERROR(table.UpdatePriorities(samples.boot, samples.keys, {{5}}),
               "2 keys and 1 priorities");
  EXPECT_ERROR(table.Sample(int64_t{1} << 40, 0), "cannot sample");
  EXPECT_ERROR(table.Sample(-1, 0), "cannot sample");
  EXPECT_EQ(Must(table.Sample(0, 0)).mass, 1);
}

// The items, oldest first.
struct Model {
  struct Item {
    int64_t id;
    float priority;
    int64_t times = 0;
  };

  // For a selector that leaves nothing to chance.
  std::vector<Item>::iterator Pick(const std::string& selector) {
    if (selector == "min_heap") return std::ranges::min_element(items, {}, &Item::priority);
    if (selector == "max_heap") return std::ranges::max_element(items, {}, &Item::priority);
    return selector == "fifo" ? items.begin() : items.end() - 1;
  }

  std::vector<Item> items;
};

class TableModelTest : public testing::TestWithParam<std::string> {};

TEST_P(TableModelTest, RandomOperationsMatchASimpleModel) {
  const std::string& sampler = GetParam();
  for (const char* evictor : {"fifo", "lifo", "min_heap", "max_heap"}) {
    for (const int64_t max_times : {0, 2}) {
      Table table({.capacity = 20,
                   .sampler = sampler,
                   .evictor = evictor,
                   .alpha = 1,
                   .max_times_sampled = max_times},
                  1);
      Model model;
      std::map<int64_t, uint64_t> keys;  // Of every item ever sampled.
      uint64_t boot = 0;
      uint64_t sequence = 0;
      int64_t next_id = 0;
      Random random(2);
      for (int step = 0; step < 1500; ++step) {
        const auto priority = static_cast<float>(1 + random.Below(6));
        const int64_t kind = model.items.empty() ? 0 : random.Below(4);
        if (kind == 0) {
          const std::vector<float> priorities(1 + random.Below(3), priority);
          const Chunk chunk = NumberedItems(++sequence, next_id, priorities);
          ASSERT_OK(Insert(table, chunk));
          ASSERT_OK(Insert(table, chunk));  // A retry.
          for (size_t i = 0; i < priorities.size(); ++i) {
            if (model.items.size() == 20) model.items.erase(model.Pick(evictor));
            model.items.push_back({next_id++, priority});
          }
        } else if (kind == 1 && !keys.empty()) {
          const auto [id, key] =
              *std::prev(keys.end(), 1 + random.Below(std::min<int64_t>(10, std::ssize(keys))));
          ASSERT_OK(table.UpdatePriorities(boot, {{key}}, {{priority}}));
          for (Model::Item& item : model.items)
            item.priority = item.id == id ? priority : item.priority;
        } else {
          const Samples samples = Must(table.Sample(1, 0));
          const auto item = std::ranges::find(model.items, Ids(samples)[0], &Model::Item::id);
          ASSERT_NE(item, model.items.end());
          double total = 0;
          for (const Model::Item& other : model.items) total += other.priority;
          if (sampler == "prioritized" || sampler == "uniform") {
            ASSERT_DOUBLE_EQ(samples.probabilities[0], sampler == "uniform"
                                                           ? 1.0 / model.items.size()
                                                           : item->priority / total);
          } else {
            ASSERT_EQ(item->id, model.Pick(sampler)->id);
          }
          boot = samples.boot;
          keys[item->id] = samples.keys[0];
          if (++item->times == max_times) model.items.erase(item);
        }
        ASSERT_EQ(table.stats().items, model.items.size());
        ASSERT_EQ(table.stats().bytes == 0, model.items.empty());
      }
    }
  }
}

TEST_P(TableModelTest, AnySelectorCanEvictToKeepWithinBytes) {
  Table table({.max_bytes = 5000, .evictor = GetParam()}, 1);
  for (uint64_t sequence = 1; sequence < 200; ++sequence) {
    ASSERT_OK(Insert(table, NumberedItems(sequence, 0, {1, 2, 3})));
    ASSERT_LE(table.stats().bytes, 5000);
  }
  EXPECT_GT(table.stats().bytes, 4500);
}

INSTANTIATE_TEST_SUITE_P(Selectors, TableModelTest, testing::ValuesIn(SelectorNames()),
                         [](const auto& name) { return name.param; });

// One environment, whose frame in row t is 16 × 16 bytes of t. Rows 4 and 6 are final observations.
Chunk Film() {
  Chunk chunk = {.sequence = 1};
  chunk.columns = Allocate(
      {{kObservation, {DType::kUint8, {11, 1, 16, 16}}}, {kValid, {DType::kUint8, {10, 1}}}});
  for (int row = 0; row < 11; ++row)
    chunk.columns[kObservation].SetRow(row, std::string(256, static_cast<char>(row)));
  for (int row = 0; row < 10; ++row)
    chunk.columns[kValid].As<uint8_t>()[row] = row != 4 && row != 6;
  return chunk;
}

// Each item's frames, as digits, with a space between observations.
std::vector<std::string> Frames(TableOptions options) {
  options.sampler = "fifo";
  options.max_times_sampled = 1;
  Table table(options, 1);
  CHECK_OK(Insert(table, Film()));
  const int64_t count = table.stats().items;
  const Samples samples = Must(table.Sample(count, 0));
  const std::string_view bytes = samples.columns.at(kObservation).bytes();
  std::vector<std::string> items(count);
  for (int64_t i = 0; i < std::ssize(bytes) / 256; ++i) {
    const std::string_view frame = bytes.substr(256 * i, 256);
    EXPECT_EQ(frame, std::string(256, frame[0]));
    std::string& item = items[i / options.frame_stack % count];
    if (i % options.frame_stack == 0 && !item.empty()) item += ' ';
    item += "0123456789A"[static_cast<uint8_t>(frame[0])];
  }
  return items;
}

TEST(WindowTest, StacksAreRebuiltAcrossEpisodeStarts) {
  for (const bool compress : {false, true}) {
    EXPECT_THAT(Frames({.compress = compress, .length = 2, .transitions = true, .frame_stack = 3}),
                ElementsAre("012 234", "123 234", "555 556", "777 789", "778 89A"));
  }
}

TEST(WindowTest, SequencesOverlap) {
  EXPECT_THAT(Frames({.length = 3, .stride = 2}), ElementsAre("0 1 2 3", "2 3 4 5"));
}

TEST(WindowTest, EachRowIsStoredOnceAndImagesShrink) {
  const auto bytes = [](const TableOptions& options) {
    Table table(options, 1);
    CHECK_OK(Insert(table, Film()));
    return table.stats().bytes;
  };
  EXPECT_LE(bytes({.compress = false, .length = 4, .frame_stack = 4}), bytes({.compress = false}));
  EXPECT_LT(bytes({}), bytes({.compress = false}) - 2000);
}

TEST(TableWaitTest, AWaitSaysWhyAndClosingEndsIt) {
  Table table({.min_size = 1000}, 1);
  ASSERT_OK(Insert(table, NumberedItems(1, 0, std::vector<float>(120, 1))));
  EXPECT_ERROR(table.Sample(1, 0.001), "has 120 items, its min_size is 1000");
  auto waiting = std::async(std::launch::async, [&] { return table.Sample(1, 600); });
  table.Close();
  EXPECT_TRUE(absl::IsUnavailable(waiting.get().status()));
}

TEST(TableWaitTest, ThreadsKeepTheRatioAndNeverDeadlock) {
  // A window narrower than one batch; items that run out; and bytes that cannot hold min_size.
  const std::vector<TableOptions> settings = {
      {.capacity = 50, .min_size = 20, .samples_per_insert = 4, .window = 1},
      {.capacity = 50, .min_size = 1, .samples_per_insert = 4, .window = 1, .max_times_sampled = 1},
      {.max_bytes = 3000, .min_size = 500, .samples_per_insert = 4, .window = 1}};
  for (const TableOptions& options : settings) {
    Table table(options, 1);
    std::vector<std::jthread> writers;
    std::vector<std::jthread> readers;
    for (uint64_t actor = 1; actor <= 3; ++actor) {
      writers.emplace_back([&table, actor] {
        for (uint64_t sequence = 1;; ++sequence) {
          Chunk chunk = NumberedItems(sequence, 0, {1, 2, 3});
          chunk.actor_boot = actor;
          if (!table.Insert(chunk, 600).ok()) return;
        }
      });
      readers.emplace_back([&table] {
        for (int i = 0; i < 200; ++i) {
          const absl::StatusOr<Samples> samples = table.Sample(16, 60);
          ASSERT_OK(samples);
          ASSERT_OK(
              table.UpdatePriorities(samples->boot, samples->keys, std::vector<float>(16, 2)));
        }
      });
    }
    readers.clear();
    table.Close();
    writers.clear();
    EXPECT_EQ(table.stats().sampled, 9600);
    if (options.max_times_sampled == 0) {
      EXPECT_THAT(9600.0 / table.stats().inserted, DoubleNear(4, 0.15));
    }
  }
}

TEST(TableConfigTest, NamesWhatIsWrong) {
  const TableSet tables =
      Must(ParseTables("tables: {a: {capacity: 1e3, columns: {x: {shape: [2]}}}, b: }", "t.yaml"));
  EXPECT_TRUE(Must(ParseTables(ToYaml(tables), "")) == tables);
  EXPECT_ERROR(ParseTables("env: cartpole", "t.yaml"), "needs 'tables'");
  EXPECT_ERROR(ParseTables("tables: {a: {sampler: fifi}}", "t.yaml"), "did you mean 'fifo'?");
  EXPECT_ERROR(ParseTables("tables: {a: {capacity: 5, min_size: 6}}", "t.yaml"),
               "min_size exceeds capacity");
  EXPECT_ERROR(ParseTables("tables: {a: {columns: {x: {dtype: half}}}}", "t.yaml"),
               "tables.a: columns.x: dtype");
}

}  // namespace
}  // namespace greenroom
