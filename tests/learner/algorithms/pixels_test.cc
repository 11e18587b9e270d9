// Frame stacks, images and structured spaces, from the actor to the update.
#include "absl/strings/match.h"

#include "common/core/registry.h"
#include "learner/algorithms/feature_maker.h"
#include "tests/learner/algorithms/rig.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using Stack = std::vector<float>;

// What a stack of 3 must be when a CountingEnvironment shows `newest`.
Stack StackEndingIn(float newest) {
  return {std::max(newest - 2, 0.0F), std::max(newest - 1, 0.0F), newest};
}

void ExpectWholeStacks(const Column& stacks) {
  const std::span<const float> frames = stacks.As<float>();
  for (size_t i = 0; i < frames.size(); i += 3) {
    ASSERT_THAT(frames.subspan(i, 3), ElementsAreArray(StackEndingIn(frames[i + 2]))) << i / 3;
  }
}

TEST(FrameStackTest, APolicyRestartsEachStackWithItsOwnEpisode) {
  LocalPolicy policy(2, LocalPolicy::Mode::kLikeliest);
  const auto file = RandomPolicy(CountingEnvironment(1, 1).spec(), {"frame_stack=3"});
  ASSERT_OK(policy.Load(std::make_shared<PolicyFile>(Must(DecodePolicy(EncodePolicy(*file))))));
  const auto see = [&](float frame, const std::vector<uint8_t>& starts) {
    return Values<float>(
        Must(policy.Act({{kObservation, FloatColumn({2, 1}, {frame, -frame})}}, starts))
            ->at(kObservation));
  };
  EXPECT_THAT(see(1, {1, 1}), ElementsAre(1, 1, 1, -1, -1, -1));
  EXPECT_THAT(see(2, {0, 0}), ElementsAre(1, 1, 2, -1, -1, -2));
  ASSERT_OK(policy.Load(file));
  EXPECT_THAT(see(3, {0, 1}), ElementsAre(1, 2, 3, -3, -3, -3));
  EXPECT_THAT(see(4, {0, 0}), ElementsAre(2, 3, 4, -3, -3, -4));
}

std::unique_ptr<Environment> CrashingCounter() {
  auto environment = std::make_unique<CountingEnvironment>(2, 5);
  environment->crash_at_call = 10;
  return environment;
}

TEST(FrameStackTest, TheLearnerRebuildsStacksAcrossEpisodeAndChunkEnds) {
  for (const int64_t rows : {1, 4, 13}) {
    Rig rig("impala",
            {"frame_stack=3", "envs_per_actor=2", absl::StrCat("impala.rollout_steps=", rows)},
            CrashingCounter());
    for (int i = 0; i < 20; ++i) {
      const Columns chunk = rig.Act();
      ASSERT_THAT(chunk.at(kObservation).shape(), ElementsAre(rows + 1, 2, 1));
      const Tensor frames = View(chunk.at(kObservation));
      const Tensor stacks =
          StackFrames(View(chunk.at("history/obs")), frames, View(chunk.at(kValid)));
      ASSERT_TRUE(Close(stacks.select(2, 2), frames));
      ExpectWholeStacks(ToColumn(stacks));
    }
  }
}

TEST(FrameStackTest, ReplayRebuildsThemAndHasOneItemForEachStep) {
  for (const int64_t rows : {1, 4, 13}) {
    Rig rig("dqn",
            {"frame_stack=3", "envs_per_actor=2", "dqn.n_step=1",
             absl::StrCat("dqn.rollout_steps=", rows)},
            CrashingCounter());
    for (int i = 0; i < 20; ++i) ExpectWholeStacks(rig.Act().at(kObservation));
    EXPECT_EQ(rig.table->stats().items, rig.steps);
  }
}

// So the actor's stacks, that of a chunk's last row too, are replay's.
TEST(FrameStackTest, AnActorsFirstPrioritiesAreTheLearnersErrors) {
  Rig rig("dqn", {"env=catch", "frame_stack=3", "dqn.rollout_steps=4", "dqn.updates_per_policy=1",
                  "dqn.learning_rate=0", "dqn.batch_size=200", "replay.alpha=1",
                  "dqn.normalize_observations=false"});
  for (int i = 0; i < 7; ++i) rig.Act();
  const Learned learned = rig.Learn(rig.Act());
  for (size_t i = 0; i < learned.priorities.size(); ++i) {
    ASSERT_NEAR(rig.drawn.probabilities[i] * rig.drawn.mass, learned.priorities[i], 1e-5) << i;
  }
}

TEST(FrameStackTest, PpoStartsEachBatchAtARatioOfOne) {
  Rig rig("ppo", {"env=sorter", "frame_stack=3", "ppo.rollout_steps=7", "ppo.epochs=1",
                  "ppo.learning_rate=0.01"});
  for (int i = 0; i < 10; ++i) {
    rig.Learn(rig.Act());
    EXPECT_LT(Must(rig.trainer->TakeMetrics()).at("approx_kl"), 1e-10) << i;
  }
}

// Loses a life at steps 2 and 4 of its 6.
struct Mortal final : Environment {
  const EnvSpec& spec() const override { return inner.spec(); }
  int64_t size() const override { return 1; }
  void Seed(int64_t /*index*/, uint64_t /*seed*/) override {}
  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    GR_RETURN_IF_ERROR(inner.Step(moves, actions, result));
    result.life_lost[0] = result.rewards[0] == 2 || result.rewards[0] == 4;
    return absl::OkStatus();
  }
  CountingEnvironment inner{1, 6};
};

TEST(LifeLossTest, EndsTheTargetsAndNotTheEpisode) {
  Rig rig("impala", {"envs_per_actor=1", "impala.rollout_steps=7"}, std::make_unique<Mortal>());
  rig.Publish();
  ASSERT_OK(rig.actor.Serve({}));
  const Chunk& chunk = rig.replay.chunks.front();
  EXPECT_THAT(Values<uint8_t>(chunk.columns.at(kTerminated)), ElementsAre(0, 1, 0, 1, 0, 1, 0));
  EXPECT_THAT(Values<uint8_t>(chunk.columns.at(kValid)), ElementsAre(1, 1, 1, 1, 1, 1, 0));
  EXPECT_THAT(chunk.work.episodes, ElementsAre(testing::Field(&Episode::total_reward, 21)));
}

class PixelsTest : public testing::TestWithParam<std::string> {
 protected:
  static Overrides Game() {
    const Config config = Must(ParseConfig("env: any", Choosing(GetParam())));
    const bool discrete =
        config.algorithm->MakePlan(config, Must(MakeEnvironment({.name = "catch"}, 1))->spec())
            .ok();
    Overrides overrides = {
        discrete ? "env=catch" : "env=catch_continuous", "frame_stack=2",
        "network.image_features=8", "network.hidden=[8]",
        GetParam() + (config.offline() ? ".updates_per_policy=8" : ".rollout_steps=7")};
    if (config.network.layer_norm) overrides.emplace_back("network.layer_norm=false");
    if (config.algorithm->off_policy() || config.offline())
      overrides.push_back(GetParam() + ".batch_size=8");
    return overrides;
  }
};

TEST_P(PixelsTest, ThePublishedConvolutionsAreTheOnesThatLearn) {
  Rig rig(GetParam(), Game());
  const Columns before = rig.Publish()->weights;
  for (int i = 0; i < 3; ++i) rig.Learn(rig.Act());
  const std::string filters = "image/obs.0.weight";
  const Column after = rig.Publish()->weights.at(filters);
  EXPECT_GT(View(before.at(filters)).norm().item<float>(), 1);
  EXPECT_FALSE(after == before.at(filters));
  const std::string owner =
      rig.plan.networks.contains("critic") ? "critic" : rig.plan.policy_network;
  EXPECT_TRUE(after ==
              Must(rig.trainer->Save()).at(absl::StrCat("networks/", owner, "/", filters)));
}

TEST_P(PixelsTest, ResumesBitForBit) {
  Overrides overrides = Game();
  EXPECT_TRUE(ResumesToTheSameBits(GetParam(), overrides, 3));
  overrides.insert(overrides.end(), {"network.encoder=pooled", "network.layer_norm=true"});
  EXPECT_TRUE(ResumesToTheSameBits(GetParam(), overrides, 3));
}

TEST_P(PixelsTest, ThePolicyCentresEachPixelAndGivesEachChannelUnitVariance) {
  Rig rig(GetParam(), Game());
  Tensors seen;
  for (int i = 0; i < 30; ++i) {
    const Columns batch = rig.Act();
    const Tensor frames = View(batch.at(kObservation)).to(at::kFloat);
    seen.push_back(frames.reshape({-1, frames.size(-2), frames.size(-1)}));
    rig.Learn(batch);
  }
  const Tensor all = at::cat(seen);
  const Columns weights = rig.Publish()->weights;
  const Tensor mean = View(weights.at("image/obs.normalized.mean"));
  for (const auto& [name, column] : Must(rig.trainer->Save())) {
    if (!absl::StrContains(name, "obs.normalized.")) continue;
    EXPECT_TRUE(column == weights.at(name.substr(name.find("image/")))) << name;
  }
  const Tensor variance = (all - all.mean(0)).square().mean();
  // The paddle's row is the brightest, so one mean for the whole image would be far out.
  EXPECT_LT((mean.mean(2) - all.mean(0)).square().mean().item<float>(),
            0.4 * all.mean(0).var().item<float>());
  EXPECT_TRUE(
      Close(View(weights.at("image/obs.normalized.variance")) / variance, at::ones({2}), 0.1));
}

// Shows the sorter's observations, and takes the actions of any other environment.
struct Spectator final : Environment {
  explicit Spectator(const std::vector<Space>& actions) { spaces.actions = actions; }
  const EnvSpec& spec() const override { return spaces; }
  int64_t size() const override { return sorter->size(); }
  void Seed(int64_t index, uint64_t seed) override { sorter->Seed(index, seed); }
  absl::Status Step(std::span<const Move> moves, const Columns& /*actions*/,
                    StepResult& result) override {
    return sorter->Step(moves, Allocate(Batched(SchemaOf(sorter->spec().actions), {size()})),
                        result);
  }
  std::unique_ptr<Environment> sorter = Must(MakeEnvironment({.name = "sorter"}, 8));
  EnvSpec spaces = sorter->spec();
};

TEST_P(PixelsTest, LearnsFromEveryLeafOfADict) {
  Rig rig(GetParam(), Game(),
          std::make_unique<Spectator>(Rig(GetParam(), Game()).environment->spec().actions));
  const Columns before = rig.Publish()->weights;
  for (int i = 0; i < 3; ++i) rig.Learn(rig.Act());
  const Columns after = rig.Publish()->weights;
  for (const auto& [name, weight] : after) {
    if (name.ends_with(".weight")) {
      EXPECT_FALSE(weight == before.at(name)) << name;
    }
  }
  EXPECT_THAT(Values<float>(after.at("normalized.mean")), testing::Each(testing::FloatNear(20, 8)));
}

INSTANTIATE_TEST_SUITE_P(All, PixelsTest, testing::ValuesIn(Registry<AlgorithmDefinition>::Names()),
                         [](const auto& name) { return name.param; });

}  // namespace
}  // namespace greenroom
