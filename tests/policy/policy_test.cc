#include <cmath>

#include "policy/acting/actions.h"
#include "policy/acting/local_policy.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::ElementsAre;

constexpr int64_t kBatch = 20'000;

EnvSpec WithActions(const Space& actions) {
  return {{Space::Box(kObservation, {-INFINITY}, {INFINITY})}, {actions}};
}

Columns Act(const std::shared_ptr<PolicyFile>& file, LocalPolicy::Mode mode,
            float observation = 0) {
  LocalPolicy policy(kBatch, mode);
  for (int64_t i = 0; i < kBatch; ++i) policy.Seed(i, i);
  CHECK_OK(policy.Load(std::make_shared<PolicyFile>(Must(DecodePolicy(EncodePolicy(*file))))));
  return *Must(
      policy.Act({{kObservation, FloatColumn({kBatch, 1}, std::vector(kBatch, observation))}}, {}));
}

TEST(LocalPolicyTest, DrawsCategoricalActionsAtTheirProbabilities) {
  const auto file = RandomPolicy(WithActions(Space::Discrete(kAction, 3)), {"network.hidden=[]"});
  const std::vector<float> p = {0.2F, 0.7F, 0.1F};
  file->weights["features.mean"] = FloatColumn({1}, {0});
  file->weights["logits.bias"] =
      FloatColumn({3}, {90 + std::log(p[0]), 90 + std::log(p[1]), 90 + std::log(p[2])});
  const Columns outputs = Act(file, LocalPolicy::Mode::kSample);
  std::vector<double> counts(3);
  for (int64_t i = 0; i < kBatch; ++i) {
    const int64_t action = outputs.at(kAction).As<int64_t>()[i];
    ++counts[action];
    ASSERT_NEAR(outputs.at(kLogProb).As<float>()[i], std::log(p[action]), 1e-4);
  }
  double chi_square = 0;
  for (int i = 0; i < 3; ++i)
    chi_square += std::pow(counts[i] - kBatch * p[i], 2) / (kBatch * p[i]);
  EXPECT_LT(chi_square, 13.8);  // The 0.999 quantile at 2 degrees of freedom.
  EXPECT_THAT(Values<int64_t>(Act(file, LocalPolicy::Mode::kLikeliest).at(kAction)),
              testing::Each(1));
}

TEST(LocalPolicyTest, DrawsUnclippedGaussianActions) {
  const auto file =
      RandomPolicy(WithActions(Space::Box(kAction, {-1}, {1})), {"network.hidden=[]"});
  file->weights["features.mean"] = FloatColumn({1}, {0});
  file->weights["mean.bias"] = FloatColumn({1}, {3});
  file->weights["log_std.value"] = FloatColumn({1}, {std::log(2.0F)});
  const Columns outputs = Act(file, LocalPolicy::Mode::kSample);
  double mean = 0;
  double variance = 0;
  double fourth = 0;
  for (const float action : outputs.at(kAction).As<float>()) {
    const double z = (action - 3) / 2;
    mean += z / kBatch;
    variance += z * z / kBatch;
    fourth += z * z * z * z / kBatch;
  }
  // Each bound is 3.5 standard errors.
  EXPECT_NEAR(mean, 0, 0.025);
  EXPECT_NEAR(variance, 1, 0.035);
  EXPECT_NEAR(fourth, 3, 0.25);
  EXPECT_THAT(Values<float>(Act(file, LocalPolicy::Mode::kLikeliest).at(kAction)),
              testing::Each(3));
}

TEST(LocalPolicyTest, NormalisesWithTheFilesStatistics) {
  const auto file = RandomPolicy(WithActions(Space::Discrete(kAction, 2)));
  file->weights["features.mean"] = FloatColumn({1}, {10});
  file->weights["features.variance"] = FloatColumn({1}, {4});
  EXPECT_EQ(Act(file, LocalPolicy::Mode::kSample, 14).at("features").As<float>()[0], 2);
  EXPECT_EQ(Act(file, LocalPolicy::Mode::kLikeliest, 1e9).at("features").As<float>()[0], 10);
}

TEST(ActionsTest, ReachTheEnvironmentInItsOwnUnits) {
  const auto convert = [](const Space& space, const Column& actions) {
    Columns converted = {{kAction, actions}};
    ToEnvironmentActions({space}, {{kAction, actions}}, converted);
    return converted.at(kAction);
  };
  EXPECT_THAT(Values<int64_t>(convert(Space::Discrete(kAction, 3, -1),
                                      Column::Of(std::vector<int64_t>{0, 1, 2}))),
              ElementsAre(-1, 0, 1));
  EXPECT_THAT(
      Values<float>(convert(Space::Box(kAction, {0}, {10}), FloatColumn({4, 1}, {-1, 0, 1, 3}))),
      ElementsAre(0, 5, 10, 10));
  const Space open = Space::Box(kAction, {-INFINITY, 0, -3.4e38F}, {INFINITY, INFINITY, 3.4e38F});
  EXPECT_THAT(Values<float>(convert(open, FloatColumn({2, 3}, {-7, -7, -7, 7, 7, 7}))),
              ElementsAre(-7, 0, -7, 7, 7, 7));
}

TEST(PolicyFileTest, RefusesWhatWouldNotBeSafeToRun) {
  const auto after = [](const std::function<void(PolicyFile&)>& change) {
    PolicyFile file = *RandomPolicy(WithActions(Space::Discrete(kAction, 2)));
    change(file);
    return DecodePolicy(EncodePolicy(file));
  };
  EXPECT_OK(after([](PolicyFile&) {}));
  EXPECT_ERROR(after([](PolicyFile& f) { f.weights.erase("logits.bias"); }),
               "'logits.bias' is missing");
  EXPECT_ERROR(after([](PolicyFile& f) { f.weights["logits.bias"] = FloatColumn({1}, {0}); }),
               "not float32[2]");
  EXPECT_ERROR(after([](PolicyFile& f) { f.weights["logits.bias"].As<float>()[0] = NAN; }),
               "not finite");
  EXPECT_ERROR(after([](PolicyFile& f) { f.description.graph[0].op = "warp"; }),
               "needs a newer Greenroom");
  EXPECT_ERROR(after([](PolicyFile& f) { f.description.graph[0].inputs = {"logits"}; }),
               "nothing before it");
  EXPECT_ERROR(after([](PolicyFile& f) { f.description.graph[2].attributes["units"] = -1; }),
               "bad shape");
  EXPECT_ERROR(after([](PolicyFile& f) { f.description.graph[2].attributes.erase("units"); }),
               "units");
  EXPECT_ERROR(after([](PolicyFile& f) { f.description.heads[0].parameters = {"features"}; }),
               "does not fit");
}

TEST(PolicyFileTest, RefusesOpsThatDisagreeOrAskForTooMuch) {
  const auto with = [](const Graph& extra) {
    PolicyFile file =
        *RandomPolicy({{Space::Discrete(kObservation, 4)}, {Space::Discrete(kAction, 3)}});
    file.description.graph.insert(file.description.graph.end(), extra.begin(), extra.end());
    return DecodePolicy(EncodePolicy(file));
  };
  const auto one_hots = [](int nodes, const Json& count) {
    Graph graph;
    for (int i = 0; i < nodes; ++i) {
      graph.push_back(
          {"one_hot", {kObservation}, {absl::StrCat(i)}, {{"count", count}, {"start", 0}}});
    }
    return graph;
  };
  EXPECT_OK(with(one_hots(1, 4'000'000)));
  EXPECT_ERROR(with(one_hots(1, 5'000'000)), "its values are too large: 20.0 MB");
  EXPECT_ERROR(with(one_hots(5000, 1000)), "its values are too large");
  EXPECT_ERROR(with(one_hots(10'000, 1)), "over 10,000 ops");
  EXPECT_ERROR(with(one_hots(1, INT64_MAX)), "bad shape");
  EXPECT_ERROR(with(one_hots(1, 0)), "'0' is empty");
  EXPECT_ERROR(with(one_hots(1, 1e300)), "'count' must be a whole number");
  EXPECT_ERROR(with({{"flatten", {"logits"}, {"x"}, {{"scale", 1e300}}}}), "fits in a float32");
  EXPECT_ERROR(with({{"add_relu", {"logits", "features"}, {"x"}}}), "differ in type");
  EXPECT_ERROR(with({{"dueling", {"logits", "features"}, {"x"}}}), "no multiple");
  EXPECT_ERROR(with({{"add_relu", {"logits"}, {"x"}}}), "takes 2 inputs");
  EXPECT_ERROR(with({{"add_relu", {"logits", "logits"}, {}}}), "has 1 outputs");
  EXPECT_ERROR(with({{"add_relu", {"logits", "logits"}, {"logits"}}}), "made twice");
  EXPECT_ERROR(with({{"add_relu", {"logits", "logits"}, {std::string(257, 'x')}}}), "256 bytes");
}

}  // namespace
}  // namespace greenroom
