// The options that choose an environment, and the factory that reads them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/core/options.h"
#include "envs/environment.h"

namespace greenroom {

struct AtariOptions {
  // The defaults for an `env`, whose ID says whether its actions are sticky.
  static AtariOptions Of(const std::string& env);

  void Declare(Options options);
  bool operator==(const AtariOptions&) const = default;

  int64_t frame_skip = 4;
  double sticky_actions = 0.25;
  bool life_loss = false;
  int64_t noop_max = 30;
  int64_t screen_size = 84;
};

struct EnvConfig {
  // All that travels to an actor. A run's config has the two parts, each in its place.
  void Declare(Options options);
  void DeclareTop(Options options);
  void DeclareLeaves(Options network);

  bool IsPython() const {
    return name.starts_with("gym:") || name.starts_with("python:") ||
           name.starts_with("openspiel:");
  }
  bool IsPlugin() const { return name.starts_with("plugin:"); }
  bool IsBuiltin() const { return !name.empty() && !IsPython() && !IsPlugin(); }
  bool IsAtari() const;  // Such a game gets the usual preprocessing.
  // Whether `name` has Greenroom load a module or a library of its choosing.
  bool ImportsCode() const {
    return name.starts_with("python:") || IsPlugin() || std::ranges::count(name, ':') > 1;
  }
  // The metrics of an episode's `info`: those of log_info, and then of log_info_sum.
  std::vector<std::string> InfoKeys() const;
  int64_t info_count() const { return std::ssize(log_info) + std::ssize(log_info_sum); }
  absl::Status Check() const;
  std::string ToYaml() const;
  static absl::StatusOr<EnvConfig> FromYaml(std::string_view text);

  std::string name;
  Json arguments = Json::object();
  Json reset_options = Json::object();
  std::string python = "python";
  std::vector<std::string> python_path;
  int64_t workers = 1;
  std::optional<double> timeout_seconds;
  std::optional<int64_t> max_episode_steps;
  std::vector<std::string> log_info;
  std::vector<std::string> log_info_sum;
  AtariOptions atari;
  bool action_masks = true;
  bool previous_action = false;
  bool previous_reward = false;
  std::vector<std::string> ignore;
  std::vector<std::string> critic_only;

  // Set by commands, and not by configs.
  std::vector<std::string> pickles;  // Folders that may hold pickled code, or episodes.
  bool trains = true;         // If not, there is no kCriticState, and hidden leaves may be absent.
  bool render = false;        // Render will be called.
  bool critic_state = false;  // A game shows kCriticState.
  bool replace_workers = true;  // Otherwise a Python worker's first failure is the environment's.
};

// The entry of Registry<BuiltinEnvironment>.
struct BuiltinEnvironment {
  std::function<absl::StatusOr<std::unique_ptr<Environment>>(const EnvConfig&, int64_t size)> make;
  bool probe = false;  // A test of one ability, with no twin in Gymnasium.
};

// Makes `size` environments, or more if they come in vectors that do not add up to it. `stop`
// cancels this call and any later wait for the simulator.
absl::StatusOr<std::unique_ptr<Environment>> MakeEnvironment(const EnvConfig& config, int64_t size,
                                                             const std::stop_token& stop = {});

// Its two halves. The second hides some leaves of the observation, and adds the previous step's.
absl::StatusOr<std::unique_ptr<Environment>> MakeRawEnvironment(const EnvConfig& config,
                                                                int64_t size,
                                                                const std::stop_token& stop);
absl::StatusOr<std::unique_ptr<Environment>> WithChosenLeaves(
    std::unique_ptr<Environment> environment, const EnvConfig& config);

// Names the environment that has a NaN or an infinity in `result`, if one has.
absl::Status CheckFinite(const StepResult& result, std::span<const int64_t> episode_steps);

// Names the environment whose mask allows no action though its episode goes on, if there is one.
absl::Status CheckMasks(const EnvSpec& spec, std::span<const Move> moves, const StepResult& result);

}  // namespace greenroom
