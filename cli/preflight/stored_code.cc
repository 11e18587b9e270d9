#include "cli/preflight/stored_code.h"

#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "common/core/text.h"
#include "common/os/folders.h"

namespace greenroom {
namespace {

// python/greenroom/pickling.py names them.
constexpr std::string_view kPickled = "python:pickled_";
// And python/greenroom/worker/datasets/episodes.py these.
constexpr std::string_view kEpisodes = "episodes:";
constexpr size_t kMaxPickleBytes = size_t{1} << 30;

std::string Resolved(const Path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

// In the order of the worker's importing.py.
std::vector<std::string> FoldersSearched(std::vector<std::string> folders) {
  const bool begins_here = folders.empty();
  if (begins_here) folders.emplace_back(".");
  const std::string_view variable = absl::NullSafeStringView(std::getenv("PYTHONPATH"));
  for (const std::string_view folder : absl::StrSplit(variable, ':', absl::SkipEmpty()))
    folders.emplace_back(folder);
  if (!begins_here) folders.emplace_back(".");
  return folders;
}

}  // namespace

std::string SourceOfModule(const std::string& code, const std::vector<std::string>& python_path) {
  const std::string target = code.substr(code.find(':') + 1);
  const std::string top = target.substr(0, target.find_first_of(".:"));
  for (const std::string& folder : FoldersSearched(python_path)) {
    std::error_code ignored;
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const std::string name = entry.path().filename();
      const bool is_module =
          name.starts_with(top + ".") &&
          (name.ends_with(".py") || name.ends_with(".pyc") || name.ends_with(".so"));
      const bool is_package =
          name == top && (target[top.size()] == '.' || Disk().Exists(entry.path() / "__init__.py"));
      if (is_package || is_module) found.push_back(Resolved(entry.path()));
    }
    std::ranges::sort(found);
    if (!found.empty()) return absl::StrJoin(found, " or ");
  }
  return "";
}

std::string SourceOf(const EnvConfig& env) {
  if (env.IsPlugin()) return Resolved(env.name.substr(env.name.find(':') + 1));
  return env.ImportsCode() ? SourceOfModule(env.name, env.python_path) : "";
}

void RememberPythonPath(Config& config) {
  std::vector<std::string>& path = config.env.python_path;
  const auto is_own = [&](const std::string& code) {
    return code.starts_with(kPickled) || !SourceOfModule(code, path).empty();
  };
  const EncoderOptions& network = config.network.images;
  if (path.empty() &&
      ((config.env.IsPython() && config.env.ImportsCode() && is_own(config.env.name)) ||
       (network.NamesModule() && is_own(network.encoder)))) {
    path = FoldersSearched({});
  }
  for (const std::string& given : std::exchange(path, {})) {
    if (std::string folder = Resolved(given);
        IsUtf8(folder) && std::ranges::count(path, folder) == 0)
      path.push_back(std::move(folder));
  }
}

void RememberDemonstrations(Config& config) {
  std::string& name = config.demonstrations;
  if (name.empty() || name.starts_with("minari:") || name.starts_with(kEpisodes) ||
      name.starts_with('~'))
    return;
  if (std::string folder = Resolved(name); IsUtf8(folder)) name = std::move(folder);
}

absl::Status StorePickles(const Config& config, const RunFolder& folder) {
  FileSystem& files = folder.files();
  const std::string yaml = config.ToYaml();
  const std::string episodes =
      absl::StrCat("episodes_", absl::StripPrefix(config.demonstrations, kEpisodes), ".npz");
  for (const Path source : config.env.pickles) {
    for (const Path name : files.List(source).value_or(std::vector<std::string>())) {
      const std::string code = absl::StrCat("python:", name.stem().string(), ":");
      const bool is_named =
          (code.starts_with(kPickled) && absl::StrContains(yaml, code)) || name == episodes;
      if (!is_named || files.Exists(folder.pickles() / name)) continue;
      GR_ASSIGN_OR_RETURN(const std::string bytes, files.Read(source / name, kMaxPickleBytes));
      GR_RETURN_IF_ERROR(MakeFoldersDurably(files, folder.pickles()));
      GR_RETURN_IF_ERROR(files.WriteDurably(folder.pickles() / name, bytes));
    }
  }
  return absl::OkStatus();
}

}  // namespace greenroom
