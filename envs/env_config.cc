#include "envs/env_config.h"

#include <cmath>

#include "common/core/kernels.h"
#include "common/core/registry.h"
#include "common/core/text.h"
#include "envs/python/python_environment.h"

namespace greenroom {

void EnvConfig::Declare(Options options) {
  options.Add("env", name, "Required. A built-in environment, `gym:ID` or `python:MODULE:FACTORY`.")
      .Fixed();
  options.Add("env_args", arguments, "Keyword arguments for the environment.");
  options.Add("python", python, "The interpreter for `gym:` and `python:` environments.");
  options.Add("env_workers", workers, "Python processes in each actor, up to one per environment.")
      .Between(1, 4096);
  options
      .Add("env_timeout_seconds", timeout_seconds,
           "A Python worker whose step or reset takes longer is replaced.")
      .Above(0);
  options
      .Add("max_episode_steps", max_episode_steps,
           "Truncates episodes, in place of the environment's own limit.")
      .AtLeast(1);
  options.Add("log_info", log_info, "Numbers in an episode's last `info` to report.").Fixed();
}

std::string EnvConfig::ToYaml() const { return OptionsToYaml(*this); }

absl::StatusOr<EnvConfig> EnvConfig::FromYaml(std::string_view text) {
  return OptionsFromYaml<EnvConfig>(text, "the environment's options");
}

absl::StatusOr<std::unique_ptr<Environment>> MakeEnvironment(const EnvConfig& config, int64_t size,
                                                             const std::stop_token& stop) {
  if (config.IsPython()) return MakePythonEnvironment(config, size, stop);
  const BuiltinEnvironment* builtin = Registry<BuiltinEnvironment>::Find(config.name);
  if (builtin == nullptr) {
    return Invalid("env: no built-in environment is called '", config.name, "'; ",
                   Suggest(config.name, Registry<BuiltinEnvironment>::Names()),
                   " (for your own, write gym:ID or python:MODULE:FACTORY)");
  }
  if (!config.log_info.empty()) return Invalid("log_info: built-in environments have no info");
  return builtin->make(config, size);
}

absl::Status CheckFinite(const StepResult& result, std::span<const int64_t> episode_steps) {
  const auto refuse = [&](size_t index, std::string_view what) {
    return Failed("environment ", index, " returned a NaN or infinite ", what, " at step ",
                  episode_steps[index], " of its episode");
  };
  const auto first_bad = [](std::span<const float> values) {
    return std::ranges::find_if_not(values, [](float x) { return std::isfinite(x); }) -
           values.begin();
  };
  if (!kernels::AllFinite(result.rewards)) return refuse(first_bad(result.rewards), "reward");
  for (const auto& [name, column] : result.observations) {
    if (IsFinite(column)) continue;
    const std::span<const float> values = column.As<float>();
    return refuse(first_bad(values) / (values.size() / result.rewards.size()), "observation");
  }
  return absl::OkStatus();
}

}  // namespace greenroom
