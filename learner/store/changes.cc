#include "learner/store/changes.h"

#include "common/core/limits.h"

namespace greenroom {
namespace {

// For each key, a list of the values that it has had.
absl::StatusOr<Json> ReadReplaced(const RunFolder& folder) {
  if (!folder.files().Exists(folder.changed())) return Json::object();
  GR_ASSIGN_OR_RETURN(const std::string text, folder.files().Read(folder.changed(), kMaxJsonBytes));
  return Within(
      folder.changed().string(), ReadJson(text, [](const Json& json) -> absl::StatusOr<Json> {
        for (const auto& [key, values] : json.at("replaced").get_ref<const Json::object_t&>()) {
          if (!values.is_array()) return Damaged("it must have a list for each key");
        }
        return json.at("replaced");
      }));
}

// The first is what a launcher gives, and the latest what a learner may have begun with.
absl::Status NoteReplaced(const Json& old_values, const RunFolder& folder) {
  constexpr size_t kMostKept = 100;
  GR_ASSIGN_OR_RETURN(Json replaced, ReadReplaced(folder));
  for (const auto& [key, value] : old_values.items()) {
    Json& values = replaced[key];
    if (std::ranges::count(values, value) == 0) values.push_back(value);
    if (values.size() > kMostKept) values.erase(kMostKept / 2);
  }
  return folder.files().WriteDurably(
      folder.changed(), DumpJson({{"format_version", 1}, {"replaced", replaced}}) + "\n");
}

}  // namespace

absl::StatusOr<Json> ChangeConfig(const std::vector<std::string>& assignments,
                                  const RunFolder& folder, Config& config) {
  std::vector<Setting> layers;
  GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseYaml(config.ToYaml(), "the run's config"));
  GR_ASSIGN_OR_RETURN(const Config before, Config::FromSettings(layers));
  for (const std::string& assignment : assignments) {
    GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(assignment));
  }
  GR_ASSIGN_OR_RETURN(const Config wanted, Config::FromSettings(layers));
  GR_RETURN_IF_ERROR(wanted.CheckCanResume(before));
  Json changes = wanted.ChangesFrom(before);
  for (const auto& [key, value] : changes.items()) {
    if (config.IsLive(key)) continue;
    return Invalid(
        key, " cannot change while the run trains; ",
        key == "actors" ? "use 'greenroom scale'" : "stop it, and resume it with the new value");
  }
  GR_RETURN_IF_ERROR(wanted.CheckKeepsLearning());
  if (changes.empty()) return changes;
  const std::string yaml = wanted.ToYaml();
  GR_RETURN_IF_ERROR(ParseYaml(yaml, "the new config").status());
  GR_RETURN_IF_ERROR(NoteReplaced(before.ChangesFrom(wanted), folder));
  GR_RETURN_IF_ERROR(folder.files().WriteDurably(folder.config(), yaml));
  for (const auto& [key, value] : changes.items()) config.TakeLive(key, wanted);
  return changes;
}

absl::Status KeepChanges(const RunFolder& folder, Config& config) {
  GR_ASSIGN_OR_RETURN(const Json replaced, ReadReplaced(folder));
  if (replaced.empty()) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const Config stored, Config::Load(folder.config(), {}, folder.files()));
  const Json given = config.ChangesFrom(stored);
  for (const auto& [key, value] : given.items()) {
    if (replaced.contains(key) && std::ranges::count(replaced.at(key), value) > 0 &&
        config.IsLive(key) && stored.IsLive(key)) {
      config.TakeLive(key, stored);
    }
  }
  return absl::OkStatus();
}

}  // namespace greenroom
