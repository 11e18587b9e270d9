#include "learner/preset.h"

#include <algorithm>

#include "common/os/machine.h"
#include "learner/encoder.h"

namespace greenroom {
namespace {

// The one hidden layer mixes an image's features with any other leaves.
constexpr const char* kForImages = "network: {hidden: [256], activation: relu}";
constexpr const char* kForAtari = "network: {hidden: []}";

}  // namespace

std::vector<std::string> PresetLayers(const std::string& preset,
                                      const AlgorithmDefinition& algorithm) {
  std::vector<std::string> layers;
  if (preset == "images") layers = {kForImages, algorithm.for_images};
  if (preset == "atari")
    layers = {kForImages, algorithm.for_images, kForAtari, algorithm.for_atari};
  std::erase(layers, "");
  return layers;
}

absl::Status Amend(const std::string& assignment, Config& config) {
  const EncoderOptions chosen = config.network.images;
  const std::vector<std::string> pickles = config.env.pickles;
  std::vector<Setting> layers = config.settings;
  GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(assignment));
  GR_ASSIGN_OR_RETURN(config, Config::FromSettings(layers));
  config.network.images = chosen;
  config.env.pickles = pickles;
  return absl::OkStatus();
}

absl::Status SettlePreset(const std::string& preset, Config& config) {
  return config.preset == "auto" ? Amend("preset=" + preset, config) : absl::OkStatus();
}

absl::Status SettlePreset(const EnvSpec& spec, Config& config) {
  const bool has_image =
      std::ranges::any_of(spec.game ? spec.game->kinds : std::vector{spec},
                          [&](const EnvSpec& own) { return HasImage(config.network.images, own); });
  return SettlePreset(has_image ? "images" : "vectors", config);
}

int64_t DefaultWorkers(const Config& config) {
  if (config.preset != "atari" || config.deploy.target != "local") return 1;
  return std::clamp<int64_t>(AvailableCores() / config.actors, 1, config.envs_per_actor);
}

}  // namespace greenroom
