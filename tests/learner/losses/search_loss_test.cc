#include "learner/losses/search_loss.h"

#include <cmath>

#include "tests/support/tensors.h"

namespace greenroom {
namespace {

Tensor Floats(const std::vector<float>& values) { return at::tensor(values); }
Tensor Pairs(const std::vector<float>& values) { return at::tensor(values).view({-1, 2}); }

// Two rows of two dimensions, and a third row that is not valid.
//   policy     search     KL = ln(σs/σ) + (σ² + (μ - μs)²)/(2σs²) - 1/2
//   N(0, 1)    N(1, 2²)   ln 2 + 2/8 - 1/2
//   N(1, 2²)   N(1, 1)    -ln 2 + 2 - 1/2        The first row's is 1.25.
//   N(2, 1)    N(0, 1)    2
//   N(0, 2²)   N(0, 2²)   0                      The second's is 2.
SearchInputs Example() {
  return {.search_mean = Pairs({1, 1, 0, 0, 0, 0}),
          .search_log_std = Pairs({2, 1, 1, 2, 1, 1}).log(),
          .old_values = Floats({2, 0, 0}),
          .returns = Floats({0, 3, 0}),
          .valid = Floats({1, 1, 0}),
          .mean = Pairs({0, 1, 2, 0, 9, 9}).requires_grad_(),
          .log_std = Pairs({1, 2, 1, 2, 9, 9}).log().requires_grad_(),
          .values = Floats({1, 0, 9}).requires_grad_()};
}

TEST(SearchLossTest, MatchesValuesWorkedOutByHand) {
  const SearchInputs inputs = Example();
  const SearchResult result =
      SearchLoss(inputs, {.value = 0.5, .imitation = 2, .entropy_share = 0.5});
  // H = ln(2πe) + ln 2 in both rows. Half of the log σ miss by ln 2.
  EXPECT_TRUE(Close(result.statistics, Floats({1.625, 5, 3.531024, 1.25, 0.240227})));
  EXPECT_NEAR(result.loss.item<float>(), 0.5 * 5 + 2 * (1.625 + 0.5 * 3.531024), 1e-5);

  result.loss.backward();
  // (μ - μs)/σs², then σ²/σs² - 1 + entropy_share, and (V - R)/2.
  EXPECT_TRUE(Close(inputs.mean.grad(), Pairs({-0.25, 0, 2, 0, 0, 0})));
  EXPECT_TRUE(Close(inputs.log_std.grad(), Pairs({-0.25, 3.5, 0.5, 0.5, 0, 0})));
  EXPECT_TRUE(Close(inputs.values.grad(), Floats({0.5, -1.5, 0})));
}

TEST(SearchLossTest, ByDefaultEntropyIsNoPartOfIt) {
  EXPECT_NEAR(SearchLoss(Example(), {}).loss.item<float>(), 0.5 * 5 + 1.625, 1e-5);
}

TEST(SearchLossTest, ClipsValuesAsPpoDoes) {
  // The first value counts as 1.5.
  EXPECT_NEAR(SearchLoss(Example(), {.value_clip = 0.5}).statistics[1].item<float>(),
              (2.25 + 9) / 2, 1e-5);
}

TEST(SearchLossTest, WithNoValidRowItIsZero) {
  SearchInputs inputs = Example();
  inputs.valid.zero_();
  EXPECT_EQ(SearchLoss(inputs, {}).loss.item<float>(), 0);
}

}  // namespace
}  // namespace greenroom
