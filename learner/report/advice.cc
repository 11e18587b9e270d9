#include "learner/report/advice.h"

#include <cmath>

#include "learner/route.h"

namespace greenroom {
namespace {

// Of the learner's time.
constexpr double kBusyShare = 0.5;
constexpr double kFullShare = 0.9;
constexpr double kIdleShare = 0.1;
constexpr double kDrawingShare = 0.3;

std::string Percent(double share) { return absl::StrCat(std::lround(100 * share), "%"); }

std::string ForTheLearner(const Config& config) {
  return absl::StrCat(RouteOf(config).LessWork(config),
                      ", shrink network.hidden, or give it more cores");
}

std::string ForTheActors(const Config& config, const Report& report) {
  if (!report.useful_actors || report.actors < *report.useful_actors) {
    return "add actors, if there are cores for them";
  }
  return absl::StrCat("raise ", config.algorithm_name,
                      ".max_lag before adding any, since it lets only ", *report.useful_actors,
                      " work at once");
}

}  // namespace

Diagnosis Diagnose(const Config& config, const Report& report) {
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
  if (busy > kFullShare || (busy > kBusyShare && report.idle_share > kIdleShare)) {
    return {"learner", absl::StrCat("The learner is the bottleneck, busy ", Percent(busy),
                                    " of the time: ", ForTheLearner(config), ".")};
  }
  if (report.drawing_share > kDrawingShare) {
    return {"replay", absl::StrCat("Replay is the bottleneck, as the learner waits for batches ",
                                   Percent(report.drawing_share),
                                   " of the time: raise replay.shards, or give it a free core.")};
  }
  return {"actors",
          absl::StrCat("The actors are the bottleneck, as the learner is busy only ", Percent(busy),
                       " of the time: ", ForTheActors(config, report), ".")};
}

}  // namespace greenroom
