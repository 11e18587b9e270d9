// The learner's loop, with inline actors, files in memory and a trainer that only counts.
#include "learner/loop/learner.h"

#include "cli/learner/inline_cluster.h"
#include "common/core/registry.h"
#include "common/data/safetensors.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"
#include "tests/support/memory_file_system.h"

namespace greenroom {
namespace {

// Episodes of 5 steps that earn 15, in batches of 6 episodes.
constexpr const char* kConfig = R"(
env: counting
algorithm: ppo
actors: 3
envs_per_actor: 2
ppo: {rollout_steps: 6, reward_clipping: clamp_one}
checkpoint: {every_seconds: 1e-9, keep: 2}
)";

class CountingTrainer final : public Trainer {
 public:
  CountingTrainer(const Plan& plan, std::function<bool(int64_t)> on_batch)
      : weights_(RandomPolicy(plan.policy.spec, {"network.hidden=[64, 64]"})->weights),
        on_batch_(std::move(on_batch)) {}

  std::string device() const override { return "cpu"; }
  absl::StatusOr<Learned> Learn(std::span<const Columns> /*parts*/,
                                int64_t /*env_steps*/) override {
    sound_ = on_batch_(++batches_);
    GR_RETURN_IF_ERROR(fault);
    return Learned{10};
  }
  absl::StatusOr<Columns> PolicyWeights() override { return weights_; }
  absl::StatusOr<MetricValues> TakeMetrics() override { return MetricValues{{"loss", 1}}; }
  absl::StatusOr<bool> IsSound() override { return sound_; }
  absl::StatusOr<Columns> Save() override {
    return Columns{{"batches", Column::Of(std::array{batches_})}};
  }
  absl::Status Restore(const Columns& state) override {
    batches_ = state.at("batches").As<int64_t>()[0];
    return absl::OkStatus();
  }

  absl::Status fault;  // Of every batch.

 private:
  Columns weights_;
  std::function<bool(int64_t)> on_batch_;
  int64_t batches_ = 0;
  bool sound_ = true;
};

// Does its work when a batch is collected, as if a device had been busy with it until then.
class OverlappingTrainer final : public Trainer {
 public:
  OverlappingTrainer(const Plan& plan, size_t& most_begun)
      : weights_(Allocate(Must(InferTypes(plan.policy)).weights)), most_begun_(most_begun) {}

  std::string device() const override { return "cuda:0"; }
  bool overlaps() const override { return true; }
  absl::Status Begin(std::span<const Columns> parts, int64_t /*env_steps*/) override {
    begun_.push_back(parts.front().at(kWeight).shape().back());
    most_begun_ = std::max(most_begun_, begun_.size());
    return absl::OkStatus();
  }
  absl::StatusOr<Collected> Collect() override {
    Collected collected = {{1, std::vector<float>(begun_.at(0), 1)}, true, weights_};
    begun_.pop_front();
    ++batches_;
    return collected;
  }
  absl::StatusOr<Learned> Learn(std::span<const Columns> /*parts*/,
                                int64_t /*env_steps*/) override {
    return Failed("Learn would stall the device");
  }
  absl::StatusOr<Columns> PolicyWeights() override { return weights_; }
  absl::StatusOr<MetricValues> TakeMetrics() override { return MetricValues(); }
  absl::StatusOr<bool> IsSound() override { return true; }
  absl::StatusOr<Columns> Save() override {
    EXPECT_THAT(begun_, testing::IsEmpty());
    return Columns{{"batches", Column::Of(std::array{batches_})}};
  }
  absl::Status Restore(const Columns& /*state*/) override { return absl::OkStatus(); }

 private:
  Columns weights_;
  size_t& most_begun_;
  std::deque<int64_t> begun_;  // The items in each.
  int64_t batches_ = 0;
};

class LearnerTest : public testing::Test {
 protected:
  // After the tests that walk the registry have listed it.
  static void SetUpTestSuite() {
    if (Registry<BuiltinEnvironment>::Find("counting") != nullptr) return;
    Registry<BuiltinEnvironment>::Add("counting", {[](const EnvConfig&, int64_t size) {
                                        return std::make_unique<CountingEnvironment>(size, 5);
                                      }});
  }

  LearnerTest() { CHECK_OK(folder.Create("")); }

  absl::Status Train(const std::vector<std::string>& overrides) {
    return Train(overrides, [&](const Config&, const Plan& plan) {
      return std::make_unique<CountingTrainer>(plan, on_batch);
    });
  }

  absl::Status Train(const std::vector<std::string>& overrides,
                     const TrainerFactory& make_trainer) {
    const Config config = Must(ParseConfig(kConfig, overrides));
    const RunFolder::Claim claim = Must(folder.TakeOver());
    GR_ASSIGN_OR_RETURN(std::optional<Checkpoint> checkpoint, store.Recover());
    const auto cluster = Must(InlineCluster::Make(config, claim.run_id, claim.incarnation, "", {}));
    return Learner({config, folder, claim.incarnation, *cluster, make_trainer, board,
                    interrupt.get_token(), finish.get_token()},
                   std::move(checkpoint))
        .Run();
  }

  Json Summary() { return Must(ParseJson(disk.files[folder.summary()])); }
  Checkpoint Latest() { return Must(store.Recover()).value(); }

  MemoryFileSystem disk;
  RunFolder folder{"run", disk};
  CheckpointStore store{folder};
  ReportBoard board;
  std::stop_source interrupt;
  std::stop_source finish;
  std::function<bool(int64_t)> on_batch = [](int64_t) {
    return true;
  };  // False spoils the weights.
};

TEST_F(LearnerTest, CountsStepsEpisodesAndRawReturnsAndLearnsFromTheLastBatch) {
  ASSERT_OK(Train({"stop.steps=121"}));
  const Json summary = Summary();
  EXPECT_EQ(summary["env_steps"], 150);
  EXPECT_EQ(summary["episodes"], 30);
  EXPECT_EQ(summary["updates"], 50);
  EXPECT_EQ(summary["discarded_steps"], 0);
  EXPECT_EQ(summary["mean_return"], 15);
  EXPECT_EQ(summary["stop_reason"], "steps");
  EXPECT_EQ(disk.files[folder.finished()], "steps\n");
  EXPECT_THAT(Must(disk.List(folder.checkpoints())),
              testing::ElementsAre("000000000040.safetensors", "000000000050.safetensors",
                                   "best.safetensors"));
  EXPECT_EQ(Must(store.LoadPolicy("latest")).version, (PolicyVersion{1, 5}));
  EXPECT_EQ(Must(store.LoadPolicy("40")).version.number, 4);
  EXPECT_ERROR(store.LoadPolicy("30"), "choose from latest, best, 40, 50");
}

TEST_F(LearnerTest, ATrainerThatOverlapsIsKeptOneBatchAheadAndSavedOnlyWhenIdle) {
  // The second run resumes the first, and saves after every batch.
  for (const auto& [seconds, depth] : {std::pair("1e9", 2), std::pair("1e-9", 1)}) {
    size_t most_begun = 0;
    ASSERT_OK(Train(
        {"algorithm=dqn", "dqn.batch_size=4", "dqn.updates_per_policy=1", "replay.min_size=20",
         "eval.every_steps=0", absl::StrCat("stop.steps=", 1000 / depth),
         absl::StrCat("checkpoint.every_seconds=", seconds)},
        [&](const Config&, const Plan& plan) {
          return std::make_unique<OverlappingTrainer>(plan, most_begun);
        }));
    EXPECT_EQ(most_begun, depth);
    EXPECT_EQ(Summary()["stop_reason"], "steps");
    if (depth == 2) {
      EXPECT_EQ(Latest().trainer.at("batches").As<int64_t>()[0], Summary()["updates"]);
    }
  }
}

TEST_F(LearnerTest, TheReturnIsAbsentBeforeTheFirstEpisode) {
  ASSERT_OK(Train({"stop.steps=1", "ppo.rollout_steps=2"}));
  EXPECT_FALSE(Summary().contains("mean_return"));
  EXPECT_FALSE(Must(ParseJson(disk.files[folder.metrics()])).contains("mean_return"));
}

TEST_F(LearnerTest, StopsOnAReturnOnlyWithTwentyEpisodes) {
  ASSERT_OK(Train({"stop.return=15"}));
  EXPECT_EQ(Summary()["episodes"], 24);
  EXPECT_EQ(Summary()["stop_reason"], "return");
}

TEST_F(LearnerTest, AnEvaluatorDecidesTheReturnAndCountsNoSteps) {
  ASSERT_OK(Train({"stop.return=15", "eval.every_steps=50", "eval.episodes=3"}));
  EXPECT_EQ(Summary()["eval_return"], 15);
  EXPECT_EQ(Summary()["eval_env_steps"], 60);
  EXPECT_EQ(Summary()["episodes"], 18);
  EXPECT_EQ(Must(store.LoadPolicy("best")).version.number, 2);
}

TEST_F(LearnerTest, ABatchThatIsBrokenOffIsSavedAndOneThatFailsIsNot) {
  const auto end_with = [&](const absl::Status& fault) {
    return Train({}, [&](const Config&, const Plan& plan) {
      auto trainer = std::make_unique<CountingTrainer>(plan, on_batch);
      trainer->fault = fault;
      return trainer;
    });
  };
  EXPECT_ERROR(end_with(Failed("out of memory")), "out of memory");
  EXPECT_EQ(Latest().trainer.at("batches").As<int64_t>()[0], 0);

  on_batch = [&](int64_t) { return interrupt.request_stop(); };
  ASSERT_OK(end_with(BrokenOffError()));
  EXPECT_EQ(Latest().trainer.at("batches").As<int64_t>()[0], 1);
  EXPECT_EQ(Summary()["stop_reason"], "signal");
}

TEST_F(LearnerTest, ASignalSavesWithoutFinishingAndARequestFinishes) {
  on_batch = [&](int64_t batch) {
    if (batch == 2) interrupt.request_stop();
    if (batch == 5) finish.request_stop();
    return true;
  };
  ASSERT_OK(Train({"checkpoint.every_seconds=1e6"}));
  EXPECT_FALSE(folder.IsFinished());
  EXPECT_EQ(Latest().progress.env_steps, 60);
  interrupt = {};
  ASSERT_OK(Train({}));
  EXPECT_EQ(Summary()["stop_reason"], "requested");
  EXPECT_EQ(Summary()["env_steps"], 150);
  EXPECT_EQ(Latest().policy.version, (PolicyVersion{2, 5}));
  EXPECT_TRUE(folder.IsFinished());
}

TEST_F(LearnerTest, CountersPassThirtyTwoBits) {
  ASSERT_OK(Train({"stop.steps=1"}));
  Checkpoint checkpoint = Latest();
  checkpoint.progress.env_steps = checkpoint.progress.updates = (int64_t{1} << 32) - 1;
  ASSERT_OK(store.Save(checkpoint, 2));
  ASSERT_OK(Train({"stop.steps=4294967296"}));
  EXPECT_EQ(Latest().progress.env_steps, 4294967295 + 30);
  EXPECT_EQ(Latest().progress.updates, 4294967295 + 10);
}

TEST_F(LearnerTest, SpoiledWeightsAreNeitherPublishedNorSaved) {
  on_batch = [](int64_t batch) { return batch < 3; };
  EXPECT_ERROR(Train({}), "NaN or infinite while learning counting at step 90");
  EXPECT_EQ(Latest().progress.batches, 2);
  EXPECT_EQ(Must(store.LoadPolicy("latest")).version.number, 2);
  EXPECT_EQ(disk.files[folder.finished()], "error\n");
}

TEST_F(LearnerTest, TrainingOutlastsAFullDisk) {
  on_batch = [&](int64_t batch) {
    disk.full = batch == 2;
    return true;
  };
  ASSERT_OK(Train({"stop.steps=90", "report_seconds=1e-9"}));
  EXPECT_EQ(Latest().progress.batches, 3);
  const std::string& metrics = disk.files[folder.metrics()];
  EXPECT_EQ(Must(ParseJson(metrics.substr(metrics.rfind('\n', metrics.size() - 2))))["env_steps"],
            90);
}

TEST_F(LearnerTest, ADamagedCheckpointYieldsToTheOneBefore) {
  ASSERT_OK(Train({"stop.steps=60"}));
  disk.files["run/checkpoints/000000000020.safetensors"].back() ^= 1;
  EXPECT_EQ(Latest().progress.updates, 10);
  EXPECT_TRUE(disk.Exists("run/checkpoints/000000000020.safetensors.damaged"));
  disk.files["run/checkpoints/000000000010.safetensors"].clear();
  EXPECT_ERROR(Train({}), "every checkpoint is damaged");
}

TEST_F(LearnerTest, ANewerCheckpointIsRefusedAndNotSkipped) {
  ASSERT_OK(Train({"stop.steps=60"}));
  disk.files["run/checkpoints/000000000020.safetensors"] =
      EncodeArchive({"greenroom.checkpoint", 2}, {}, {});
  EXPECT_ERROR(Train({}), "greenroom.checkpoint version 2 needs a newer Greenroom");
}

}  // namespace
}  // namespace greenroom
