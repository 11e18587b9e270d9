#include "envs/env_config.h"

#include <cmath>

#include "common/core/registry.h"
#include "common/core/text.h"
#include "common/data/kernels.h"
#include "envs/hidden_leaves.h"
#include "envs/plugin/plugin_environment.h"
#include "envs/previous_step.h"
#include "envs/python/python_environment.h"

namespace greenroom {
namespace {

// Each discrete part of the action must be left a choice.
bool AllowsAnAction(const std::vector<Space>& actions, std::span<const uint8_t> mask) {
  for (const Space& leaf : actions) {
    for (const int64_t count :
         leaf.discrete() ? std::span(&leaf.count, 1) : std::span(leaf.counts)) {
      if (std::ranges::count(mask.first(count), 0) == count) return false;
      mask = mask.subspan(count);
    }
  }
  return true;
}

}  // namespace

AtariOptions AtariOptions::Of(const std::string& env) {
  const bool is_v4 = EnvConfig{.name = env}.IsAtari() && env.ends_with("NoFrameskip-v4");
  return is_v4 ? AtariOptions{.sticky_actions = 0} : AtariOptions();
}

void AtariOptions::Declare(Options options) {
  options.Add("frame_skip", frame_skip, "Frames of the game in a step.").Between(1, 1000);
  options
      .Add("sticky_actions", sticky_actions,
           "The chance that a frame repeats the action of the one before. By default 0 for a `-v4` "
           "ID.")
      .Between(0, 1);
  options.Add("life_loss", life_loss,
              "Learn as if a lost life ended the episode. Returns are still those of whole games.");
  options.Add("noop_max", noop_max, "A game begins with up to this many idle frames.")
      .Between(0, 10'000);
  options.Add("screen_size", screen_size, "The side of the grey square that is observed.")
      .Between(8, 160)
      .Fixed();
}

void EnvConfig::Declare(Options options) {
  DeclareTop(options);
  DeclareLeaves(options.Section("network"));
  options.Add("pickles", pickles, "");
}

void EnvConfig::DeclareLeaves(Options network) {
  network
      .Add("ignore", ignore,
           "Leaves of the observation that [no network sees](networks.md#who-sees-what).")
      .Fixed();
  network.Add("critic_only", critic_only, "Those that the critic sees, and the policy does not.")
      .Fixed();
}

void EnvConfig::DeclareTop(Options options) {
  options
      .Add("env", name,
           "A built-in environment, `gym:ID`, `python:MODULE:FACTORY`, `openspiel:NAME` or "
           "`plugin:PATH`. Only `bc` and `iql` can do without.")
      .Fixed();
  options.Add("env_args", arguments, "Keyword arguments for the environment.");
  options
      .Add("reset_options", reset_options,
           "Given to [every reset](curricula.md), as `reset(options=...)`.")
      .Live();
  options.Add("python", python,
              "The interpreter for Python environments: a path, or a name on `PATH`.");
  options.Add("python_path", python_path,
              "Folders in which to look first for the modules that the config names. `train` "
              "[fills it in](environments.md#the-interpreter).");
  options.Add("env_workers", workers, "Python processes in each actor, up to one per environment.")
      .Between(1, 4096);
  options
      .Add("env_timeout_seconds", timeout_seconds,
           "A Python worker is replaced if a step, a reset or making an environment takes longer.")
      .Above(0);
  options
      .Add("max_episode_steps", max_episode_steps,
           "Truncates episodes, in place of the environment's own limit.")
      .AtLeast(1);
  options.Add("log_info", log_info, "Numbers in an episode's last `info` to report.").Fixed();
  options
      .Add("log_info_sum", log_info_sum,
           "Numbers in each step's `info` to add up over an episode, and report.")
      .Fixed();
  options.Add(
      "action_masks", action_masks,
      "Honour the environment's [action masks](environments.md#action-masks), if it has any.");
  options
      .Add("previous_action", previous_action,
           "Add the action of the step before to the observation.")
      .Fixed();
  options.Add("previous_reward", previous_reward, "The same for its reward.").Fixed();
  atari.Declare(options.Section("atari"));
}

bool EnvConfig::IsAtari() const {
  return name.starts_with("gym:") && std::ranges::count(name, ':') == 1 &&
         (name.starts_with("gym:ALE/") || name.find("NoFrameskip-v") != std::string::npos);
}

std::vector<std::string> EnvConfig::InfoKeys() const {
  std::vector<std::string> keys;
  keys.reserve(info_count());
  for (const std::string& number : log_info) keys.push_back("info/" + number);
  for (const std::string& number : log_info_sum) keys.push_back("info_sum/" + number);
  return keys;
}

absl::Status EnvConfig::Check() const {
  if (!reset_options.empty() && (IsBuiltin() || IsAtari() || name.starts_with("openspiel:"))) {
    return Invalid("reset_options: ", name,
                   " takes none; they are for Gymnasium's and PettingZoo's resets, and plugins");
  }
  if (IsAtari() || atari == AtariOptions()) return absl::OkStatus();
  return Invalid("'atari' holds options for a game such as gym:ALE/Pong-v5, and env is ", name);
}

std::string EnvConfig::ToYaml() const { return OptionsToYaml(*this); }

absl::StatusOr<EnvConfig> EnvConfig::FromYaml(std::string_view text) {
  return OptionsFromYaml<EnvConfig>(text, "the environment's options");
}

absl::StatusOr<std::unique_ptr<Environment>> MakeEnvironment(const EnvConfig& config, int64_t size,
                                                             const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(auto environment, MakeRawEnvironment(config, size, stop));
  return WithChosenLeaves(std::move(environment), config);
}

absl::StatusOr<std::unique_ptr<Environment>> MakeRawEnvironment(const EnvConfig& config,
                                                                int64_t size,
                                                                const std::stop_token& stop) {
  GR_RETURN_IF_ERROR(config.Check());
  if (config.name.empty()) return Invalid("it learned from data alone, with no env; add env=...");
  if (config.IsPython()) return MakePythonEnvironment(config, size, stop);
  if (config.IsPlugin()) return MakePluginEnvironment(config, size);
  const BuiltinEnvironment* builtin = Registry<BuiltinEnvironment>::Find(config.name);
  if (builtin == nullptr) {
    return Invalid("env: no built-in environment is called '", config.name, "'; ",
                   Suggest(config.name, Registry<BuiltinEnvironment>::Names()),
                   " (for your own, write gym:ID, python:MODULE:FACTORY or plugin:PATH)");
  }
  if (config.info_count() > 0) return Invalid("log_info: built-in environments have no info");
  return builtin->make(config, size);
}

absl::StatusOr<std::unique_ptr<Environment>> WithChosenLeaves(
    std::unique_ptr<Environment> environment, const EnvConfig& config) {
  GR_ASSIGN_OR_RETURN(environment, WithHiddenLeaves(std::move(environment), config));
  if (!config.previous_action && !config.previous_reward) return environment;
  if (environment->spec().game) {
    return Invalid(
        "previous_action and previous_reward are for one agent; in a game, put them in the "
        "agents' observations");
  }
  return WithPreviousStep(std::move(environment), config.previous_action, config.previous_reward);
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

absl::Status CheckMasks(const EnvSpec& spec, std::span<const Move> moves,
                        const StepResult& result) {
  const auto masks = result.observations.find(kMask);
  if (masks == result.observations.end()) return absl::OkStatus();
  const std::span<const uint8_t> flags = masks->second.As<uint8_t>();
  const size_t width = flags.size() / moves.size();
  for (size_t i = 0; i < moves.size(); ++i) {
    const bool live =
        moves[i] != Move::kIdle && result.terminated[i] == 0 && result.truncated[i] == 0;
    if (live && !AllowsAnAction(spec.actions, flags.subspan(i * width, width))) {
      return Failed("the action mask of environment ", i,
                    " allows no action, and its episode has not ended");
    }
  }
  return absl::OkStatus();
}

}  // namespace greenroom
