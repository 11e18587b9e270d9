#include "cli/sweep/grid.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

#include "common/core/text.h"

namespace greenroom {
namespace {

constexpr size_t kMaxTrials = 10'000;
constexpr size_t kLongestName = 200;

std::vector<std::string> SplitValues(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == '"' && c == '\\' && i + 1 < text.size()) {
      values.back() += text[i++];
    } else if (quote != 0) {
      quote = c == quote ? '\0' : quote;
    } else if ((c == '"' || c == '\'') && (i == 0 || absl::StrContains(",[{: ", text[i - 1]))) {
      quote = c;
    } else if (absl::StrContains("[{(", c)) {
      ++depth;
    } else if (absl::StrContains("]})", c)) {
      --depth;
    } else if (c == ',' && depth <= 0) {
      values.emplace_back();
      continue;
    }
    values.back() += text[i];
  }
  return values;
}

void Append(std::string& text, std::string_view separator, std::string_view more) {
  absl::StrAppend(&text, text.empty() ? "" : separator, more);
}

// Two that would be the same are numbered.
void MakeFolderNames(std::vector<Trial>& trials) {
  std::set<std::string> taken;
  for (Trial& trial : trials) {
    std::string plain = trial.name.empty() ? "run" : trial.name.substr(0, kLongestName);
    std::ranges::replace_if(
        plain, [](char c) { return !absl::ascii_isalnum(c) && !absl::StrContains("=,._-", c); },
        '_');
    trial.name = plain;
    for (int number = 2; !taken.insert(trial.name).second; ++number)
      trial.name = absl::StrCat(plain, "+", number);
  }
}

}  // namespace

absl::StatusOr<std::vector<Trial>> ExpandGrid(const std::vector<std::string>& words) {
  std::vector<Trial> trials(1);
  std::set<std::string> keys;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) return Invalid("'", Excerpt(word), "' is not key=value");
    const std::string key = word.substr(0, equals);
    const std::vector<std::string> values = SplitValues(word.substr(equals + 1));
    if (!keys.insert(key).second) return Invalid("'", Excerpt(key), "' is given twice");
    if (values.size() > 1 && (std::set(values.begin(), values.end()).size() < values.size() ||
                              std::ranges::count(values, "") > 0)) {
      return Invalid("'", Excerpt(word), "' has a value that is empty or comes twice");
    }
    if (trials.size() * values.size() > kMaxTrials)
      return Invalid("a sweep may have up to ", FormatCount(kMaxTrials), " runs");
    for (const Trial& stem : std::exchange(trials, {})) {
      for (const std::string& value : values) {
        Trial& trial = trials.emplace_back(stem);
        const std::string& assignment =
            trial.assignments.emplace_back(absl::StrCat(key, "=", value));
        if (values.size() > 1) Append(trial.name, ",", assignment);
        if (values.size() > 1 && key != "seed") Append(trial.group, " ", assignment);
      }
    }
  }
  MakeFolderNames(trials);
  return trials;
}

}  // namespace greenroom
