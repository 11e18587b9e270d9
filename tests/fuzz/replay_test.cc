// Runs the fuzz targets without a fuzzer, so that any build keeps them working.
#include "common/core/random.h"
#include "tests/fuzz/target.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

class FuzzTargetTest : public testing::TestWithParam<std::string> {
 protected:
  const FuzzTarget& target = *Registry<FuzzTarget>::Find(GetParam());
};

TEST_P(FuzzTargetTest, AcceptsItsSeeds) {
  const Seeds seeds = target.seeds();
  EXPECT_FALSE(seeds.empty());
  for (const auto& [name, bytes] : seeds) EXPECT_OK(target.run(bytes)) << name;
}

TEST(FuzzRegressionTest, WhatOnceBrokeAReaderIsRefused) {
  int inputs = 0;
  for (const std::string& target : Registry<FuzzTarget>::Names()) {
    for (const auto& [name, bytes] : FilesUnder("tests/fuzz/regressions/" + target)) {
      EXPECT_FALSE(Registry<FuzzTarget>::Find(target)->run(bytes).ok()) << name;
      ++inputs;
    }
  }
  EXPECT_GT(inputs, 0);
}

TEST_P(FuzzTargetTest, GivesAReasonForEachDamagedSeedThatItRefuses) {
  constexpr int kChangesPerSeed = 20;
  Random random(1);
  int refused = 0;
  for (const auto& [name, seed] : target.seeds()) {
    for (int i = 0; i < kChangesPerSeed; ++i) {
      std::string bytes = seed;
      const size_t at = random.Below(bytes.size());
      bytes[at] = static_cast<char>(random.Below(256));
      if (i % 4 == 0) bytes.resize(at);
      const absl::Status verdict = target.run(bytes);
      refused += verdict.ok() ? 0 : 1;
      EXPECT_EQ(verdict.message().empty(), verdict.ok()) << name << " " << i;
    }
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(Readers, FuzzTargetTest, testing::ValuesIn(Registry<FuzzTarget>::Names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace greenroom
