// A run's options. docs/config.md lists them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/os/file_system.h"
#include "envs/env_config.h"
#include "learner/games/options.h"
#include "learner/network_builder.h"
#include "learner/plan.h"
#include "policy/acting/exploration.h"
#include "replay/table/table_options.h"

namespace greenroom {

struct Config {
  // Reads `layers` in order, each overriding those before it, and fills in every default. A
  // schedule that lasts for all of the first layer's run lasts for all of a longer one.
  static absl::StatusOr<Config> FromSettings(const std::vector<Setting>& layers);

  // Reads a YAML file, and then "key=value" overrides. Pickled code is looked for beside it.
  static absl::StatusOr<Config> Load(const Path& file, const std::vector<std::string>& overrides,
                                     FileSystem& files = Disk());

  // The tables of docs/config.md.
  static std::string Reference();

  // Every option but run_dir, so that training from it starts a like run.
  std::string ToYaml() const;
  Json ToJson() const;  // With run_dir.

  // Names the options that differ from `stored` and that a resumed run cannot change.
  absl::Status CheckCanResume(const Config& stored) const;

  // The values that differ from those of `before`, by their dotted keys.
  Json ChangesFrom(const Config& before) const;
  // Whether a running learner can follow a change of `key`.
  bool IsLive(std::string_view key) const;
  // Gives such a key its value in `other`. Copies of a config share the algorithm's options.
  void TakeLive(std::string_view key, const Config& other);

  // Refuses to train past the step at which a learning rate or a clip reaches 0.
  absl::Status CheckKeepsLearning() const;

  EnvConfig EvalEnvironment() const;
  // In a game: whether evaluations have an opponent, and its run or file, unless it plays at
  // random.
  bool EvaluatesOneSide() const { return eval.against != "auto" && eval.against != "self"; }
  std::string EvalOpponent() const {
    return EvaluatesOneSide() && eval.against != "random" ? eval.against : "";
  }
  bool offline() const { return algorithm && algorithm->offline(); }
  // Where the run ends, in what its schedules count: steps, or offline, updates.
  std::optional<int64_t> Length() const { return offline() ? stop.updates : stop.steps; }
  std::string Task() const;                   // All that makes one score comparable with another.
  std::optional<double> HumanReturn() const;  // The return that stop.human_score stands for.
  int64_t FrameStack() const { return frame_stack.value_or(env.IsAtari() ? 4 : 1); }
  int64_t QueueBytes() const { return replay.table.max_bytes.value_or(int64_t{1} << 30); }
  // One shard's part of the table. It has no limiter, since the learner's covers them all.
  TableOptions ShardTable(int64_t shards) const;
  // The same for each of a game's `policies`, which share the capacity evenly.
  TableSet ShardTables(int64_t shards, int64_t policies) const;

  std::vector<Setting> settings;  // What it was read from.
  std::string preset = "auto";    // It stays so until the environment is known.
  EnvConfig env;
  std::vector<Json> curriculum;
  std::optional<int64_t> frame_stack;
  std::string algorithm_name;
  std::shared_ptr<Algorithm> algorithm;
  int64_t actors = 1;
  int64_t envs_per_actor = 16;
  std::string device = "auto";
  std::string precision = "float32";
  int64_t learners = 1;
  std::string inference = "actor";
  int64_t seed = 1;
  std::string run_dir;
  double report_seconds = 1;
  std::optional<int64_t> report_steps;
  NetworkOptions network;
  ExplorationOptions exploration;
  AgentOptions agents;
  SelfPlayOptions self_play;
  struct {
    TableOptions table;  // For all the shards together.
    int64_t shards = 1;
    Schedule beta = Schedule::Constant(0.4);
    std::optional<double> hindsight;
    double demonstration_share = 0.5;
  } replay;
  struct {
    int64_t every_steps = 0;
    int64_t episodes = 10;
    Json env_args = Json::object();
    Json reset_options = Json::object();
    bool deterministic = true;
    std::string against = "auto";
  } eval;
  struct {
    std::optional<int64_t> threads;
    bool fused = true;
    bool graphs = true;
    double nccl_timeout_seconds = 300;
    bool nccl_trusted_network = false;
    std::optional<int64_t> inference_batch;
    double inference_wait_seconds = 0.002;
  } learner;
  struct {
    std::optional<int64_t> steps;
    std::optional<int64_t> updates;
    std::optional<double> seconds;
    std::optional<double> mean_return;
    std::optional<double> human_score;
  } stop;
  struct {
    double every_seconds = 30;
    int64_t keep = 3;
  } checkpoint;
  bool insecure = false;
  std::string init_from;
  std::string demonstrations;
  double restart_frozen_seconds = 60;
  // For deploy/cluster, which checks what is inside the maps.
  struct {
    std::string target = "local";
    std::vector<Json> hosts;
    std::vector<std::string> files;
    std::string setup;
    Json ssh = Json::object();
    Json slurm = Json::object();
    Json kubernetes = Json::object();
    Json compose = Json::object();
  } deploy;
};

}  // namespace greenroom
