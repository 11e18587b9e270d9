#include <cmath>
#include <iostream>

#include "actor/games/matches.h"
#include "cli/commands/commands.h"
#include "cli/commands/diverted_output.h"
#include "cli/preflight/config_name.h"
#include "cli/preflight/preflight.h"
#include "common/core/text.h"
#include "envs/checkup.h"

namespace greenroom {
namespace {

constexpr int64_t kMostEnvironmentsToStep = 64;

std::string Describe(const Checkup& checkup) {
  const double rate = static_cast<double>(checkup.steps) / std::max(checkup.seconds, 1e-9);
  std::string text = absl::StrCat(
      "Took ", FormatCount(checkup.steps), " random steps in a batch of ", checkup.environments,
      ", at ",
      rate < 10 ? absl::StrCat(std::round(rate * 100) / 100) : FormatCount(std::llround(rate)),
      " steps/s\n", "Episodes that ended: ", FormatCount(checkup.episodes), "; rewards from ",
      checkup.least_reward, " to ", checkup.most_reward, "\n", "States for tree search: ",
      checkup.why_no_states.empty() ? "yes" : "no (" + checkup.why_no_states + ")", "\n");
  for (const std::string& warning : checkup.warnings)
    absl::StrAppend(&text, "warning: ", warning, "\n");
  return text;
}

absl::StatusOr<Checkup> CheckGame(EnvConfig config, int64_t size, const std::stop_token& stop) {
  config.replace_workers = false;
  GR_ASSIGN_OR_RETURN(const auto environment, MakeEnvironment(config, size, stop));
  GR_ASSIGN_OR_RETURN(const GameCheckup found,
                      RunGameCheckup(*environment, config.info_count(), stop));
  return found.checkup;
}

// Returns comments to follow the config. What varies from one try to the next goes to standard
// error.
absl::StatusOr<std::string> TryOut(Config& config, const std::stop_token& stop) {
  const DivertedOutput diverted;
  const Placement placement =
      config.deploy.target == "local" ? Placement::kHere : Placement::kElsewhere;
  if (placement == Placement::kHere) GR_RETURN_IF_ERROR(CheckWarmStart(config));
  GR_ASSIGN_OR_RETURN(const Preflight preflight, RunPreflight(config, stop, placement));
  if (!config.env.name.empty()) {
    GR_ASSIGN_OR_RETURN(
        const Checkup checkup,
        (preflight.spec.game ? CheckGame : RunCheckup)(
            config.env, std::min(config.envs_per_actor, kMostEnvironmentsToStep), stop));
    std::cerr << Describe(checkup);
  }
  return absl::StrCat("\n# Spaces: ", preflight.spec.ToString(), "\n# Network: ", preflight.network,
                      preflight.data.empty() ? "" : "\n# Demonstrations: ", preflight.data,
                      "\n# Memory for data: ", FormatBytes(preflight.total_memory), " (",
                      preflight.memory.ToString(), ")\n");
}

}  // namespace

// The output is itself a config.
absl::Status Check(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(Config config, LoadConfig(arguments));
  std::string findings;
  if (arguments.spaces_only && !arguments.config_only && !config.env.name.empty()) {
    const DivertedOutput diverted;
    EnvConfig probe = config.env;
    probe.workers = 1;
    GR_ASSIGN_OR_RETURN(const auto environment, MakeEnvironment(probe, 1, stop));
    GR_RETURN_IF_ERROR(SuitEnvironment(*environment, stop, config));
  } else if (!arguments.config_only) {
    GR_ASSIGN_OR_RETURN(findings, TryOut(config, stop));
  }
  std::cout << (arguments.json ? DumpJson(config.ToJson()) + "\n" : config.ToYaml() + findings);
  return absl::OkStatus();
}

}  // namespace greenroom
