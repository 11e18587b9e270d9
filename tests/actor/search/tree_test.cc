#include "actor/search/tree.h"

#include <cmath>
#include <numeric>

#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;

Edge Step(float action, double prior, double reward, double value) {
  return {.action = {action}, .prior = prior, .reward = reward, .value = value};
}

Edge Terminal(float action, double prior, double reward) {
  return {.action = {action}, .prior = prior, .reward = reward, .terminated = true, .ended = true};
}

std::vector<int64_t> Visits(const Edge& parent) {
  std::vector<int64_t> visits(parent.edges.size());
  std::ranges::transform(parent.edges, visits.begin(), &Edge::visits);
  return visits;
}

// With γ = 0.5 and no bonus, the root's edges score 1 + 0.5·4 = 3 and 0 + 0.5·5 = 2.5.
// Visit 1 adds V = 4 to the first: W = 8, and it scores 3 still.
// Visit 2 goes on to its better edge, whose return is -1 + 0.5·2 = 0: W = 8, for 1 + 0.5·8/3
// = 2.33. Visit 3 therefore takes the second edge.
TEST(TreeTest, EachVisitAddsTheReturnFromTheResult) {
  const SearchOptions options = {.simulations = 3, .prior_weight = 0};
  Random random;
  Tree tree(options, 0.5, {});
  tree.Simulate(random)->edges = {Step(-1, 0.5, 1, 4), Step(2, 0.5, 0, 5)};
  Edge* leaf = tree.Simulate(random);
  ASSERT_EQ(leaf, tree.root().edges.data());
  leaf->edges = {Terminal(0, 0.5, -0.5), Step(0, 0.5, -1, 2)};
  ASSERT_EQ(tree.Simulate(random), nullptr);

  EXPECT_THAT(Visits(tree.root()), ElementsAre(2, 1));
  EXPECT_THAT(Visits(*leaf), ElementsAre(0, 1));
  EXPECT_EQ(leaf->value + leaf->return_sum, 8);
  EXPECT_EQ(tree.root().edges[1].return_sum, 5);
  // Weights of 3 and 2 on -1 and 2 give a mean of 0.2, and a variance of (3·1.44 + 2·3.24)/5.
  EXPECT_THAT(tree.Target().mean, ElementsAre(FloatNear(0.2, 1e-6)));
  EXPECT_THAT(tree.Target().log_std, ElementsAre(FloatNear(std::log(2.16) / 2, 1e-6)));

  tree.Advance();
  EXPECT_THAT(tree.root().action, ElementsAre(-1));
  EXPECT_THAT(Visits(tree.root()), ElementsAre(0, 1));
}

// The scores are 0 + 1.6·sqrt(ln(N_parent + 1)/(1 + N)) and 0.6 + 0.4·sqrt(the same).
//   N_parent  first  second
//   1         1.332  0.933
//   2         1.186  1.019
//   3         1.088  1.071
//   4         1.015  1.107
TEST(TreeTest, PriorsEarnVisitsUntilRewardsOutweighThem) {
  for (const auto& [simulations, second] : {std::pair(3, 0), std::pair(4, 1)}) {
    const SearchOptions options = {.simulations = simulations, .prior_weight = 2, .noise_share = 0};
    Random random;
    Tree tree(options, 0.9, {});
    tree.Simulate(random)->edges = {Terminal(0, 0.8, 0), Terminal(1, 0.2, 0.6)};
    ASSERT_EQ(tree.Simulate(random), nullptr);
    EXPECT_THAT(Visits(tree.root()), ElementsAre(3, second));
  }
}

TEST(TreeTest, OnlyTheRootHasNoiseAndOnlyOnce) {
  const SearchOptions options = {.simulations = 2, .noise_share = 0.25};
  Random random(1);
  Tree tree(options, 0.9, {});
  tree.Simulate(random)->edges = {Step(0, 1, 9, 0), Step(1, 0, 0, 0)};
  Edge* leaf = tree.Simulate(random);
  const double noise = tree.root().edges[1].prior;
  EXPECT_GT(noise, 0);
  EXPECT_LT(noise, 0.25);
  EXPECT_DOUBLE_EQ(tree.root().edges[0].prior, 1 - noise);
  leaf->edges = {Terminal(0, 1, 0), Terminal(1, 0, 0)};
  ASSERT_EQ(tree.Simulate(random), nullptr);
  EXPECT_EQ(tree.root().edges[1].prior, noise);
  EXPECT_EQ(leaf->edges[1].prior, 0);

  tree.Advance();
  ASSERT_EQ(tree.Simulate(random), nullptr);
  EXPECT_GT(tree.root().edges[1].prior, 0);
}

TEST(TreeTest, ATargetIsNoNarrowerThanTheLeast) {
  const SearchOptions options = {.min_std = 0.25};
  Random random;
  Tree tree(options, 0.9, {});
  tree.Simulate(random)->edges = {Terminal(1, 0.5, 0), Terminal(1, 0.5, 0)};
  ASSERT_EQ(tree.Simulate(random), nullptr);
  EXPECT_THAT(tree.Target().log_std, ElementsAre(FloatNear(std::log(0.25), 1e-6)));
}

// A share of K has mean 1/K, and variance (K - 1)/(K²·(K·α + 1)).
TEST(DirichletTest, HasTheRightMoments) {
  constexpr int kDraws = 40'000;
  Random random(1);
  for (const double alpha : {0.001, 0.3, 5.0}) {
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kDraws; ++i) {
      const std::vector<double> shares = Dirichlet(4, alpha, random);
      ASSERT_NEAR(std::reduce(shares.begin(), shares.end()), 1, 1e-12);
      sum += shares[0];
      squares += std::pow(shares[0] - 0.25, 2);
    }
    EXPECT_NEAR(sum / kDraws, 0.25, 0.01) << alpha;
    EXPECT_NEAR(squares / kDraws / (3 / (16 * (4 * alpha + 1))), 1, 0.04) << alpha;
  }
}

}  // namespace
}  // namespace greenroom
