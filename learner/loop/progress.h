#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/data/chunk.h"

namespace greenroom {

// How far a run has come in its curriculum.
struct StageProgress {
  static constexpr size_t kEpisodes = 100;

  bool is_real() const { return index >= count; }

  int64_t index = 0;
  int64_t count = 0;  // Of the stages before the real task.
  std::string reset_options = "{}";
  int64_t task = 0;  // As LiveSettings has it.
  int64_t first_step = 0;
  std::string measure;         // As CurriculumStage has these two.
  std::optional<size_t> info;  // It is not saved.
  std::deque<double> figures;  // The measure of the last kEpisodes that began in the stage.
};

// A run's counts. They add up across resumes, and go back with a checkpoint.
struct Progress {
  static constexpr size_t kRecentEpisodes = 20;

  void Count(const Work& work);
  void Discard(const Work& work);  // Counts it, as not learned from.

  // How far the run has come. One that takes no steps counts by its updates.
  int64_t position() const { return env_steps > 0 ? env_steps : updates; }

  // Means over the recent episodes. Empty before the first.
  std::optional<double> MeanReturn() const;
  std::optional<double> MeanLength() const;
  std::optional<double> MeanInfo(size_t index) const;
  std::optional<double> MeanReturnOf(size_t policy) const;  // In a game.
  // What stop.return and the best policy go by: the last evaluation if the run has them, and else
  // MeanReturn, once there are kRecentEpisodes of the real task.
  std::optional<double> Score(bool evaluated) const;

  Columns Save() const;
  static absl::StatusOr<Progress> Restore(const Columns& state);

  int64_t env_steps = 0;
  int64_t discarded_steps = 0;  // Those of env_steps that were not learned from.
  int64_t search_steps = 0;     // Simulator steps that searches took. They are not in env_steps.
  int64_t episodes = 0;
  int64_t batches = 0;
  int64_t updates = 0;  // Optimiser steps.
  double train_seconds = 0;
  double wall_seconds = 0;
  std::optional<double> best_score;
  std::optional<double> eval_return;
  int64_t eval_env_steps = 0;  // The position at which that evaluation began.
  std::deque<Episode> recent;  // Only those that began under the present reset options.
  StageProgress stage;
  std::string task;  // What the scores were earned on, as Config::Task.
  // With a pool. It saves these itself.
  std::map<int64_t, Outcomes> new_games;  // By opponent, until the pool takes them.
  std::optional<double> rating;
};

}  // namespace greenroom
