#include "cli/dashboard/series.h"

#include <fstream>
#include <string>

#include "cli/dashboard/groups.h"

namespace greenroom {

const Json& Series::Read() {
  std::ifstream file(file_, std::ios::binary | std::ios::ate);
  const int64_t size = file.tellg();
  if (size == offset_) return columns_;
  if (size < offset_) *this = Series(file_);  // It is another file.
  file.seekg(offset_);
  // A line with no end is still being written.
  for (std::string line; std::getline(file, line) && !file.eof(); offset_ += std::ssize(line) + 1)
    Add(line);

  columns_ = Json::object();
  const size_t count = points_.size() + (latest_ ? 1 : 0);
  for (size_t i = 0; i < count; ++i) {
    for (const auto& [key, value] :
         (latest_ && i == points_.size() ? *latest_ : points_[i]).items()) {
      if (!value.is_number()) continue;
      if (!columns_.contains(key)) columns_[key] = Json::array_t(count);
      columns_[key][i] = value;
    }
  }
  return columns_;
}

// A change shows in the line after it. A stage's last line is written as it ends.
void Series::Mark(const Json& line) {
  const Json before = std::exchange(last_, line);
  const auto add = [&](const Json& at, const std::string& text) {
    if (marks_.size() == kMaxPoints) return;
    marks_.push_back({{"env_steps", at.at("env_steps")},
                      {"train_seconds", at.value("train_seconds", Json())},
                      {"text", text}});
  };
  // After a crash the stage may go back. A key that was set stays so.
  for (Json& mark : marks_) mark["env_steps"] = std::min(mark["env_steps"], line["env_steps"]);
  const Json stage = line.value("stage", Json());
  if (!before.is_null() && stage.is_number() && stage > before.value("stage", stage))
    add(before, absl::StrCat("stage ", DumpJson(stage)));
  const Json changes = line.value("changes", Json::object());
  for (const auto& [key, value] : changes.items()) add(line, PublicAssignment(key, value));
}

void Series::Add(std::string_view text) {
  Json line = ParseJson(text).value_or(Json());
  if (!line.is_object() || !line["env_steps"].is_number()) return;  // Torn by a crash.
  // A run that takes no steps counts by its updates.
  if (line["env_steps"] == 0 && line.contains("updates") && line["updates"].is_number())
    line["env_steps"] = line["updates"];
  // After a crash the counts go back, and what came after the checkpoint did not last.
  while (!points_.empty() && points_.back()["env_steps"] > line["env_steps"]) points_.pop_back();
  Mark(line);
  latest_.reset();
  if (!points_.empty() && ++skipped_ < stride_) {
    latest_ = std::move(line);
    return;
  }
  skipped_ = 0;
  if (points_.size() == kMaxPoints) {
    for (size_t i = 1; 2 * i < kMaxPoints; ++i) points_[i] = std::move(points_[2 * i]);
    points_.resize(kMaxPoints / 2);
    stride_ *= 2;
  }
  points_.push_back(std::move(line));
}

}  // namespace greenroom
