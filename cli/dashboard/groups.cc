#include "cli/dashboard/groups.h"

#include <map>
#include <set>

namespace greenroom {
namespace {

using Values = std::map<std::string, Json>;

bool HoldsText(const Json& value) {
  return value.is_string() || (value.is_structured() && std::ranges::any_of(value, HoldsText));
}

void Flatten(const std::string& key, const Json& value, Values& values) {
  if (!value.is_object() || value.contains("start")) {
    values[key] = value;
    return;
  }
  for (const auto& [name, part] : value.items())
    Flatten(key.empty() ? name : absl::StrCat(key, ".", name), part, values);
}

Values ValuesOf(const Config& config) {
  Values values;
  Flatten("", config.ToJson(), values);
  for (const char* key : {"seed", "run_dir", "python_path", "learner.threads"}) values.erase(key);
  return values;
}

// A key that tells no more apart than those before it, as another algorithm's options, is left out.
std::vector<std::string> NamesOf(std::vector<Values> groups) {
  std::vector<std::string> keys = {"env", "algorithm"};
  std::set<std::string> all;
  for (const Values& values : groups) {
    for (const auto& [key, value] : values) all.insert(key);
  }
  keys.insert(keys.end(), all.begin(), all.end());
  std::vector<std::string> names(groups.size());
  std::vector<std::string> told(groups.size());  // The same, with the text.
  for (const std::string& key : keys) {
    std::vector<std::string> more = told;
    for (size_t i = 0; i < groups.size(); ++i) more[i] += DumpJson(groups[i][key]) + "\n";
    if (std::set(more.begin(), more.end()).size() == std::set(told.begin(), told.end()).size())
      continue;
    told = std::move(more);
    for (size_t i = 0; i < groups.size(); ++i)
      absl::StrAppend(&names[i], names[i].empty() ? "" : " ",
                      PublicAssignment(key, groups[i][key]));
  }
  const std::multiset<std::string> plain(names.begin(), names.end());
  for (size_t i = 0; i < names.size(); ++i) {
    if (plain.count(names[i]) > 1) absl::StrAppend(&names[i], " (", i + 1, ")");
    if (names[i].empty()) names[i] = "all seeds";
  }
  return names;
}

}  // namespace

std::string PublicAssignment(const std::string& key, const Json& value) {
  const bool is_choice = key == "env" || key == "algorithm" || key == "preset" ||
                         key == "precision" || key == "inference" || key == "network.activation" ||
                         key == "network.encoder" || key == "exploration.kind" ||
                         key == "replay.sampler" || key == "agents.critic";
  return absl::StrCat(key, "=", HoldsText(value) && !is_choice ? "…" : ToInlineYaml(value));
}

std::vector<std::string> GroupNames(const std::vector<const Config*>& configs) {
  std::vector<Values> groups;
  std::map<size_t, size_t> group_of;
  std::set<std::pair<size_t, int64_t>> seeds;
  for (size_t i = 0; i < configs.size(); ++i) {
    if (configs[i] == nullptr) continue;
    Values values = ValuesOf(*configs[i]);
    const size_t group = group_of[i] = std::ranges::find(groups, values) - groups.begin();
    if (group == groups.size()) groups.push_back(std::move(values));
    seeds.emplace(group, configs[i]->seed);
  }
  std::vector<std::string> names(configs.size());
  if (seeds.size() == groups.size()) return names;
  const std::vector<std::string> known = NamesOf(std::move(groups));
  for (const auto& [run, group] : group_of) names[run] = known[group];
  return names;
}

}  // namespace greenroom
