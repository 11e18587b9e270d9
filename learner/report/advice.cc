#include "learner/report/advice.h"

#include <cmath>
#include <vector>

#include "absl/strings/str_join.h"

#include "learner/encoder.h"
#include "learner/route.h"

namespace greenroom {
namespace {

// Of the learner's time.
constexpr double kBusyShare = 0.5;
constexpr double kFullShare = 0.9;
constexpr double kIdleShare = 0.1;
constexpr double kDrawingShare = 0.3;
// Of the cores' time.
constexpr double kNoCoreLeftShare = 0.9;

std::string Percent(double share) { return absl::StrCat(std::lround(100 * share), "%"); }

std::string OutOfCores(const Report& report) {
  return absl::StrCat("The learner's machine is out of cores, as those that it may use are busy ",
                      Percent(report.cores_busy), " of the time");
}

bool LagLimitsActors(const Report& report) {
  return report.useful_actors && report.actors >= *report.useful_actors;
}

std::string ForTheActors(const Config& config, const Report& report) {
  if (!LagLimitsActors(report)) return "add actors, if there are cores for them";
  return absl::StrCat("raise ", config.algorithm_name,
                      ".max_lag before adding any, since it lets only ",
                      report.useful_actors.value_or(0), " work at once");
}

}  // namespace

std::string WaysToLearnFaster(const Config& config, const Plan& plan) {
  std::vector<std::string> ways;
  const Json options = config.ToJson().value(config.algorithm_name, Json::object());
  if (const auto epochs = options.find("epochs");
      epochs != options.end() && epochs->is_number() && epochs->get<double>() > 1) {
    ways.push_back(absl::StrCat("lower ", config.algorithm_name, ".epochs"));
  }
  if (HasCostlyEncoder(plan.policy.graph)) {
    // Convolutions cost the same in batches of any size, and far more than the hidden layers.
    if (config.algorithm->off_policy()) ways.push_back(RouteOf(config).LessWork(config));
    ways.emplace_back(config.network.images.convolutions.empty()
                          ? "choose a smaller network.encoder"
                          : "shrink network.convolutions");
    if (config.env.IsAtari()) ways.emplace_back("lower atari.screen_size");
  } else {
    ways.push_back(RouteOf(config).LessWork(config));
    if (!config.network.hidden.empty()) ways.emplace_back("shrink network.hidden");
  }
  return absl::StrJoin(ways, ", ");
}

Diagnosis Diagnose(const Config& config, const Report& report, const std::string& ways) {
  if (report.offline) {
    return {"learner", absl::StrCat("The learner works alone, on recorded data. For more speed, ",
                                    ways, ", or give it more cores.")};
  }
  if (!report.has_replay) {
    return {"replay", "No replay server has joined: start one with 'greenroom replay'."};
  }
  if (report.actors == 0) {
    return {"actors", "No actor is at work: add some with 'greenroom scale' or 'greenroom actor'."};
  }
  if (!report.waiting_for.empty()) {
    return {"actors", "The learner is waiting for the actors: add more, or see their logs."};
  }
  const auto measured = report.training.find("learner_busy");
  if (measured == report.training.end()) {
    return {"actors",
            "The actors are making the first batches, so there is nothing to change yet."};
  }
  const double busy = measured->second;
  // Learning may overlap acting, so a busy learner is to blame only if it keeps actors waiting.
  const bool learner_is_slow =
      busy > kFullShare || (busy > kBusyShare && report.idle_share > kIdleShare);
  const bool replay_is_slow = report.drawing_share > kDrawingShare;
  if (report.cores_busy > kNoCoreLeftShare) {
    // A role that waits for a core looks busy, so its share says little.
    if (learner_is_slow || replay_is_slow) {
      return {"cores", absl::StrCat(OutOfCores(report), ": ", ways, ", or free some cores.")};
    }
    const std::string lag = LagLimitsActors(report)
                                ? absl::StrCat(" with a higher ", config.algorithm_name, ".max_lag")
                                : "";
    return {"actors", absl::StrCat(OutOfCores(report), ": free some cores, or run actors on ",
                                   "another machine", lag, ".")};
  }
  if (learner_is_slow) {
    return {"learner", absl::StrCat("The learner is the bottleneck, busy ", Percent(busy),
                                    " of the time: ", ways, ", or give it more cores.")};
  }
  if (replay_is_slow) {
    return {"replay", absl::StrCat("Replay is the bottleneck, as the learner waits for batches ",
                                   Percent(report.drawing_share),
                                   " of the time: raise replay.shards, or give it a free core.")};
  }
  return {"actors",
          absl::StrCat("The actors are the bottleneck, as the learner is busy only ", Percent(busy),
                       " of the time: ", ForTheActors(config, report), ".")};
}

}  // namespace greenroom
