#include "learner/report.h"

namespace greenroom {
namespace {

Json Counts(const Progress& progress) {
  Json json = {{"format_version", 1},
               {"env_steps", progress.env_steps},
               {"discarded_steps", progress.discarded_steps},
               {"updates", progress.updates},
               {"episodes", progress.episodes}};
  if (const auto mean = progress.MeanReturn()) json["mean_return"] = *mean;
  if (const auto mean = progress.MeanLength()) json["mean_length"] = *mean;
  if (progress.eval_return) {
    json["eval_return"] = *progress.eval_return;
    json["eval_env_steps"] = progress.eval_env_steps;
  }
  json["train_seconds"] = progress.train_seconds;
  json["wall_seconds"] = progress.wall_seconds;
  return json;
}

}  // namespace

Json Report::ToMetricsLine() const {
  Json json = Counts(progress);
  json["incarnation"] = incarnation;
  json["actors"] = actors;
  json["steps_per_second"] = steps_per_second;
  for (const auto& [name, value] : training) json[name] = value;
  for (const auto& [name, value] : info) json["info/" + name] = value;
  return json;
}

Json Report::ToSummary(const std::string& stop_reason, const std::string& error) const {
  Json json = Counts(progress);
  for (const auto& [name, value] : info) json["info/" + name] = value;
  json["stop_reason"] = stop_reason;
  if (!error.empty()) json["error"] = error;
  return json;
}

void Report::Collect(MetricSink& sink) const {
  sink.Counter("env_steps_total", "Steps taken in training environments.", progress.env_steps, {});
  sink.Counter("discarded_steps_total", "Steps that were not learned from.",
               progress.discarded_steps, {});
  sink.Counter("episodes_total", "Training episodes that have ended.", progress.episodes, {});
  sink.Counter("learner_updates_total", "Optimiser steps.", progress.updates, {});
  sink.Gauge("actors", "Actors that are ready to work.", static_cast<double>(actors), {});
  if (const auto mean = progress.MeanReturn()) {
    sink.Gauge("mean_return", "Mean raw return of the last 20 training episodes.", *mean, {});
  }
  if (progress.eval_return) {
    sink.Gauge("eval_return", "Mean return of the last evaluation.", *progress.eval_return, {});
  }
  for (const auto& [name, value] : training) {
    sink.Gauge("training", "The algorithm's own metrics.", value, {{"name", name}});
  }
  for (const auto& [name, value] : info) {
    sink.Gauge("episode_info", "Means of the numbers named in log_info.", value, {{"name", name}});
  }
}

std::optional<double> Report::SecondsLeft(const Config& config) const {
  std::optional<double> left;
  if (config.stop.steps && steps_per_second > 0) {
    left = static_cast<double>(*config.stop.steps - progress.env_steps) / steps_per_second;
  }
  if (config.stop.seconds) {
    left = std::min(left.value_or(INFINITY), *config.stop.seconds - progress.train_seconds);
  }
  return left ? std::optional(std::max(0.0, *left)) : std::nullopt;
}

}  // namespace greenroom
