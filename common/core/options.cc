#include "common/core/options.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/log/check.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

#include "common/core/text.h"
#include "common/yaml/tagged_scalar.h"

namespace greenroom {
namespace {

template <typename T>
Json ValueOf(const T& value) {
  return value;
}

template <typename T>
Json ValueOf(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json ValueOf(const Schedule& schedule) {
  if (schedule.start == schedule.end) return schedule.start;
  Json json = {{"start", schedule.start}, {"end", schedule.end}};
  if (schedule.steps > 0) json["steps"] = schedule.steps;
  return json;
}

void Amend(const Setting& setting, const std::string& key, Json& value) {
  if (!setting.partial) {
    value = setting.AsJson();
    return;
  }
  if (!value.is_object()) value = Json::object();
  for (const Setting& child : setting.children) {
    // A part of a dotted key has no quotes with which to say that it is text.
    const bool is_text = !IsWithinAnArgument(key) || value.contains(child.key);
    Amend(child, absl::StrCat(key, ".", child.key),
          value[is_text ? child.key : Tag(child.key).value_or(child.key)]);
  }
}

std::string SectionOf(const std::string& key) {
  const size_t dot = key.rfind('.');
  return dot == std::string::npos ? "" : key.substr(0, dot);
}

std::string LastPart(const std::string& key) { return key.substr(key.rfind('.') + 1); }

absl::Status Located(const Setting& setting, const absl::Status& status) {
  return setting.origin.empty() ? status : Within(setting.origin, status);
}

// The parser finds a key that one map repeats. This finds an option that is set both under its
// section and by a dotted key. `counts` has an entry for each option.
absl::Status CheckSetOnce(const Setting& map, const std::string& prefix,
                          std::map<std::string, int>& counts) {
  if (map.kind != Setting::Kind::kMap) return absl::OkStatus();
  for (const Setting& child : map.children) {
    const std::string key = prefix + child.key;
    const auto option = counts.find(key);
    if (option == counts.end()) {
      GR_RETURN_IF_ERROR(CheckSetOnce(child, key + ".", counts));
    } else if (++option->second > 1) {
      return Located(child, Invalid("'", key, "' is set twice"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Option::Option(std::string key, Target target, std::string help)
    : key_(std::move(key)), target_(target), help_(std::move(help)), default_(Value()) {}

Option& Option::AtLeast(double low) {
  low_ = low;
  return *this;
}

Option& Option::Above(double low) {
  low_excluded_ = true;
  return AtLeast(low);
}

Option& Option::Between(double low, double high) {
  high_ = high;
  return AtLeast(low);
}

Option& Option::OneOf(std::vector<std::string> choices) {
  choices_ = std::move(choices);
  return *this;
}

Option& Option::Fixed() {
  fixed_ = true;
  return *this;
}

Option& Option::Live() {
  live_ = true;
  return *this;
}

absl::Status Option::Read(const Setting& setting, bool& value) const {
  const std::optional<bool> flag = setting.AsBool();
  if (!flag) return Refuse(setting);
  value = *flag;
  return absl::OkStatus();
}

absl::Status Option::Read(const Setting& setting, int64_t& value) const {
  const std::optional<int64_t> number = setting.AsInteger();
  if (!number || !InRange(static_cast<double>(*number))) return Refuse(setting);
  value = *number;
  return absl::OkStatus();
}

absl::Status Option::Read(const Setting& setting, double& value) const {
  const std::optional<double> number = setting.AsNumber();
  if (!number || !InRange(*number)) return Refuse(setting);
  value = *number;
  return absl::OkStatus();
}

absl::Status Option::Read(const Setting& setting, std::string& value) const {
  if (!setting.scalar()) return Refuse(setting);
  if (!choices_.empty() && std::ranges::find(choices_, setting.text) == choices_.end()) {
    return Invalid(key_, " cannot be ", setting.Describe(), "; ", Suggest(setting.text, choices_));
  }
  value = setting.text;
  return absl::OkStatus();
}

absl::Status Option::Read(const Setting& setting, Schedule& value) const {
  if (setting.kind != Setting::Kind::kMap) {
    GR_RETURN_IF_ERROR(Read(setting, value.start));
    value = Schedule::Constant(value.start);
    return absl::OkStatus();
  }
  for (const Setting& part : setting.children) {
    if (part.key != "start" && part.key != "end" && part.key != "steps") {
      return Invalid("unknown key '", key_, ".", part.key, "'; ",
                     Suggest(part.key, {"start", "end", "steps"}));
    }
  }
  const Setting* start = setting.Find("start");
  const Setting* end = setting.Find("end");
  if (!setting.partial) {
    if (start == nullptr || end == nullptr) return Invalid(key_, " needs both 'start' and 'end'");
    value.steps = 0;
  }
  if (start != nullptr) GR_RETURN_IF_ERROR(Read(*start, value.start));
  if (end != nullptr) GR_RETURN_IF_ERROR(Read(*end, value.end));
  if (const Setting* steps = setting.Find("steps")) {
    return Option(key_ + ".steps", &value.steps, "").AtLeast(1).Read(*steps, value.steps);
  }
  return absl::OkStatus();
}

absl::Status Option::Read(const Setting& setting, Json& value) const {
  if (setting.kind != Setting::Kind::kMap) return Refuse(setting);
  Amend(setting, key_, value);
  return absl::OkStatus();
}

template <typename T>
absl::Status Option::Read(const Setting& setting, std::optional<T>& value) const {
  value.reset();
  return setting.kind == Setting::Kind::kNull ? absl::OkStatus() : Read(setting, value.emplace());
}

template <typename T>
absl::Status Option::Read(const Setting& setting, std::vector<T>& values) const {
  if (setting.kind != Setting::Kind::kList) return Refuse(setting);
  values.clear();
  for (const Setting& item : setting.children)
    GR_RETURN_IF_ERROR(Read(item, values.emplace_back()));
  return absl::OkStatus();
}

absl::Status Option::Read(const Setting& setting) {
  if (setting.kind != Setting::Kind::kNull) {
    return std::visit([&](auto* variable) { return Read(setting, *variable); }, target_);
  }
  // A default needs no check, and may stand outside the range to mean "not set".
  const Option unchecked(key_, target_, "");
  GR_ASSIGN_OR_RETURN(const Setting map, ParseYaml(ToYaml({{"default", default_}}), key_));
  return std::visit([&](auto* variable) { return unchecked.Read(map.children.front(), *variable); },
                    target_);
}

absl::Status Option::Refuse(const Setting& setting) const {
  return Invalid(key_, " must be ", Expected(), ", not ", setting.Describe());
}

bool Option::InRange(double value) const {
  return (low_excluded_ ? value > low_ : value >= low_) && value <= high_;
}

Json Option::Value() const {
  return std::visit([](const auto* variable) { return ValueOf(*variable); }, target_);
}

std::string Option::Expected() const {
  std::string range;
  if (std::isfinite(high_)) {
    range = absl::StrFormat(" from %.10g to %.10g", low_, high_);
  } else if (std::isfinite(low_)) {
    range = absl::StrFormat(" %s %.10g", low_excluded_ ? "above" : "from", low_);
  }
  const auto is = [&]<typename... T>() { return (std::holds_alternative<T*>(target_) || ...); };
  if (is.operator()<bool, std::optional<bool>>()) return "true or false";
  if (is.operator()<int64_t, std::optional<int64_t>>()) return "a whole number" + range;
  if (is.operator()<double, std::optional<double>>()) return "a number" + range;
  if (is.operator()<Schedule>()) return "a number" + range + ", or a schedule";
  if (is.operator()<std::vector<int64_t>>()) return "a list of whole numbers" + range;
  if (is.operator()<std::vector<double>>()) return "a list of numbers" + range;
  if (is.operator()<std::vector<std::string>>()) return "a list of names";
  if (is.operator()<std::vector<Json>>()) return "a list of maps";
  if (is.operator()<Json>()) return "a map";
  return choices_.empty() ? "text" : "one of " + absl::StrJoin(choices_, ", ");
}

Options Options::Section(std::string_view name) const {
  Options section = *this;
  absl::StrAppend(&section.prefix_, name, ".");
  return section;
}

absl::Status Options::Read(const Setting& settings) {
  std::map<std::string, int> counts;
  for (const Option& option : *all_) counts[option.key_] = 0;
  GR_RETURN_IF_ERROR(CheckSetOnce(settings, prefix_, counts));
  for (const Setting& child : settings.children) GR_RETURN_IF_ERROR(Read(prefix_, child));
  return absl::OkStatus();
}

absl::Status Options::Read(const std::string& parent, const Setting& setting) {
  if (setting.key.find('.') != std::string::npos) {
    return Read(parent, Setting::At(setting.key, setting).children.front());
  }
  const std::string key = parent + setting.key;
  if (const auto option = std::ranges::find(*all_, key, &Option::key_); option != all_->end()) {
    return Located(setting, option->Read(setting));
  }
  const auto inside = [&](const Option& option) { return option.key_.starts_with(key + "."); };
  const auto first = std::ranges::find_if(*all_, inside);
  if (first == all_->end()) {
    const bool dotted = setting.partial && !setting.children.empty();
    return dotted ? Read(key + ".", setting.children.front())
                  : Located(setting, RefuseUnknown(key));
  }
  if (setting.kind != Setting::Kind::kMap && setting.kind != Setting::Kind::kNull) {
    return Located(setting, Invalid(key, " must be a map, with keys such as '", first->key_,
                                    "', not ", setting.Describe()));
  }
  for (const Setting& child : setting.children) GR_RETURN_IF_ERROR(Read(key + ".", child));
  return absl::OkStatus();
}

// A key may be misspelt, or spelt well in the wrong section.
absl::Status Options::RefuseUnknown(const std::string& key) const {
  std::vector<std::string> neighbours;
  std::vector<std::string> everything;
  std::string elsewhere;
  const std::string section = key.substr(0, key.size() - LastPart(key).size());
  for (const Option& option : *all_) {
    everything.push_back(option.key_);
    if (elsewhere.empty() && LastPart(option.key_) == LastPart(key)) elsewhere = option.key_;
    if (!option.key_.starts_with(section)) continue;
    const std::string name =
        option.key_.substr(section.size(), option.key_.find('.', section.size()) - section.size());
    if (std::ranges::find(neighbours, name) == neighbours.end()) neighbours.push_back(name);
  }
  const std::string neighbour = Nearest(LastPart(key), neighbours);
  std::string nearest = neighbours.empty() ? Nearest(key, everything) : "";
  if (nearest.empty()) nearest = elsewhere;
  if (nearest.empty() && !neighbour.empty()) nearest = section + neighbour;
  if (!nearest.empty()) return Invalid("unknown key '", key, "'; did you mean '", nearest, "'?");
  if (neighbours.empty()) return Invalid("unknown key '", key, "'");
  return Invalid("unknown key '", key, "'; choose from ", absl::StrJoin(neighbours, ", "));
}

absl::Status Options::CompleteSchedules(std::optional<int64_t> steps) {
  for (const Option& option : *all_) {
    if (!std::holds_alternative<Schedule*>(option.target_)) continue;
    Schedule& schedule = *std::get<Schedule*>(option.target_);
    if (schedule.start == schedule.end || schedule.steps > 0) continue;
    if (!steps) return Invalid(option.key_, " needs a length: set its 'steps', or stop.steps");
    schedule.steps = *steps;
  }
  return absl::OkStatus();
}

std::map<std::string, Schedule*> Options::Schedules() const {
  std::map<std::string, Schedule*> schedules;
  for (const Option& option : *all_) {
    if (const auto* schedule = std::get_if<Schedule*>(&option.target_))
      schedules[option.key_] = *schedule;
  }
  return schedules;
}

Json Options::Values() const {
  Json values = Json::object();
  for (const Option& option : *all_) {
    Json* slot = &values;
    for (const std::string_view part : absl::StrSplit(option.key_, '.')) slot = &(*slot)[part];
    *slot = option.Value();
  }
  return values;
}

std::vector<std::string> Options::FixedChanges(const Options& other) const {
  std::vector<std::string> changes;
  for (const Option& option : *all_) {
    const auto old = std::ranges::find(*other.all_, option.key_, &Option::key_);
    if (!option.fixed_ || old == other.all_->end() || old->Value() == option.Value()) continue;
    changes.push_back(absl::StrCat(option.key_, " (", ToInlineYaml(old->Value()), " -> ",
                                   ToInlineYaml(option.Value()), ")"));
  }
  return changes;
}

Json Options::ChangesFrom(const Options& other) const {
  Json changes = Json::object();
  for (const Option& option : *all_) {
    const auto old = std::ranges::find(*other.all_, option.key_, &Option::key_);
    if (old == other.all_->end() || old->Value() != option.Value())
      changes[option.key_] = option.Value();
  }
  return changes;
}

bool Options::IsLive(std::string_view key) const {
  const auto option = std::ranges::find(*all_, key, &Option::key_);
  return option != all_->end() && option->live_;
}

void Options::TakeLive(std::string_view key, const Options& other) {
  CHECK(IsLive(key) && other.IsLive(key));
  const Option::Target& source = std::ranges::find(*other.all_, key, &Option::key_)->target_;
  std::visit([&]<typename T>(T* variable) { *variable = *std::get<T*>(source); },
             std::ranges::find(*all_, key, &Option::key_)->target_);
}

std::string Options::Reference() const {
  std::vector<std::string> sections;
  for (const Option& option : *all_) {
    const std::string section = SectionOf(option.key_);
    if (std::ranges::find(sections, section) == sections.end()) sections.push_back(section);
  }
  std::string text;
  for (const std::string& section : sections) {
    absl::StrAppend(&text, text.empty() ? "" : "\n", "### ",
                    section.empty() ? "Top level" : "`" + section + "`",
                    "\n\n| Key | Default | Value | Meaning |\n|---|---|---|---|\n");
    for (const Option& option : *all_) {
      if (SectionOf(option.key_) != section) continue;
      const bool unset = option.default_.is_null() || option.default_ == Json("");
      absl::StrAppend(&text, "| `", LastPart(option.key_), "` | ",
                      unset ? "" : "`" + ToInlineYaml(option.default_) + "`", " | ",
                      option.Expected(), " | ", option.help_,
                      option.fixed_ ? " Fixed for a run." : "", option.live_ ? " Live." : "",
                      " |\n");
    }
  }
  return text;
}

}  // namespace greenroom
