// Why a run does not learn, and what to change. docs/watching.md lists the signs.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "learner/config.h"
#include "learner/loop/trainer.h"
#include "learner/report/return_trend.h"

namespace greenroom {

// Each sign is also seen in healthy runs, so it counts only if it lasts for a whole window of
// periods, and the return gives cause to worry.
class LearningAdvisor {
 public:
  // `progress` is the run's as this learner starts.
  LearningAdvisor(const Config& config, const Plan& plan, const Progress& progress);

  void NoteEpisodes(const Progress& progress) { trend_.NoteStart(progress); }
  void NoteLine(const Progress& progress, const MetricValues& training);

  // One sentence, or empty if nothing is known to be wrong.
  const std::string& advice() const { return advice_; }

 private:
  struct Sum {
    double total = 0;
    double count = 0;
  };
  // Of a metric's means in the window's periods. All are NaN if one lacks it, and so pass no test.
  struct Range {
    double least = 0;
    double most = 0;
    double latest = 0;
  };

  Range RangeOf(const std::string& metric) const;
  std::string Key(const std::string& option) const;
  std::string RateKey(const std::string& gradient) const;

  // Each is empty, or a finding and its remedy.
  std::string Advise(int64_t env_steps) const;
  std::string DeadUnits(double limit) const;
  std::string Gradients() const;
  std::string ExtremeEntropy() const;
  std::string RandomPolicy() const;
  std::string PoorValues() const;

  std::string algorithm_;
  Json options_;  // The algorithm's.
  bool can_add_layer_norm_;
  double initial_std_;
  int64_t patience_;         // The steps for which a healthy run may show no progress.
  double most_entropy_ = 0;  // Of the discrete actions.
  double box_numbers_ = 0;   // In the others.

  ReturnTrend trend_;
  std::deque<MetricValues> periods_;
  MetricValues first_period_;
  std::string advice_;

  // The current period:
  std::map<std::string, Sum> sums_;
  int64_t lines_ = 0;
  int64_t start_updates_;
  int64_t start_episodes_;
};

}  // namespace greenroom
