#include "learner/report/learning_advisor.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "learner/encoder.h"

namespace greenroom {
namespace {

// The least that a period holds.
constexpr int64_t kLines = 2;
constexpr int64_t kUpdates = 250;
constexpr int64_t kEpisodes = 5;

constexpr int64_t kPatience = 100'000;
constexpr int64_t kPatienceWithImages = 500'000;

constexpr double kManyDead = 0.5;
constexpr double kNearlyAllDead = 0.9;
constexpr double kVanishedNorm = 1e-6;
constexpr double kNormGrowth = 100;
constexpr double kCollapsedShare = 0.02;  // Of the most entropy, or of the first deviation.
constexpr double kRandomShare = 0.995;
constexpr double kDeviationGrowth = 3;
constexpr double kPoorFit = 0.05;
constexpr double kTinyRate = 1e-5;

}  // namespace

LearningAdvisor::LearningAdvisor(const Config& config, const Plan& plan, const Progress& progress)
    : algorithm_(config.algorithm_name),
      options_(config.ToJson().value(algorithm_, Json::object())),
      can_add_layer_norm_(!config.ToJson().at("network").value("layer_norm", true)),
      initial_std_(config.network.initial_std),
      patience_(HasCostlyEncoder(plan.policy.graph) ? kPatienceWithImages : kPatience),
      trend_(progress.updates == 0 && config.init_from.empty()),
      start_updates_(progress.updates),
      start_episodes_(progress.episodes) {
  for (const Space& space : plan.policy.spec.actions) {
    if (space.discrete()) {
      most_entropy_ += std::log(static_cast<double>(space.count));
    } else if (space.multi_discrete()) {
      for (const int64_t count : space.counts)
        most_entropy_ += std::log(static_cast<double>(count));
    } else {
      box_numbers_ += static_cast<double>(HeadWidth(space));
    }
  }
}

void LearningAdvisor::NoteLine(const Progress& progress, const MetricValues& training) {
  if (progress.recent.empty()) return;
  trend_.Sample(progress);
  for (const auto& [name, value] : training) {
    if (!std::isfinite(value)) continue;
    sums_[name].total += value;
    sums_[name].count += 1;
  }
  ++lines_;
  if (lines_ < kLines || progress.updates - start_updates_ < kUpdates ||
      progress.episodes - start_episodes_ < kEpisodes) {
    return;
  }
  trend_.EndPeriod();
  MetricValues& means = periods_.emplace_back();
  for (const auto& [name, sum] : sums_) means[name] = sum.total / sum.count;
  if (periods_.size() == 1) first_period_ = means;
  if (periods_.size() > ReturnTrend::kPeriods) periods_.pop_front();
  sums_.clear();
  lines_ = 0;
  start_updates_ = progress.updates;
  start_episodes_ = progress.episodes;
  advice_ = Advise(progress.env_steps);
}

LearningAdvisor::Range LearningAdvisor::RangeOf(const std::string& metric) const {
  Range range = {INFINITY, -INFINITY, NAN};
  for (const MetricValues& period : periods_) {
    const auto found = period.find(metric);
    if (found == period.end()) return {NAN, NAN, NAN};
    const double mean = found->second;
    range = {std::min(range.least, mean), std::max(range.most, mean), mean};
  }
  return range;
}

std::string LearningAdvisor::Key(const std::string& option) const {
  return absl::StrCat(algorithm_, ".", option);
}

std::string LearningAdvisor::RateKey(const std::string& gradient) const {
  const bool own_rate = gradient == "critic_grad_norm" && options_.contains("critic_learning_rate");
  return Key(own_rate ? "critic_learning_rate" : "learning_rate");
}

std::string LearningAdvisor::Advise(int64_t env_steps) const {
  using enum ReturnTrend::Kind;
  const ReturnTrend::Kind trend = trend_.Judge();
  if (trend == kUnknown || trend == kRising) return "";
  // The first episodes to end are the short ones, so a policy that cannot move may seem to gain.
  const bool frozen = RangeOf("learning_rate").most < kTinyRate && !RandomPolicy().empty();
  if (trend == kLearned && !frozen) return "";
  const bool stuck = trend != kInherited;
  // The milder signs are also those of a healthy run's first steps.
  const bool overdue = env_steps >= patience_;
  // Causes come before their effects.
  std::string finding = DeadUnits(stuck && overdue ? kManyDead : kNearlyAllDead);
  if (finding.empty() && stuck) finding = ExtremeEntropy();
  if (finding.empty() && stuck) finding = Gradients();
  if (finding.empty() && overdue) finding = RandomPolicy();
  if (finding.empty() && stuck && overdue) finding = PoorValues();
  if (finding.empty()) return "";
  return absl::StrCat(trend == kFallen ? "The return has fallen" : "The return is not rising",
                      ", and ", finding, ".");
}

std::string LearningAdvisor::DeadUnits(double limit) const {
  if (const Range dead = RangeOf("dead_units"); dead.least >= limit) {
    return absl::StrFormat(
        "%.0f%% of the ReLU units are dead: start again with a lower %s%s%s", 100 * dead.latest,
        Key("learning_rate"),
        options_.contains("critic_learning_rate") ? " and " + Key("critic_learning_rate") : "",
        can_add_layer_norm_ ? ", or with network.layer_norm=true" : "");
  }
  return "";
}

std::string LearningAdvisor::Gradients() const {
  for (const char* name : {"grad_norm", "critic_grad_norm", "actor_grad_norm"}) {
    const Range norm = RangeOf(name);
    if (norm.most < kVanishedNorm) {
      return absl::StrFormat(
          "the gradient has vanished (%s is %.2g): check that the rewards vary, and if they do, "
          "start again with a lower %s",
          name, norm.latest, RateKey(name));
    }
    const auto first = first_period_.find(name);
    // A gradient that was nothing until the first reward has not exploded.
    if (first != first_period_.end() && norm.least > kNormGrowth * std::max(1.0, first->second)) {
      return absl::StrFormat("%s has grown from %.3g to %.3g: lower %s", name, first->second,
                             norm.latest, RateKey(name));
    }
  }
  return "";
}

std::string LearningAdvisor::ExtremeEntropy() const {
  // SAC holds its entropy at a target, and that of mixed actions cannot be split into its parts.
  if (!options_.contains("entropy_weight") || (most_entropy_ > 0) == (box_numbers_ > 0)) return "";
  const Range entropy = RangeOf("entropy");
  // That of Gaussians whose deviation is `factor` times the first.
  const auto gaussian = [&](double factor) {
    return box_numbers_ *
           std::log(factor * initial_std_ * std::sqrt(2 * std::numbers::pi * std::numbers::e));
  };
  const bool boxes = box_numbers_ > 0;
  if (entropy.most < (boxes ? gaussian(kCollapsedShare) : kCollapsedShare * most_entropy_)) {
    return absl::StrFormat(
        "the policy has stopped exploring (entropy is %.3f, from %.3f untrained): start again with "
        "a lower %s or a higher %s",
        entropy.latest, boxes ? gaussian(1) : most_entropy_, Key("learning_rate"),
        Key("entropy_weight"));
  }
  if (boxes && entropy.least > gaussian(kDeviationGrowth)) {
    return absl::StrFormat(
        "noise drowns the actions (entropy is %.3f, from %.3f untrained): lower %s, and %s if it "
        "is above 0",
        entropy.latest, gaussian(1), Key("learning_rate"), Key("entropy_weight"));
  }
  return "";
}

std::string LearningAdvisor::RandomPolicy() const {
  if (!options_.contains("entropy_weight") || most_entropy_ == 0 || box_numbers_ > 0) return "";
  if (const Range entropy = RangeOf("entropy"); entropy.least > kRandomShare * most_entropy_) {
    return absl::StrFormat(
        "the policy still acts at random (entropy is %.3f of at most %.3f): raise %s%s",
        entropy.latest, most_entropy_, Key("learning_rate"),
        RangeOf("learning_rate").most < kTinyRate
            ? ""
            : ", lower " + Key("entropy_weight") + ", or check that actions change the rewards");
  }
  return "";
}

std::string LearningAdvisor::PoorValues() const {
  if (const Range fit = RangeOf("explained_variance"); fit.most < kPoorFit) {
    return absl::StrFormat(
        "the values predict nothing (explained_variance is %.2f): %s", fit.latest,
        RangeOf("learning_rate").most < kTinyRate
            ? "raise " + Key("learning_rate")
            : "lower " + Key("learning_rate") +
                  ", or check that the observations show what the rewards depend on");
  }
  return "";
}

}  // namespace greenroom
