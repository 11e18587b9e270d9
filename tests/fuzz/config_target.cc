// The input is a run's config or a replay server's. Each "\n@" starts a key=value override.
#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

#include "learner/config.h"
#include "learner/sizing.h"
#include "replay/table/table.h"
#include "tests/fuzz/target.h"

namespace greenroom {
namespace {

// A run stores its config, and the learner reads that. Defaults may take it past a limit.
void CheckReadsBack(const Config& config) {
  const std::string stored = config.ToYaml();
  const absl::StatusOr<Setting> layer = ParseYaml(stored, "stored");
  if (absl::StrContains(layer.status().message(), "stored holds over") ||
      stored.size() > kMaxConfigBytes) {
    return;
  }
  CHECK_OK(layer) << stored;
  const absl::StatusOr<Config> again = Config::FromSettings({*layer});
  CHECK_OK(again) << stored;
  CHECK_OK(config.CheckCanResume(*again));
  CHECK_EQ(again->ToYaml().size(), stored.size()) << stored << again->ToYaml();
}

// What `greenroom check` does, short of starting Python.
absl::Status PlanRun(const Config& config) {
  if (!config.env.IsBuiltin()) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const auto environment, MakeEnvironment(config.env, 1, {}));
  GR_RETURN_IF_ERROR(MakeEnvironment(config.EvalEnvironment(), 1, {}).status());
  GR_ASSIGN_OR_RETURN(const Plan plan, config.algorithm->MakePlan(config, environment->spec()));
  GR_ASSIGN_OR_RETURN(const MemoryNeeds needs, EstimateMemory(config, plan));
  constexpr double kMemory = 64e9;
  return CheckFits(config, needs, needs.learner + needs.replay + needs.actor, kMemory);
}

absl::Status RunServer(std::string_view yaml) {
  GR_ASSIGN_OR_RETURN(const TableSet tables, ParseTables(yaml, "fuzz.yaml"));
  CHECK_OK(ParseTables(ToYaml(tables), "stored")) << ToYaml(tables);
  for (const auto& [name, options] : tables) CHECK_OK(Table(options, 0).Sample(0, 0));
  return absl::OkStatus();
}

absl::Status Run(std::string_view input) {
  const std::vector<std::string_view> parts = absl::StrSplit(input, "\n@");
  std::vector<Setting> layers;
  GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseYaml(parts.front(), "fuzz.yaml"));
  if (layers.front().Find("tables") != nullptr) return RunServer(parts.front());
  for (const std::string_view assignment : std::span(parts).subspan(1)) {
    GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(assignment));
  }
  GR_ASSIGN_OR_RETURN(const Config config, Config::FromSettings(layers));
  CheckReadsBack(config);
  return PlanRun(config);
}

Seeds MakeSeeds() {
  Seeds seeds = FilesUnder("configs");
  // The resolved form spells out every key.
  for (const auto& [name, yaml] : Seeds(seeds)) {
    seeds["resolved-" + name] = Config::FromSettings({*ParseYaml(yaml, name)})->ToYaml();
  }
  seeds["stored"] = FilesUnder("tests/data/run-v1").at("config.yaml");
  seeds["overrides"] =
      "env: gym:A-v1\nalgorithm: ppo\nenv_args: &a {b: [1, 2.5, no], c: {d: 'e'}}\n"
      "eval:\n  env_args:\n    <<: *a\n    text: |\n      x\n"
      "@env_args.c.f=\"\\u00e9\"\n@ppo.learning_rate={start: 1, end: 0, steps: 9}\n@seed=";
  seeds["utf-16"] = "\xFF\xFE";
  for (const char c : seeds.at("cartpole-ppo.yaml")) seeds["utf-16"] += {c, '\0'};
  TableOptions table = {.length = 3, .frame_stack = 2};
  table.columns = {{"obs", {{"dtype", "uint8"}, {"shape", {4, 4}}}}};
  seeds["server"] = ToYaml(TableSet{{"a", table}, {"b", {}}});
  return seeds;
}

const bool kRegistered = Registry<FuzzTarget>::Add("config", {Run, MakeSeeds});

}  // namespace
}  // namespace greenroom
