// An option is declared once. That gives its parsing, its checks, its line in the docs, and whether
// a resumed run may change it:
//
//   options.Add("gamma", gamma, "Discount for each step.").Between(0, 1);
#pragma once

#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/core/schedule.h"
#include "common/yaml/setting.h"

namespace greenroom {

class Option {
 public:
  using Target = std::variant<bool*, int64_t*, double*, std::string*, std::optional<bool>*,
                              std::optional<int64_t>*, std::optional<double>*,
                              std::vector<int64_t>*, std::vector<double>*,
                              std::vector<std::string>*, Schedule*, Json*, std::vector<Json>*>;

  Option(std::string key, Target target, std::string help);

  // Ranges apply to each number of a list or a schedule.
  Option& AtLeast(double low);
  Option& Above(double low);
  Option& Between(double low, double high);
  Option& OneOf(std::vector<std::string> choices);
  Option& Fixed();  // A resumed run cannot change it.
  Option& Live();   // A running one can. Whatever uses it must read it afresh for each batch.

 private:
  friend class Options;

  absl::Status Read(const Setting& setting);
  absl::Status Read(const Setting& setting, bool& value) const;
  absl::Status Read(const Setting& setting, int64_t& value) const;
  absl::Status Read(const Setting& setting, double& value) const;
  absl::Status Read(const Setting& setting, std::string& value) const;
  absl::Status Read(const Setting& setting, Schedule& value) const;
  absl::Status Read(const Setting& setting, Json& value) const;
  template <typename T>
  absl::Status Read(const Setting& setting, std::optional<T>& value) const;
  template <typename T>
  absl::Status Read(const Setting& setting, std::vector<T>& values) const;

  absl::Status Refuse(const Setting& setting) const;
  bool InRange(double value) const;
  Json Value() const;
  std::string Expected() const;  // "a number from 0 to 1"

  std::string key_;
  Target target_;
  std::string help_;
  Json default_;
  double low_ = -std::numeric_limits<double>::infinity();
  double high_ = std::numeric_limits<double>::infinity();
  bool low_excluded_ = false;
  std::vector<std::string> choices_;
  bool fixed_ = false;
  bool live_ = false;
};

// A set of options. It points to their variables, which must outlive it.
class Options {
 public:
  // The variable's present value is the default.
  template <typename T>
  Option& Add(std::string_view name, T& variable, std::string help) {
    return all_->emplace_back(prefix_ + std::string(name), &variable, std::move(help));
  }

  // A view of the same set, which adds options under "`name`.".
  Options Section(std::string_view name) const;

  // Sets what the map `settings` names. A key with no value goes back to its default.
  absl::Status Read(const Setting& settings);

  // Gives `steps` to each moving schedule that has no length. Fails if there is one and no `steps`.
  absl::Status CompleteSchedules(std::optional<int64_t> steps);

  // By their dotted keys.
  std::map<std::string, Schedule*> Schedules() const;

  Json Values() const;  // Nested by section.

  // The fixed options whose values differ from those in `other`, as "key (other's -> ours)".
  std::vector<std::string> FixedChanges(const Options& other) const;

  // The values that differ from those in `other`, by their dotted keys.
  Json ChangesFrom(const Options& other) const;
  bool IsLive(std::string_view key) const;
  // Gives a live option the value that it has in `other`, which has the same options.
  void TakeLive(std::string_view key, const Options& other);

  // Markdown: a table for each section.
  std::string Reference() const;

 private:
  absl::Status Read(const std::string& parent, const Setting& setting);
  absl::Status RefuseUnknown(const std::string& key) const;

  std::shared_ptr<std::deque<Option>> all_ = std::make_shared<std::deque<Option>>();
  std::string prefix_;
};

// How a struct with a `Declare(Options)` travels.
template <typename T>
std::string OptionsToYaml(T values) {
  const Options options;
  values.Declare(options);
  return ToYaml(options.Values());
}

template <typename T>
absl::StatusOr<T> OptionsFromYaml(std::string_view text, std::string_view source) {
  T values;
  Options options;
  values.Declare(options);
  GR_ASSIGN_OR_RETURN(const Setting settings, ParseYaml(text, source));
  GR_RETURN_IF_ERROR(options.Read(settings));
  return values;
}

}  // namespace greenroom
