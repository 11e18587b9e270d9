// How learners divide a batch and a machine.
#include "learner/group/placement.h"

#include "learner/group/shares.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using testing::ElementsAre;

absl::StatusOr<std::vector<Place>> Places(const std::vector<Hardware>& ranks,
                                          std::vector<std::string> overrides = {}) {
  overrides.push_back(absl::StrCat("learners=", ranks.size()));
  return PlaceRanks(
      Must(ParseConfig("{env: cartpole, algorithm: dqn, dqn: {batch_size: 12}}", overrides)),
      ranks);
}

std::vector<std::string> Devices(const std::vector<std::vector<std::string>>& visible) {
  std::vector<Hardware> ranks;
  ranks.reserve(visible.size());
  for (const auto& gpus : visible) ranks.push_back({.host = "a", .gpus = gpus});
  std::vector<std::string> devices;
  for (const Place& place : Must(Places(ranks))) devices.push_back(place.device);
  return devices;
}

TEST(PlacementTest, EachRankGetsAGpuOfItsOwnHoweverTheyAreNumbered) {
  EXPECT_THAT(Devices({{"w", "x"}, {"w", "x"}, {"y", "z"}, {"y", "z"}}),
              ElementsAre("cuda:0", "cuda:1", "cuda:0", "cuda:1"));
  EXPECT_THAT(Devices({{"x"}, {"y"}}), ElementsAre("cuda:0", "cuda:0"));
  EXPECT_THAT(Devices({{"x", "y"}, {"x"}}), ElementsAre("cuda:1", "cuda:0"));
  EXPECT_THAT(Devices({{}, {"x"}}), ElementsAre("cpu", "cpu"));
}

TEST(PlacementTest, TooFewGpusAreAnErrorUnlessTheCpuIsAskedFor) {
  const std::vector<Hardware> ranks = {{"a", 1, 1, {"x"}}, {"a", 2, 1, {"x"}}};
  EXPECT_ERROR(Places(ranks), "process 2 on a sees only 1, which others have");
  EXPECT_ERROR(Places({ranks[0], {"b", 3}}), "process 3 on b sees none");
  EXPECT_ERROR(Places({{"b", 3}, ranks[0]}, {"device=cuda"}), "process 3 on b sees none");
  EXPECT_THAT(Must(Places(ranks, {"device=cpu"})), testing::Each(Place{"cpu", 1}));
}

TEST(PlacementTest, GpusOnSeveralHostsNeedANetworkThatIsTrusted) {
  const std::vector<Hardware> ranks = {{"a", 1, 1, {"x"}}, {"a", 2, 1, {"y"}}, {"b", 3, 1, {"z"}}};
  EXPECT_ERROR(Places(ranks), "on a and b would sum their gradients through NCCL");
  EXPECT_ERROR(Places(ranks, {"insecure=true"}), "set learner.nccl_trusted_network=true");
  EXPECT_THAT(Must(Places(ranks, {"learner.nccl_trusted_network=true"})),
              testing::Each(Place{"cuda:0", 1}));
  EXPECT_THAT(Must(Places(ranks, {"device=cpu"})), testing::Each(Place{"cpu", 1}));
  EXPECT_THAT(Must(Places({ranks[0], ranks[1]})), testing::Each(Place{"cuda:0", 1}));
}

TEST(PlacementTest, AHostsLearnersShareTheCoresThatActorsLeave) {
  const std::vector<Hardware> ranks = {{"a", 1, 6}, {"b", 2, 8}, {"a", 3, 8}};
  EXPECT_THAT(Must(Places(ranks)), ElementsAre(Place{"cpu", 3}, Place{"cpu", 8}, Place{"cpu", 3}));
  EXPECT_THAT(Must(Places(ranks, {"learner.threads=5"})), testing::Each(Place{"cpu", 5}));
}

TEST(SharesTest, AShareIsARangeOfTheSecondDimensionAcrossParts) {
  const std::vector<Columns> parts = {
      {{"x", FloatColumn({2, 1, 2}, {0, 1, 10, 11})}},
      {{"x", FloatColumn({2, 3, 2}, {2, 3, 4, 5, 6, 7, 12, 13, 14, 15, 16, 17})}}};
  EXPECT_EQ(Must(ShareOf(parts, 0, 2)).at("x"),
            FloatColumn({2, 2, 2}, {0, 1, 2, 3, 10, 11, 12, 13}));
  EXPECT_EQ(Must(ShareOf(parts, 1, 2)).at("x"),
            FloatColumn({2, 2, 2}, {4, 5, 6, 7, 14, 15, 16, 17}));
  EXPECT_EQ(Must(ShareOf(parts, 2, 4)).at("x"), FloatColumn({2, 1, 2}, {4, 5, 14, 15}));
  EXPECT_ERROR(ShareOf(parts, 0, 3), "'x': 3 learners cannot share a width of 4");
  const std::vector<Columns> unlike = {parts[0], {{"x", FloatColumn({1, 1, 2}, {0, 1})}}};
  EXPECT_ERROR(ShareOf(unlike, 0, 2), "differ in type");
}

}  // namespace
}  // namespace greenroom
