#include "cli/preflight/config_name.h"

#include "cli/preflight/trust.h"
#include "cli/program/program.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

namespace fs = std::filesystem;

// Such as `cartpole-ppo` and `deploy/cartpole`.
std::vector<std::string> ShippedNames(const Path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".yaml")
      names.push_back(entry.path().lexically_relative(folder).replace_extension());
  }
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<Config> Read(const Arguments& arguments) {
  const std::string& word = arguments.target;
  std::error_code error;
  const fs::file_status file = fs::status(word, error);
  if (file.type() != fs::file_type::not_found && !fs::is_directory(file))
    return Config::Load(word, arguments.overrides);

  if (IsAssignment(word)) {
    std::vector<Setting> layers;
    GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(word));
    for (const std::string& assignment : arguments.overrides) {
      GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(assignment));
    }
    return Config::FromSettings(layers);
  }

  const std::vector<std::string> names = ShippedNames(ShippedConfigs());
  if (std::ranges::binary_search(names, word))
    return Config::Load(ShippedConfigs() / (word + ".yaml"), arguments.overrides);
  if (fs::is_directory(file)) return Config::Load(word, arguments.overrides);
  return Invalid("there is no file ", Excerpt(word, 4096), ", and no shipped config of that name; ",
                 Suggest(Path(word).stem().string(), names));
}

}  // namespace

// No key has a slash, and a missing runs/lr=3/config.yaml is still a file's name.
bool IsAssignment(const std::string& word) {
  std::error_code ignored;
  return word.find('=') < word.find('/') && !fs::is_regular_file(word, ignored);
}

absl::StatusOr<Config> LoadConfig(const Arguments& arguments) {
  GR_ASSIGN_OR_RETURN(Config config, Read(arguments));
  if (!arguments.pickles.empty()) config.env.pickles.push_back(arguments.pickles);
  if (arguments.config_only && !arguments.trust_code) return config;  // Nothing will run.
  const Path file = arguments.target;
  const RunFolder folder(file.has_parent_path() ? file.parent_path() : ".");
  if (file.filename() == folder.config().filename() && folder.HoldsRun()) {
    GR_RETURN_IF_ERROR(TrustStored(folder, arguments, config));
  } else {
    Trust(config);
  }
  return config;
}

}  // namespace greenroom
