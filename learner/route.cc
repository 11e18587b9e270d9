#include "learner/route.h"

#include "learner/loop/cluster.h"

namespace greenroom {

absl::StatusOr<std::optional<EnvSpec>> Route::AwaitSpec(const Config& /*config*/, Cluster& cluster,
                                                        double seconds,
                                                        const std::stop_token& /*stop*/) const {
  return cluster.AwaitSpec(seconds);
}

Json Route::TakeSection(const std::string& section, const std::set<std::string>& kept,
                        Json& values) {
  Json taken = Json::object();
  const Json all = std::exchange(values[section], {});
  for (const auto& [key, value] : all.items())
    (kept.contains(key) ? values[section][key] : taken[absl::StrCat(section, ".", key)]) = value;
  if (kept.empty()) values.erase(section);
  return taken;
}

const Route& RouteOf(const Config& config) {
  if (config.algorithm->offline()) return DatasetRoute();
  return config.algorithm->off_policy() ? TableRoute() : QueueRoute();
}

}  // namespace greenroom
