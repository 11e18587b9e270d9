#include "cli/sweep/table.h"

#include <array>
#include <cmath>

#include "absl/strings/str_format.h"

#include "cli/status/run_status.h"
#include "common/core/statistics.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

struct Group {
  std::string name;
  int64_t trials = 0;
  std::vector<double> returns, evaluations, steps, seconds;
};

std::string MeanAndSpread(const std::vector<double>& values) {
  if (values.size() < 2) return values.empty() ? "-" : FormatReturn(values.front());
  const auto count = static_cast<double>(values.size());
  return absl::StrCat(FormatReturn(Mean(values)), " +/- ",
                      FormatReturn(std::sqrt(Variance(values) * count / (count - 1))));
}

std::vector<Group> Gather(const std::vector<Trial>& trials, const Path& folder) {
  std::vector<Group> groups;
  for (const Trial& trial : trials) {
    const auto found = std::ranges::find(groups, trial.group, &Group::name);
    Group& group = found == groups.end() ? groups.emplace_back(trial.group) : *found;
    ++group.trials;
    const absl::StatusOr<v1::RunStatus> status = ReadStoredStatus(RunFolder(folder / trial.name));
    if (!status.ok() || !IsComplete(folder / trial.name)) continue;
    if (status->has_mean_return()) group.returns.push_back(status->mean_return());
    if (status->has_eval_return()) group.evaluations.push_back(status->eval_return());
    group.steps.push_back(static_cast<double>(status->env_steps()));
    group.seconds.push_back(status->train_seconds());
  }
  return groups;
}

}  // namespace

bool IsComplete(const Path& folder) {
  const RunFolder run(folder);
  return run.ReadLine(run.finished()).value_or("error") != "error";
}

std::string SweepTable(const std::vector<Trial>& trials, const Path& folder) {
  using Row = std::array<std::string, 6>;
  std::vector<Row> rows = {{"Values", "Runs", "Return", "Evaluation", "Steps", "Time"}};
  for (const Group& group : Gather(trials, folder)) {
    const int64_t runs = std::ssize(group.steps);
    rows.push_back(
        {group.name.empty() ? "all" : Excerpt(group.name, 200),
         runs == group.trials ? absl::StrCat(runs) : absl::StrCat(runs, " of ", group.trials),
         MeanAndSpread(group.returns), MeanAndSpread(group.evaluations),
         runs == 0 ? "-" : FormatCount(std::llround(Mean(group.steps))),
         runs == 0 ? "-" : FormatDuration(Mean(group.seconds))});
  }
  std::array<int, 6> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
  }
  std::string text;
  for (const Row& row : rows) {
    absl::StrAppendFormat(&text, "%-*s", widths[0], row[0]);
    for (size_t i = 1; i < row.size(); ++i)
      absl::StrAppendFormat(&text, "  %*s", widths[i], row[i]);
    text += "\n";
  }
  return text;
}

}  // namespace greenroom
