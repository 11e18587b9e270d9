#include "common/os/spinner.h"

#include "gtest/gtest.h"

namespace greenroom {
namespace {

constexpr int kWaits = 100'000;

// Of kWaits, when one spin in every `period` misses.
int SpinsWithAMissEvery(int period, Spinner& spinner) {
  int spins = 0;
  for (int wait = 0; wait < kWaits; ++wait) {
    if (spinner.Wants()) spinner.Record(++spins % period != 0);
  }
  return spins;
}

TEST(SpinnerTest, GoesOnThroughLoneMisses) {
  Spinner spinner;
  EXPECT_EQ(SpinsWithAMissEvery(20, spinner), kWaits);
}

TEST(SpinnerTest, RestsLongerAfterEachRunOfMissesUntilSpinningPaysAgain) {
  Spinner spinner;
  const auto rest_after_misses = [&] {
    for (int miss = 0; miss < 4; ++miss) {
      EXPECT_TRUE(spinner.Wants());
      spinner.Spin([] { return false; });
    }
    int waits = 0;
    while (!spinner.Wants()) ++waits;
    return waits;
  };
  for (int rest = 8; rest <= 16'384; rest *= 2)
    EXPECT_EQ(rest_after_misses(), std::min(rest, 4096));
  for (int wait = 0; wait < 2000; ++wait) spinner.Spin([] { return true; });
  EXPECT_EQ(rest_after_misses(), 8);
}

TEST(SpinnerTest, RestsWhileItKeepsMissingAndThenComesBack) {
  Spinner spinner;
  EXPECT_LT(SpinsWithAMissEvery(2, spinner), kWaits / 100);
  EXPECT_GT(SpinsWithAMissEvery(20, spinner), kWaits * 9 / 10);
}

}  // namespace
}  // namespace greenroom
