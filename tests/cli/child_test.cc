#include "cli/supervisor/child.h"

#include "tests/support/matchers.h"

namespace greenroom {
namespace {

TEST(ChildTest, ALearnerThatNeverLivesToSaveIsNotRestartedForEver) {
  // It has never started, so each of its lives seems a long one.
  Child child(Child::Role::kLearner, "learner", {}, "unused");
  for (int i = 0; i < 100; ++i)
    ASSERT_EQ(child.NoteDeath({.signal = SIGKILL}, absl::StrCat(i)), "");
  for (int i = 1; i < 20; ++i) ASSERT_EQ(child.NoteDeath({.signal = SIGKILL}, "99"), "");
  EXPECT_EQ(child.NoteDeath({.signal = SIGKILL}, "99"), "died 20 times with no new checkpoint");
}

}  // namespace
}  // namespace greenroom
