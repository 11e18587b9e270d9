#include "learner/report/report.h"

namespace greenroom {
namespace {

Json Counts(const Progress& progress) {
  Json json = {{"format_version", 1},
               {"env_steps", progress.env_steps},
               {"discarded_steps", progress.discarded_steps},
               {"updates", progress.updates},
               {"episodes", progress.episodes}};
  if (progress.search_steps > 0) json["search_steps"] = progress.search_steps;
  if (const auto mean = progress.MeanReturn()) json["mean_return"] = *mean;
  if (const auto mean = progress.MeanLength()) json["mean_length"] = *mean;
  if (progress.eval_return) {
    json["eval_return"] = *progress.eval_return;
    json["eval_env_steps"] = progress.eval_env_steps;
  }
  if (progress.rating) json["rating"] = *progress.rating;
  if (progress.stage.count > 0) json["stage"] = progress.stage.index + 1;
  json["train_seconds"] = progress.train_seconds;
  json["wall_seconds"] = progress.wall_seconds;
  return json;
}

void CollectFlow(const Report& report, MetricSink& sink) {
  const GrantStats& grants = report.grants;
  sink.Gauge("chunks_in_progress", "Chunks that actors have been granted.",
             static_cast<double>(grants.chunks_in_progress), {});
  sink.Gauge("chunks_queued", "Chunks that wait to be learned from.",
             static_cast<double>(grants.chunks_queued), {});
  sink.Counter("learner_sampled_items_total", "Items drawn from replay.", grants.sampled_items, {});
  sink.TimeCounter("learner_busy_seconds_total", "Time spent learning.", report.busy_seconds, {});
  for (const auto& [side, seconds] : {std::pair("sample", grants.sample_wait_seconds),
                                      std::pair("insert", grants.insert_wait_seconds)}) {
    sink.TimeCounter("limiter_wait_seconds_total", "Time that the limiter has held a side back.",
                     seconds, {{"side", side}});
  }
  for (const char* part : {"actors", "replay", "learner", "cores"}) {
    sink.Gauge("bottleneck", "1 for the part that holds the run back.",
               report.bottleneck == part ? 1 : 0, {{"part", part}});
  }
}

void CollectHealth(const Report& report, MetricSink& sink) {
  sink.Counter("learner_restarts_total", "Learners that the run has had before this one.",
               std::max<int64_t>(0, report.incarnation - 1), {});
  sink.Counter("checkpoint_failures_total", "Checkpoints that could not be saved.",
               report.failed_saves, {});
  if (report.save_time) {
    sink.Gauge("checkpoint_age_seconds", "Time since the last checkpoint.",
               Now() - *report.save_time, {});
  }
}

}  // namespace

Json Report::ToMetricsLine() const {
  Json json = Counts(progress);
  json["incarnation"] = incarnation;
  json["actors"] = actors;
  json["steps_per_second"] = steps_per_second;
  if (replay_items) json["replay_items"] = *replay_items;
  if (!changes.empty()) json["changes"] = changes;
  for (const auto& [name, value] : training) json[name] = value;
  for (const auto& [name, value] : info) json[name] = value;
  for (const auto& [name, value] : returns) json["return/" + name] = value;
  return json;
}

Json Report::ToSummary(const std::string& reason, const std::string& error) const {
  Json json = Counts(progress);
  for (const auto& [name, value] : info) json[name] = value;
  for (const auto& [name, value] : returns) json["return/" + name] = value;
  json["stop_reason"] = reason;
  if (!error.empty()) json["error"] = error;
  return json;
}

void Report::Collect(MetricSink& sink) const {
  sink.Counter("env_steps_total", "Steps taken in training environments.", progress.env_steps, {});
  sink.Counter("discarded_steps_total", "Steps that were not learned from.",
               progress.discarded_steps, {});
  sink.Counter("search_steps_total", "Simulator steps that tree searches have taken.",
               progress.search_steps, {});
  sink.Counter("episodes_total", "Training episodes that have ended.", progress.episodes, {});
  sink.Counter("learner_updates_total", "Optimiser steps.", progress.updates, {});
  if (!offline)
    sink.Gauge("actors", "Actors that are ready to work.", static_cast<double>(actors), {});
  if (const auto mean = progress.MeanReturn()) {
    sink.Gauge("mean_return", "Mean raw return of the last 20 training episodes.", *mean, {});
  }
  if (const auto mean = progress.MeanLength()) {
    sink.Gauge("mean_length", "Mean length of the same episodes.", *mean, {});
  }
  if (progress.eval_return) {
    sink.Gauge("eval_return", "Mean return of the last evaluation.", *progress.eval_return, {});
  }
  for (const auto& [name, value] : training) {
    sink.Gauge("training", "The algorithm's own metrics.", value, {{"name", name}});
  }
  for (const auto& [key, value] : info) {
    const MetricSink::Labels labels = {{"name", key.substr(key.find('/') + 1)}};
    key.starts_with("info/")
        ? sink.Gauge("episode_info", "Means of the numbers named in log_info.", value, labels)
        : sink.Gauge("episode_summed_info", "The same for log_info_sum.", value, labels);
  }
  if (progress.stage.count > 0) {
    sink.Gauge("stage", "The curriculum's stage, from 1. The real task is the last.",
               static_cast<double>(progress.stage.index + 1), {});
  }
  for (const auto& [name, value] : returns) {
    sink.Gauge("policy_return", "In a game, each policy's mean return.", value, {{"policy", name}});
  }
  if (progress.rating) {
    sink.Gauge("rating", "The latest policy's Elo rating within the pool.", *progress.rating, {});
  }
  CollectFlow(*this, sink);
  CollectHealth(*this, sink);
}

std::optional<double> Report::SecondsLeft(const Config& config) const {
  std::optional<double> left;
  if (config.stop.steps && steps_per_second > 0) {
    left = static_cast<double>(*config.stop.steps - progress.env_steps) / steps_per_second;
  }
  if (config.stop.updates && updates_per_second > 0) {
    left =
        std::min(left.value_or(INFINITY),
                 static_cast<double>(*config.stop.updates - progress.updates) / updates_per_second);
  }
  if (config.stop.seconds) {
    left = std::min(left.value_or(INFINITY), *config.stop.seconds - progress.train_seconds);
  }
  return left ? std::optional(std::max(0.0, *left)) : std::nullopt;
}

}  // namespace greenroom
