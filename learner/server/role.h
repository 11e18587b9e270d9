#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "common/os/run_folder.h"
#include "common/rpc/transport.h"
#include "learner/group/placement.h"
#include "learner/inference/engine.h"
#include "learner/loop/cluster.h"
#include "learner/loop/trainer.h"

namespace greenroom {

struct LearnerRole {
  ListenFlags listen;
  bool stay = false;  // Idle, and do not return, when the run has finished.
  bool on_gpu = false;
  TrainerFactory make_trainer;
  std::function<Workplace()> find_workplace;  // In its place, if there are several learners.
  EngineFactory make_engine;                  // For `inference: learner`.
  // Set for an inline run.
  std::function<absl::StatusOr<std::unique_ptr<Cluster>>(const RunFolder::Claim&)> make_cluster;
  // Pages to serve beside the metrics. `status` is thread-safe, and outlives them.
  std::function<std::vector<Page>(std::function<v1::RunStatus()> status)> make_pages;
};

// `greenroom learner`: takes over the run in `folder`, and trains until it ends or `stop`. If the
// run has finished, it only says so to whoever comes. If it loses a follower, it takes the run over
// anew. `config` gets the changes that `greenroom set` has made to the run.
absl::Status RunLearner(Config& config, const RunFolder& folder, const LearnerRole& role,
                        const std::stop_token& stop);

}  // namespace greenroom
