#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "learner/games/pool.h"
#include "learner/loop/average.h"
#include "learner/loop/change_requests.h"
#include "learner/loop/cluster.h"
#include "learner/loop/curriculum.h"
#include "learner/loop/feed.h"
#include "learner/loop/trainer.h"
#include "learner/report/reporter.h"
#include "learner/store/checkpoints.h"

namespace greenroom {

// The learner's loop: gather a batch, learn, publish, and now and then report and save. It knows no
// socket and no LibTorch.
class Learner {
 public:
  // All that these refer to must outlive the learner.
  struct Parts {
    const Config& config;
    RunFolder folder;  // Already taken over.
    int64_t incarnation = 0;
    Cluster& cluster;
    TrainerFactory make_trainer;
    ReportBoard& board;
    std::stop_token interrupt;  // Saves and returns, and leaves the run to be resumed.
    std::stop_token finish;     // Saves and ends the run.
    bool on_gpu = false;
    ChangeRequests* changes = nullptr;
  };

  // Goes on from `checkpoint`, if there is one.
  Learner(Parts parts, std::optional<Checkpoint> checkpoint);

  // Trains until there is a reason to stop. However it ends, it saves what is sound and writes the
  // summary, and, unless it was interrupted, the `finished` marker.
  absl::Status Run();

 private:
  absl::Status Train();
  absl::Status Start(const EnvSpec& spec);
  absl::StatusOr<bool> FollowTask();
  absl::Status FollowCurriculum();
  absl::Status ServeChanges();
  absl::Status FollowChange(const Json& changes);
  void Announce();
  absl::Status Learn();
  absl::Status KeepUnfinishedBatch();
  absl::Status CollectUntil(int64_t left);
  void FollowEvaluations();
  void ConsiderForBest(std::shared_ptr<const PolicyFile> policy);
  absl::Status Publish(bool sound, Columns weights);
  void FollowPool();
  absl::Status DoPeriodicWork();
  absl::Status WriteMetrics();
  absl::Status Save();
  absl::Status SaveIfPossible();
  absl::Status SaveBest();
  absl::Status WriteCheckpoint();
  absl::Status End(absl::Status outcome);
  std::optional<double> Score() const { return progress_.Score(config_.eval.every_steps > 0); }
  void UpdateClocks();
  std::string StopReason() const;  // Empty if there is none.
  std::string WaitingFor() const;

  const Parts parts_;
  Config config_;  // Its own, since it may change.
  Cluster& cluster_;
  const CheckpointStore checkpoints_;
  std::optional<Checkpoint> resumed_;
  Progress progress_;
  const Progress progress_at_start_;
  const double start_time_;
  Reporter reporter_;
  Pool pool_;
  Curriculum curriculum_;

  Plan plan_;
  std::unique_ptr<Trainer> trainer_;
  bool trainer_is_sound_ = false;  // Known to be, and so fit to save.
  int64_t uncollected_ = 0;        // Batches that it has begun.
  bool broke_off_ = false;
  double busy_since_ = 0;
  std::unique_ptr<Feed> feed_;
  std::shared_ptr<const PolicyFile> policy_;  // The actors'.
  Average result_{config_, progress_};        // To evaluate and save.
  std::shared_ptr<const PolicyFile> unsaved_best_;
  std::shared_ptr<const PolicyFile> under_evaluation_;
  std::shared_ptr<const PolicyFile> eval_opponent_;
  int64_t evaluation_step_;  // When the last evaluation began. It is that evaluation's id too.
  std::string environment_;  // For policy files.
  std::string wrapper_statistics_;  // The same.
  std::optional<double> human_return_;
  double next_folder_check_ = 0;
  double last_save_time_;
};

}  // namespace greenroom
