#include "envs/withheld.h"

#include "absl/strings/strip.h"

#include "common/core/text.h"
#include "common/yaml/tagged_scalar.h"

namespace greenroom {
namespace {

constexpr const char* kWithheld = "(withheld by greenroom export)";
// Marks an export whose text has been taken out, so that no reader takes the above for a value.
constexpr const char* kLastLine = "text_withheld: true\n";

void Withhold(Json& value) {
  if (value.is_string() && !Untag(value.get_ref<const std::string&>())) value = kWithheld;
  if (!value.is_structured()) return;
  for (Json& part : value) Withhold(part);
}

// A list is given whole, so it has one key.
void FindWithheld(const Json& value, const std::string& key, std::vector<std::string>& keys) {
  if (value == kWithheld && (keys.empty() || keys.back() != key)) keys.push_back(key);
  if (!value.is_structured()) return;
  for (const auto& [name, part] : value.items()) {
    const std::string inner = absl::StrCat(key, ".", Excerpt(Untag(name).value_or(name)));
    FindWithheld(part, value.is_object() ? inner : key, keys);
  }
}

}  // namespace

std::string PortableEnvironment(const EnvConfig& env) {
  EnvConfig portable = env;
  const EnvConfig usual;
  portable.python = usual.python;
  portable.python_path = portable.pickles = {};
  portable.workers = usual.workers;
  portable.timeout_seconds = usual.timeout_seconds;
  return portable.ToYaml();
}

absl::StatusOr<std::string> WithholdText(const std::string& environment) {
  GR_ASSIGN_OR_RETURN(EnvConfig env, ReadPolicyEnvironment(environment));
  Withhold(env.arguments);
  Withhold(env.reset_options);
  return WithheldKeys(env).empty() ? environment : env.ToYaml() + kLastLine;
}

absl::StatusOr<EnvConfig> ReadPolicyEnvironment(const std::string& environment) {
  return EnvConfig::FromYaml(absl::StripSuffix(environment, kLastLine));
}

std::vector<std::string> WithheldKeys(const EnvConfig& env) {
  std::vector<std::string> keys;
  FindWithheld(env.arguments, "env_args", keys);
  FindWithheld(env.reset_options, "reset_options", keys);
  return keys;
}

}  // namespace greenroom
