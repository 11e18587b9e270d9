// Through the shared library. test_agreement.py checks what it computes.
#include "greenroom/runtime.h"

#include <array>
#include <cmath>
#include <fstream>
#include <iterator>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace greenroom::runtime {
namespace {

using ::testing::ElementsAre;

// PPO's, for a torque from -2 to 2.
constexpr const char* kPendulum = GREENROOM_TEST_DATA "/run-v1/policy.safetensors";
constexpr std::array kUpright = {1.0F, 0.0F, 0.0F};

auto Refuses(const char* cause) { return testing::ThrowsMessage<Error>(testing::HasSubstr(cause)); }

std::string BytesOf(const char* path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<float> ActUpright(Policy& policy, int environments = 1) {
  std::vector<float> observations;
  for (int i = 0; i < environments; ++i) {
    observations.insert(observations.end(), kUpright.begin(), kUpright.end());
  }
  policy.Observe("obs", observations);
  policy.Act();
  return {policy.ContinuousAction().begin(), policy.ContinuousAction().end()};
}

TEST(RuntimeTest, DescribesItsLeaves) {
  const Policy policy(kPendulum);
  EXPECT_THAT(policy.observations(),
              ElementsAre(testing::FieldsAre("obs", Type::kFloat32, ElementsAre(3), 3)));
  EXPECT_THAT(policy.actions(),
              ElementsAre(testing::FieldsAre("action", Type::kFloat32, ElementsAre(1), 1)));
}

TEST(RuntimeTest, ActsAlikeFromBytesAndAfterAMove) {
  Policy from_file(kPendulum);
  Policy from_bytes = Policy::FromBytes(BytesOf(kPendulum));
  Policy moved = std::move(from_bytes);
  const std::vector<float> torque = ActUpright(moved);
  EXPECT_EQ(ActUpright(from_file), torque);
  EXPECT_THAT(torque, ElementsAre(2 * moved.Parameter()[0]));
}

TEST(RuntimeTest, SamplesFromItsDistributionAsItsSeedSays) {
  constexpr int kCount = 10'000;
  const auto make = [](uint64_t seed) {
    return Policy(kPendulum, {.environments = kCount, .sample = true, .seed = seed});
  };
  Policy policy = make(1);
  Policy twin = make(1);
  Policy other = make(2);
  const std::vector<float> torques = ActUpright(policy, kCount);
  EXPECT_EQ(torques, ActUpright(twin, kCount));
  EXPECT_NE(torques, ActUpright(other, kCount));
  // A draw above 1 is clipped to the highest torque.
  const double reach = (1 - policy.Parameter()[0]) / std::exp(policy.Parameter("action", 1)[0]);
  const double chance = std::erfc(reach / std::sqrt(2)) / 2;
  ASSERT_GT(chance, 0.05);
  EXPECT_NEAR(std::ranges::count(torques, 2), kCount * chance,
              4 * std::sqrt(kCount * chance * (1 - chance)));
}

TEST(RuntimeTest, RefusesBadFilesAndOptions) {
  EXPECT_THAT([] { Policy("absent.safetensors"); }, Refuses("absent.safetensors"));
  EXPECT_THAT([] { Policy(GREENROOM_TEST_DATA "/run-v1/config.yaml"); },
              Refuses("not a safetensors file"));
  std::string bytes = BytesOf(kPendulum);
  bytes.back() ^= 1;
  EXPECT_THAT([&] { Policy::FromBytes(bytes); }, Refuses("checksum"));
  EXPECT_THAT([] { Policy(kPendulum, {.environments = 0}); }, Refuses("environments must be"));
}

TEST(RuntimeTest, RefusesBadCallsAndGoesOn) {
  Policy policy(kPendulum);
  EXPECT_THAT([&] { policy.ContinuousAction(); }, Refuses("no action before Act"));
  EXPECT_THAT([&] { policy.Observe("obs/", kUpright); }, Refuses("did you mean 'obs'?"));
  EXPECT_THAT([&] { policy.Observe("obs", std::vector<float>(4)); }, Refuses("takes 3 values"));
  EXPECT_THAT([&] { policy.Observe("obs", std::vector<uint8_t>(3)); },
              Refuses("is float32, not uint8"));
  EXPECT_THAT([&] { policy.Observe("obs", std::vector<float>(3, NAN)); }, Refuses("NaN"));
  EXPECT_THAT([&] { policy.Act(); }, Refuses("'obs' was not observed"));
  EXPECT_THAT([&] { policy.Reset(1); }, Refuses("no environment 1"));

  Policy fresh(kPendulum);
  EXPECT_EQ(ActUpright(policy), ActUpright(fresh));
  EXPECT_THAT([&] { policy.Act(); }, Refuses("'obs' was not observed"));
  EXPECT_THAT([&] { policy.DiscreteAction(); }, Refuses("is float32, not int64"));
  EXPECT_THAT([&] { policy.Parameter("action", 2); }, Refuses("has no parameter 2"));
}

}  // namespace
}  // namespace greenroom::runtime
