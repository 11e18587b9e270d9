#include "cli/preflight/trust.h"

#include <array>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "openssl/sha.h"

#include "cli/preflight/stored_code.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

std::string_view Variable(const char* name) { return absl::NullSafeStringView(std::getenv(name)); }

// A venv's interpreter is a link, and is not the one that it leads to.
std::string InterpreterOf(const EnvConfig& env) {
  std::error_code ignored;
  if (!Path(env.python).has_parent_path()) return env.python;
  return std::filesystem::absolute(env.python, ignored).lexically_normal();
}

// A file whose being there says that the code is trusted. Its name gives no secret away.
Path Mark(nlohmann::json about, const std::vector<std::string>& python_path) {
  if (!python_path.empty()) about.push_back(python_path);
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
  return Mark(nlohmann::json::array({env.name, SourceOf(env), InterpreterOf(env), env.arguments,
                                     config.eval.env_args}),
              env.python_path);
}

// It has its own, since only training runs it.
Path MarkOfEncoder(const Config& config) {
  const EncoderOptions& network = config.network.images;
  const std::vector<std::string>& path = config.env.python_path;
  return Mark(nlohmann::json::array(
                  {network.encoder, SourceOfModule(network.encoder, path), network.encoder_args}),
              path);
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

std::string ArgumentNames(const EnvConfig& env) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : env.arguments.items()) keys.push_back(Excerpt(key));
  return keys.empty() ? "no env_args" : "the env_args " + absl::StrJoin(keys, ", ");
}

void Trust(const Config& config) {
  const EnvConfig& env = config.env;
  if (env.ImportsCode() || env.python != EnvConfig().python || !env.python_path.empty())
    Leave(MarkOf(config));
  if (config.network.images.NamesModule()) Leave(MarkOfEncoder(config));
}

absl::Status CheckTrust(const RunFolder& folder, const Arguments& arguments, EnvConfig& used) {
  GR_ASSIGN_OR_RETURN(const Config stored, Config::Load(folder.config(), {}));
  if (arguments.trust_code) Trust(stored);
  if (arguments.trust_code || Disk().Exists(MarkOf(stored))) return absl::OkStatus();
  const EnvConfig& env = stored.env;
  if (env.ImportsCode() && !IsOverridden(arguments, "env")) {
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
  if (!IsOverridden(arguments, "python")) used.python = EnvConfig().python;
  if (!IsOverridden(arguments, "python_path")) used.python_path.clear();
  return absl::OkStatus();
}

absl::Status TrustStored(const RunFolder& folder, const Arguments& arguments, Config& config) {
  GR_RETURN_IF_ERROR(CheckTrust(folder, arguments, config.env));
  const EncoderOptions& network = config.network.images;
  if (network.NamesModule() && !arguments.trust_code && !Disk().Exists(MarkOfEncoder(config))) {
    return Invalid(folder.path().string(),
                   " names code that you have not run from here: ", Excerpt(network.encoder, 4096),
                   ", as network.encoder. If you trust its config.yaml, add --trust-code once");
  }
  Trust(config);
  return absl::OkStatus();
}

}  // namespace greenroom
