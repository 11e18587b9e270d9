#include "cli/preflight/trust.h"

#include <array>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "openssl/sha.h"

#include "common/core/text.h"

namespace greenroom {
namespace {

std::string_view Variable(const char* name) { return absl::NullSafeStringView(std::getenv(name)); }

std::string Resolved(const Path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

// The file or package that KIND:MODULE:NAME would load from the working folder or PYTHONPATH. Empty
// if it is among the interpreter's own packages.
std::string SourceOfModule(const std::string& code) {
  const std::string target = code.substr(code.find(':') + 1);
  const std::string top = target.substr(0, target.find_first_of(".:"));
  const std::string folders = absl::StrCat(":", Variable("PYTHONPATH"));
  for (const std::string_view folder : absl::StrSplit(folders, ':')) {
    std::error_code ignored;
    std::vector<std::string> found;
    for (const auto& entry :
         std::filesystem::directory_iterator(folder.empty() ? "." : folder, ignored)) {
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
  return ImportsCode(env) ? SourceOfModule(env.name) : "";
}

// A venv's interpreter is a link, and is not the one that it leads to.
std::string InterpreterOf(const EnvConfig& env) {
  std::error_code ignored;
  if (!Path(env.python).has_parent_path()) return env.python;
  return std::filesystem::absolute(env.python, ignored).lexically_normal();
}

// A file whose being there says that the code is trusted. Its name gives no secret away.
Path Mark(const nlohmann::json& about) {
  const std::string_view state = Variable("XDG_STATE_HOME");
  const std::string_view home = Variable("HOME");
  if (state.empty() && home.empty()) return {};
  // Unlike Json, this sorts keys; and unlike text, it takes any bytes in a path.
  const std::vector<uint8_t> code = nlohmann::json::to_msgpack(about);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(code.data(), code.size(), digest.data());
  return (state.empty() ? Path(home) / ".local/state" : Path(state)) / "greenroom/trusted" /
         absl::BytesToHexString({reinterpret_cast<char*>(digest.data()), digest.size()});
}

Path MarkOf(const Config& config) {
  const EnvConfig& env = config.env;
  return Mark(nlohmann::json::array(
      {env.name, SourceOf(env), InterpreterOf(env), env.arguments, config.eval.env_args}));
}

// It has its own, since only training runs it.
Path MarkOf(const EncoderOptions& network) {
  return Mark(nlohmann::json::array(
      {network.encoder, SourceOfModule(network.encoder), network.encoder_args}));
}

void Leave(const Path& mark) {
  if (!mark.empty() && Disk().MakeFolders(mark.parent_path()).ok())
    Disk().Write(mark, "").IgnoreError();
}

}  // namespace

bool IsOverridden(const Arguments& arguments, std::string_view key) {
  return std::ranges::any_of(arguments.overrides, [&](const std::string& assignment) {
    return assignment.starts_with(absl::StrCat(key, "="));
  });
}

bool ImportsCode(const EnvConfig& env) {
  return env.name.starts_with("python:") || env.IsPlugin() || std::ranges::count(env.name, ':') > 1;
}

std::string ArgumentNames(const EnvConfig& env) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : env.arguments.items()) keys.push_back(Excerpt(key));
  return keys.empty() ? "no env_args" : "the env_args " + absl::StrJoin(keys, ", ");
}

void Trust(const Config& config) {
  if (ImportsCode(config.env) || config.env.python != EnvConfig().python) Leave(MarkOf(config));
  if (config.network.images.NamesModule()) Leave(MarkOf(config.network.images));
}

absl::Status CheckTrust(const RunFolder& folder, const Arguments& arguments, std::string& python) {
  GR_ASSIGN_OR_RETURN(const Config stored, Config::Load(folder.config(), {}));
  if (arguments.trust_code) Trust(stored);
  if (arguments.trust_code || Disk().Exists(MarkOf(stored))) return absl::OkStatus();
  const EnvConfig& env = stored.env;
  if (ImportsCode(env) && !IsOverridden(arguments, "env")) {
    const std::string source = SourceOf(env);
    return Invalid(
        folder.path().string(),
        " names code that you have not run from here: ", Excerpt(env.name, 4096),
        source.empty() ? "" : " in " + Excerpt(source, 4096), ", with ",
        ArgumentNames(stored.EvalEnvironment()),
        env.IsPlugin() ? "" : ", under the interpreter " + Excerpt(env.python, 4096),
        ". If you trust its config.yaml, add --trust-code once; or name env= and python= "
        "yourself");
  }
  if (!IsOverridden(arguments, "python")) python = EnvConfig().python;
  return absl::OkStatus();
}

absl::Status TrustStored(const RunFolder& folder, const Arguments& arguments, Config& config) {
  GR_RETURN_IF_ERROR(CheckTrust(folder, arguments, config.env.python));
  const EncoderOptions& network = config.network.images;
  if (network.NamesModule() && !arguments.trust_code && !Disk().Exists(MarkOf(network))) {
    return Invalid(folder.path().string(),
                   " names code that you have not run from here: ", Excerpt(network.encoder, 4096),
                   ", as network.encoder. If you trust its config.yaml, add --trust-code once");
  }
  Trust(config);
  return absl::OkStatus();
}

}  // namespace greenroom
