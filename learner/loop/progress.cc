#include "learner/loop/progress.h"

#include <cmath>

#include "common/data/json.h"

namespace greenroom {
namespace {

// Skips NaNs.
template <typename Read>
std::optional<double> Mean(const std::deque<Episode>& episodes, Read read) {
  double sum = 0;
  int count = 0;
  for (const Episode& episode : episodes) {
    const auto value = static_cast<double>(std::invoke(read, episode));
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count == 0 ? std::nullopt : std::optional(sum / count);
}

double InfoOf(const Episode& episode, size_t index) {
  return index < episode.info.size() ? episode.info[index] : NAN;
}

// JSON writes NaN as null.
double NumberOrNan(const Json& json) { return json.is_null() ? NAN : json.get<double>(); }

}  // namespace

void Progress::Count(const Work& work) {
  env_steps += work.steps;
  search_steps += work.search_steps;
  episodes += std::ssize(work.episodes);
  for (const Episode& episode : work.episodes) {
    if (episode.opponent != 0) new_games[episode.opponent].Add(episode.outcome);
    if (episode.task != stage.task) continue;
    recent.push_back(episode);
    if (stage.measure.empty()) continue;
    const double figure = stage.info ? InfoOf(episode, *stage.info) : episode.total_reward;
    if (!std::isnan(figure)) stage.figures.push_back(figure);
  }
  while (stage.figures.size() > StageProgress::kEpisodes) stage.figures.pop_front();
  while (recent.size() > kRecentEpisodes) recent.pop_front();
}

void Progress::Discard(const Work& work) {
  Count(work);
  discarded_steps += work.steps;
}

std::optional<double> Progress::MeanReturn() const { return Mean(recent, &Episode::total_reward); }

std::optional<double> Progress::MeanLength() const { return Mean(recent, &Episode::length); }

std::optional<double> Progress::MeanInfo(size_t index) const {
  return Mean(recent, [&](const Episode& episode) { return InfoOf(episode, index); });
}

std::optional<double> Progress::MeanReturnOf(size_t policy) const {
  return Mean(recent, [&](const Episode& episode) {
    return policy < episode.returns.size() ? episode.returns[policy] : NAN;
  });
}

std::optional<double> Progress::Score(bool evaluated) const {
  if (evaluated) return eval_return;
  return !stage.is_real() || recent.size() < kRecentEpisodes ? std::nullopt : MeanReturn();
}

Columns Progress::Save() const {
  Json json = {{"env_steps", env_steps},
               {"discarded_steps", discarded_steps},
               {"search_steps", search_steps},
               {"episodes", episodes},
               {"batches", batches},
               {"updates", updates},
               {"train_seconds", train_seconds},
               {"wall_seconds", wall_seconds},
               {"best_score", best_score.value_or(NAN)},
               {"eval_return", eval_return.value_or(NAN)},
               {"eval_env_steps", eval_env_steps},
               {"task", task},
               {"stage",
                {{"index", stage.index},
                 {"count", stage.count},
                 {"reset_options", stage.reset_options},
                 {"task", stage.task},
                 {"first_step", stage.first_step},
                 {"measure", stage.measure},
                 {"figures", stage.figures}}},
               {"recent", Json::array()}};
  for (const Episode& episode : recent) {
    json["recent"].push_back(
        {{"return", episode.total_reward}, {"length", episode.length}, {"info", episode.info}});
    if (!episode.returns.empty()) json["recent"].back()["returns"] = episode.returns;
  }
  return {{"json", Column::OfText(DumpJson(json))}};
}

absl::StatusOr<Progress> Progress::Restore(const Columns& state) {
  if (!state.contains("json")) return Damaged("the counts are missing");
  return ReadJson(state.at("json").bytes(), [](const Json& json) -> absl::StatusOr<Progress> {
    Progress progress = {.env_steps = json.at("env_steps"),
                         .discarded_steps = json.at("discarded_steps"),
                         .search_steps = json.value("search_steps", int64_t{0}),
                         .episodes = json.at("episodes"),
                         .batches = json.at("batches"),
                         .updates = json.at("updates"),
                         .train_seconds = json.at("train_seconds"),
                         .wall_seconds = json.at("wall_seconds")};
    if (!json.at("best_score").is_null()) progress.best_score = json.at("best_score").get<double>();
    if (const Json stored = json.value("eval_return", Json()); !stored.is_null()) {
      progress.eval_return = stored.get<double>();
    }
    progress.eval_env_steps = json.value("eval_env_steps", int64_t{0});
    progress.task = json.value("task", "");
    if (const Json stage = json.value("stage", Json()); !stage.is_null()) {
      progress.stage = {.index = std::max<int64_t>(0, stage.at("index").get<int64_t>()),
                        .count = stage.at("count"),
                        .reset_options = stage.at("reset_options"),
                        .task = stage.at("task"),
                        .first_step = stage.at("first_step"),
                        .measure = stage.at("measure")};
      for (const Json& value : stage.at("figures"))
        progress.stage.figures.push_back(NumberOrNan(value));
    }
    for (const Json& entry : json.at("recent")) {
      Episode& episode =
          progress.recent.emplace_back(NumberOrNan(entry.at("return")), entry.at("length"));
      for (const Json& value : entry.at("info")) episode.info.push_back(NumberOrNan(value));
      for (const Json& value : entry.value("returns", Json::array()))
        episode.returns.push_back(NumberOrNan(value));
    }
    return progress;
  });
}

}  // namespace greenroom
