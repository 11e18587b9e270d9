#include "envs/previous_step.h"

#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

TEST(PreviousStepTest, AnObservationComesWithTheActionAndRewardThatLedToIt) {
  auto inner = std::make_unique<CountingEnvironment>(1, 2);
  inner->spaces.actions = {Space::Discrete(kAction, 3, -1)};
  const auto environment = Must(WithPreviousStep(std::move(inner), true, true));
  EXPECT_EQ(environment->spec().observations.at(1), Space::Discrete("obs/previous_action", 4, -1));
  StepResult result(environment->spec(), 1, 0);
  const auto after = [&](Move move, int64_t action) {
    CHECK_OK(environment->Step({&move, 1}, {{kAction, Column::Of(std::array{action})}}, result));
    return std::tuple(result.observations.at(kObservation).As<float>()[0],
                      result.observations.at("obs/previous_action").As<int64_t>()[0],
                      result.observations.at("obs/previous_reward").As<float>()[0]);
  };
  using testing::FieldsAre;
  EXPECT_THAT(after(Move::kReset, 0), FieldsAre(0, 2, 0));
  EXPECT_THAT(after(Move::kStep, -1), FieldsAre(1, -1, 1));
  EXPECT_THAT(after(Move::kStep, 1), FieldsAre(2, 1, 2));
  EXPECT_THAT(after(Move::kReset, 1), FieldsAre(0, 2, 0));
}

}  // namespace
}  // namespace greenroom
