// Whether a run's episodes are getting better, by more than chance would make them.
#pragma once

#include <deque>
#include <optional>

#include "learner/loop/progress.h"

namespace greenroom {

class ReturnTrend {
 public:
  enum class Kind : uint8_t {
    kUnknown,    // Too little has been seen.
    kRising,     // The return is, or the episodes' length, which in many games rises first.
    kLearned,    // Level, and above where it began.
    kInherited,  // Level, in a run that began with trained weights. It may be good or bad.
    kFlat,       // No better than at the start.
    kFallen,     // It has lost over half of what it had gained.
  };

  // How many periods make the window that it judges.
  static constexpr size_t kPeriods = 4;

  explicit ReturnTrend(bool began_untrained) : began_untrained_(began_untrained) {}

  // Call it often: a quick task may be solved before the first sample.
  void NoteStart(const Progress& progress);
  // Adds the recent episodes, of which there must be some, to the current period.
  void Sample(const Progress& progress);
  void EndPeriod();  // It must have a sample.

  Kind Judge() const;

 private:
  // A mean over the recent episodes, and the variance of that mean.
  struct Estimate {
    bool Exceeds(const Estimate& other) const;

    double mean = 0;
    double variance = 0;
  };
  struct Period {
    Estimate reward;
    Estimate length;
  };

  static Period Measure(const Progress& progress);

  bool began_untrained_;
  std::optional<Estimate> start_;
  std::optional<Estimate> best_;
  std::deque<Period> periods_;
  Period current_;
  int64_t samples_ = 0;
};

}  // namespace greenroom
