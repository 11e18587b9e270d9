#include "replay/table/selector.h"

#include <cmath>
#include <numeric>

#include "replay/table/limiter.h"
#include "replay/table/sum_tree.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

TEST(SumTreeTest, TheRootEqualsTheLeavesAfterTenMillionUpdates) {
  SumTree tree;
  std::vector<double> leaves(777);
  Random random(1);
  for (int i = 0; i < 10'000'000; ++i) {
    const int64_t index = random.Below(std::ssize(leaves));
    tree.Set(index, leaves[index] = (i % 2 == 0 ? 1e8 : 1e-8) * random.Uniform());
  }
  for (size_t i = 0; i < leaves.size(); ++i) tree.Set(i, leaves[i] = 1e-8 * random.Uniform());
  const double sum = std::accumulate(leaves.begin(), leaves.end(), 0.0);
  EXPECT_NEAR(tree.total(), sum, 1e-13 * sum);
}

TEST(SumTreeTest, NeverFindsAnEmptyLeaf) {
  SumTree tree;
  tree.Set(3, 0.1);
  tree.Set(700, 0.2);
  tree.Set(5000, 0);
  EXPECT_EQ(tree.Find(0), 3);
  EXPECT_EQ(tree.Find(0.1), 700);
  EXPECT_EQ(tree.Find(1), 700);
}

TEST(SelectorTest, PrioritiesThatAreAllZeroAreAlike) {
  const auto selector = MakeSelector("prioritized", 0.5);
  for (Slot slot = 0; slot < 4; ++slot) selector->Insert(slot, 0);
  Random random(1);
  EXPECT_EQ(selector->Select(random).probability, 0.25);
}

TEST(LimiterTest, NeverBlocksBothSidesAndKeepsItsRatio) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const double ratio = std::exp(random.Uniform(-3, 5));
    const double window = std::exp(random.Uniform(-1, 8));
    const int64_t min_size = random.Below(500);
    const int64_t insert = 1 + random.Below(100);
    const int64_t sample = 1 + random.Below(300);
    Limiter limiter(min_size, ratio, window);
    int64_t size = 0;
    int64_t sampled = 0;
    for (int i = 0; i < 500; ++i) {
      ASSERT_TRUE(limiter.CanInsert(size) || limiter.CanSample(size));
      if (limiter.CanSample(size) && (!limiter.CanInsert(size) || random.Below(2) == 0)) {
        ASSERT_GE(size, min_size);
        limiter.Sampled(sample);
        sampled += sample;
      } else {
        limiter.Inserted(size, insert);
        size += insert;
      }
      const double earned = ratio * static_cast<double>(std::max<int64_t>(0, size - min_size));
      ASSERT_NEAR(sampled, earned, window / 2 + std::max<double>(ratio * insert, sample) + 1e-6);
    }
  }
}

TEST(SelectorNamesTest, PrioritiesSwayJustThoseThatAreSaidToReadThem) {
  for (const std::string& name : SelectorNames()) {
    const auto choices = [&](double first, double second) {
      const auto selector = MakeSelector(name, 1);
      selector->Insert(0, 1);
      selector->Insert(1, 1);
      selector->Update(0, first);
      selector->Update(1, second);
      Random random(1);
      std::vector<Slot> slots(20);
      for (Slot& slot : slots) slot = selector->Select(random).slot;
      return slots;
    };
    EXPECT_EQ(choices(1, 1000) != choices(1000, 1), ReadsPriorities(name)) << name;
  }
}

}  // namespace
}  // namespace greenroom
