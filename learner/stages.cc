#include "learner/stages.h"

#include "common/core/limits.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

absl::Status ReadEnding(const std::string& name, const Json& value, const EnvConfig& env,
                        CurriculumStage& stage) {
  if (!value.is_number()) return Invalid("until.", Excerpt(name), " must be a number");
  const double number = value.get<double>();
  if (name == "steps") {
    if (number < 1 || number > 1e18) return Invalid("until.steps must be from 1 to 1e18");
    stage.steps = static_cast<int64_t>(number);
    return absl::OkStatus();
  }
  if (!stage.measure.empty())
    return Invalid("until may have one figure, and steps; it has ", stage.measure, " and ", name);
  stage.measure = name;
  stage.figure = number;
  if (name == "return") return absl::OkStatus();
  std::vector<std::string> names = env.log_info;
  names.insert(names.end(), env.log_info_sum.begin(), env.log_info_sum.end());
  stage.info = std::ranges::find(names, name) - names.begin();
  if (stage.info < names.size()) return absl::OkStatus();
  names.insert(names.end(), {"return", "steps"});
  return Invalid("until: '", Excerpt(name), "' is not in log_info; add it there, or ",
                 Suggest(name, names));
}

absl::StatusOr<CurriculumStage> ReadStage(const Json& given, EnvConfig env) {
  for (const auto& [key, value] : given.items()) {
    if (key != "reset_options" && key != "until")
      return Invalid("unknown key '", Excerpt(key), "'; ",
                     Suggest(key, {"reset_options", "until"}));
    if (!value.is_object()) return Invalid(key, " must be a map");
  }
  env.reset_options.update(given.value("reset_options", Json::object()), /*merge_objects=*/true);
  GR_RETURN_IF_ERROR(env.Check());
  CurriculumStage stage = {.reset_options = env.reset_options};
  const Json until = given.value("until", Json::object());
  if (until.empty()) return Invalid("it needs an end, such as 'until: {steps: 1e5}'");
  for (const auto& [name, value] : until.items())
    GR_RETURN_IF_ERROR(ReadEnding(name, value, env, stage));
  return stage;
}

}  // namespace

absl::StatusOr<std::vector<CurriculumStage>> ReadStages(const std::vector<Json>& curriculum,
                                                        const EnvConfig& env) {
  if (curriculum.size() > kMaxStages)
    return Invalid("curriculum has ", curriculum.size(), " stages, and the limit is ", kMaxStages);
  std::vector<CurriculumStage> stages;
  for (const Json& given : curriculum) {
    GR_ASSIGN_OR_RETURN(
        CurriculumStage stage,
        Within(absl::StrCat("curriculum, stage ", stages.size() + 1), ReadStage(given, env)));
    stages.push_back(std::move(stage));
  }
  return stages;
}

}  // namespace greenroom
