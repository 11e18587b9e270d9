#include "learner/report/return_trend.h"

#include <cmath>
#include <utility>

namespace greenroom {
namespace {

constexpr double kStandardErrors = 2;
constexpr double kRounding = 1e-6;

}  // namespace

bool ReturnTrend::Estimate::Exceeds(const Estimate& other) const {
  return mean - other.mean >
         kStandardErrors * std::sqrt(variance + other.variance) + kRounding * std::abs(mean);
}

ReturnTrend::Period ReturnTrend::Measure(const Progress& progress) {
  const auto count = static_cast<double>(progress.recent.size());
  const auto estimate = [&](auto field) {
    Estimate result;
    for (const Episode& episode : progress.recent) {
      result.mean += static_cast<double>(episode.*field) / count;
    }
    for (const Episode& episode : progress.recent) {
      result.variance += std::pow((static_cast<double>(episode.*field) - result.mean) / count, 2);
    }
    return result;
  };
  return {estimate(&Episode::total_reward), estimate(&Episode::length)};
}

void ReturnTrend::NoteStart(const Progress& progress) {
  if (!start_ && progress.recent.size() >= Progress::kRecentEpisodes) {
    start_ = Measure(progress).reward;
  }
}

void ReturnTrend::Sample(const Progress& progress) {
  NoteStart(progress);
  const Period sample = Measure(progress);
  const auto count = static_cast<double>(++samples_);
  // Samples may share their episodes, so more of them do not make the variance smaller.
  const auto blend = [&](Estimate& average, const Estimate& next) {
    average.mean += (next.mean - average.mean) / count;
    average.variance += (next.variance - average.variance) / count;
  };
  blend(current_.reward, sample.reward);
  blend(current_.length, sample.length);
}

void ReturnTrend::EndPeriod() {
  if (!best_ || current_.reward.mean > best_->mean) best_ = current_.reward;
  periods_.push_back(std::exchange(current_, Period()));
  if (periods_.size() > kPeriods) periods_.pop_front();
  samples_ = 0;
}

ReturnTrend::Kind ReturnTrend::Judge() const {
  if (periods_.size() < kPeriods || !start_ || !best_) return Kind::kUnknown;
  const Period& first = periods_.front();
  const Estimate& now = periods_.back().reward;
  if (now.Exceeds(first.reward) || periods_.back().length.Exceeds(first.length)) {
    return Kind::kRising;
  }
  // What an untrained policy scores is not known after a resume, so the gain counts from 0.
  const double gain = began_untrained_ ? best_->mean - start_->mean : std::abs(best_->mean);
  const bool had_gained = !began_untrained_ || best_->Exceeds(*start_);
  if (had_gained && best_->Exceeds(now) && best_->mean - now.mean > gain / 2) return Kind::kFallen;
  if (!began_untrained_) return Kind::kInherited;
  return now.Exceeds(*start_) ? Kind::kLearned : Kind::kFlat;
}

}  // namespace greenroom
