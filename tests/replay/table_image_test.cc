#include "replay/table/table_image.h"

#include "tests/support/tables.h"

namespace greenroom {
namespace {

using ::testing::HasSubstr;

TableImage Stored(const Table& table, bool with_layout = false) {
  return Must(DecodeImage(EncodeImage(table.Capture(with_layout))));
}

TEST(TableImageTest, WithItsLayoutATableGoesOnWithTheSameDrawsUnderEverySelector) {
  for (const std::string& sampler : SelectorNames()) {
    for (const std::string& evictor : SelectorNames()) {
      SCOPED_TRACE(absl::StrCat(sampler, " and ", evictor));
      const TableOptions options = {
          .capacity = 21, .sampler = sampler, .evictor = evictor, .max_times_sampled = 4};
      const auto run = [&](bool broken) {
        auto table = std::make_unique<Table>(options, 1);
        Random random(2);
        const auto draw = [&] { return static_cast<float>(random.Below(4)); };
        std::vector<double> seen;
        for (int64_t n = 1; n <= 60; ++n) {
          Put(*table, n, {draw(), draw(), draw()});
          const Samples samples = Must(table->Sample(3, 0));
          EXPECT_OK(
              table->UpdatePriorities(samples.boot, samples.keys, {{draw(), draw(), draw()}}));
          for (const int64_t id : samples.columns.at("id").As<int64_t>()) seen.push_back(id);
          seen.insert(seen.end(), samples.probabilities.begin(), samples.probabilities.end());
          seen.push_back(table->stats().bytes);
          if (!broken || n % 7 != 0) continue;
          const TableImage image = Stored(*table, true);
          table = std::make_unique<Table>(options, n);
          EXPECT_EQ(Must(table->Restore(image)), "");
        }
        return seen;
      };
      EXPECT_EQ(run(true), run(false));
    }
  }
}

TEST(TableImageTest, KeepsSequencesTheHighestPriorityAndTheLimitersBalance) {
  const TableOptions options = {.capacity = 1, .samples_per_insert = 1, .window = 2};
  Table first(options, 1);
  Put(first, 1, {9, 2});
  Table table(options, 1);
  ASSERT_OK(table.Restore(Stored(first)));
  Put(table, 1, {5, 5});
  EXPECT_EQ(Contents(table), (Priorities{{11, 2}})) << "a retry is not stored again";
  Chunk unrated = NumberedItems(2, 20, {0});
  unrated.columns.erase(kPriority);
  EXPECT_TRUE(absl::IsDeadlineExceeded(table.Insert(unrated, 0)));
  ASSERT_OK(table.Sample(2, 0));
  ASSERT_OK(table.Insert(unrated, 0));
  EXPECT_EQ(Contents(table), (Priorities{{20, 9}}));
}

TEST(TableImageTest, TheConfigWinsAndTheChangeIsNamed) {
  Table first({.alpha = 1}, 1);
  Put(first, 1, {16, 1});
  Put(first, 2, {4, 9});
  const TableImage image = Stored(first, true);

  Table smaller({.capacity = 3, .alpha = 0.5}, 1);
  EXPECT_EQ(Must(smaller.Restore(image)),
            "the config changes capacity (1000000 -> 3), alpha (1.0 -> 0.5), which keeps 3 of 4 "
            "items");
  EXPECT_EQ(Contents(smaller), (Priorities{{11, 1}, {20, 4}, {21, 9}}));
  EXPECT_DOUBLE_EQ(Must(smaller.Sample(0, 0)).mass, 1 + 2 + 3);

  Table choosy({.capacity = 2, .evictor = "min_heap", .alpha = 1}, 1);
  EXPECT_THAT(Must(choosy.Restore(image)), HasSubstr(R"(evictor ("fifo" -> "min_heap"))"));
  EXPECT_EQ(Contents(choosy), (Priorities{{10, 16}, {21, 9}}));

  Table narrow({.max_bytes = first.stats().bytes / 2, .alpha = 1}, 1);
  EXPECT_THAT(Must(narrow.Restore(image)), HasSubstr("max_bytes (null -> "));
  EXPECT_EQ(Contents(narrow), (Priorities{{20, 4}, {21, 9}}));
}

TEST(TableImageTest, ALowerLimitOnSamplesRemovesTheItemsThatHaveReachedIt) {
  Table first({.sampler = "fifo", .max_times_sampled = 5}, 1);
  Put(first, 1, {1, 1});
  ASSERT_OK(first.Sample(3, 0));
  Table table({.sampler = "fifo", .max_times_sampled = 2}, 1);
  ASSERT_OK(table.Restore(Stored(first)));
  EXPECT_EQ(Contents(table), (Priorities{{11, 1}}));
  EXPECT_TRUE(absl::IsDeadlineExceeded(table.Sample(3, 0).status()));
  EXPECT_OK(table.Sample(2, 0));
}

TEST(TableImageTest, ItemsOfAnotherShapeAreRefusedByName) {
  Table first({}, 1);
  Put(first, 1, {1});
  EXPECT_ERROR(Table({.length = 3}, 1).Restore(Stored(first)), "length (1 -> 3)");
  EXPECT_ERROR(Table({.columns = {{"id", {{"dtype", "float32"}}}}}, 1).Restore(Stored(first)),
               "column 'id' is int64[], not float32[]");
}

TEST(TableImageTest, ImagesComeBackWhetherOrNotTheyAreStillCompressed) {
  TableOptions options = ImageOptions();
  Table unbroken(options, 1);
  Chunk chunk = ImageChunk(1);
  ASSERT_OK(unbroken.Insert(chunk, 0));
  options.compress = false;
  Table mixed(options, 1);
  ASSERT_OK(mixed.Restore(Stored(unbroken, true)));
  for (Table* table : {&unbroken, &mixed}) ASSERT_OK(table->Insert(chunk = ImageChunk(2), 0));
  Table restored(options, 1);
  ASSERT_OK(restored.Restore(Stored(mixed, true)));
  EXPECT_TRUE(Must(restored.Sample(100, 0)).columns == Must(unbroken.Sample(100, 0)).columns);
}

TEST(TableImageTest, AnyChangedByteIsRefusedOrLeavesATableThatWorks) {
  TableOptions options = ImageOptions();
  options.sampler = "uniform";
  Table first(options, 1);
  Chunk chunk = ImageChunk(1);
  ASSERT_OK(first.Insert(chunk, 0));
  const Columns good = EncodeImage(first.Capture(true));
  int refused = 0;
  for (const auto& [name, column] : good) {
    Columns columns = good;
    for (size_t i = 0; i < column.bytes().size(); ++i) {
      for (const int bits : {0x01, 0x08, 0x80}) {
        columns[name] = column;
        columns[name].data()[i] ^= static_cast<std::byte>(bits);
        const absl::StatusOr<TableImage> image = DecodeImage(columns);
        if (!image.ok()) {
          ASSERT_TRUE(absl::IsDataLoss(image.status())) << image.status();
          ++refused;
        } else if (Table table(options, 1); table.Restore(*image).ok()) {
          ASSERT_OK(table.Sample(20, 0));
        }
      }
    }
    columns.erase(name);
    EXPECT_ERROR(DecodeImage(columns), "is missing");
  }
  EXPECT_GT(refused, 1000);
}

TEST(TableImageTest, HugeSizesAreRefusedBeforeAnythingIsAllocated) {
  Table table({}, 1);
  Put(table, 1, {1});
  const auto with = [&](const char* name, int64_t value) {
    Columns columns = EncodeImage(table.Capture(true));
    columns.at(name).As<int64_t>()[0] = value;
    return DecodeImage(columns);
  };
  EXPECT_ERROR(with("chunks/extents", int64_t{1} << 62), "a chunk cannot have");
  EXPECT_ERROR(with("chunks/extents", 1 << 27), "it is cut short");
  EXPECT_ERROR(with("counts", UINT32_MAX), "its lists of items disagree");
  EXPECT_ERROR(with("layout/slots", UINT32_MAX), "its lists of slots disagree");
  EXPECT_ERROR(with("positions", 1), "an item lies outside its chunk");
}

TEST(SequenceBookTest, StaysBoundedAndRemembersWhoeverStillWrites) {
  SequenceBook book(10);
  for (uint64_t actor = 1; actor <= 1000; ++actor) {
    if (actor % 9 == 1) book.Note(0, actor);
    book.Note(actor, 5);
    ASSERT_TRUE(book.Has(0, 1));
    ASSERT_TRUE(book.Has(std::max<uint64_t>(actor, 9) - 8, 5));
    ASSERT_FALSE(book.Has(actor, 6));
    ASSERT_LE(book.Entries().size(), 20);
  }
}

}  // namespace
}  // namespace greenroom
