#include "common/os/run_folder.h"

#include "absl/strings/ascii.h"

#include "common/core/random.h"
#include "common/data/json.h"
#include "common/data/safetensors.h"
#include "common/os/folders.h"

namespace greenroom {
namespace {

constexpr Format kFormat = {"greenroom.run", 1};
constexpr size_t kMaxSmallFileBytes = 1 << 16;

}  // namespace

std::string RunFolder::Name() const {
  std::error_code ignored;
  const Path whole = std::filesystem::absolute(path_, ignored).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

absl::Status RunFolder::Create(std::string_view config_yaml) const {
  const auto check_vacant = [&] {
    if (HoldsRun()) {
      return Invalid(path_.string(),
                     " already holds a run; choose another run_dir, or continue it with ",
                     "'greenroom train --resume ", path_.string(), "'");
    }
    for (const Path& file :
         {config(), metrics(), summary(), policy(), encoder(), checkpoints(), address(), finished(),
          credentials_path(), dashboard_url(), actors_wanted(), changed()}) {
      if (files_->Exists(file))
        return Invalid("a run would overwrite ", file.string(), "; choose another run_dir");
    }
    return absl::OkStatus();
  };
  GR_RETURN_IF_ERROR(check_vacant());
  if (const absl::Status made = MakeFoldersDurably(*files_, path_); !made.ok()) {
    return Invalid("run_dir: ", made.message());
  }
  GR_ASSIGN_OR_RETURN(const auto lock, Lock());
  GR_RETURN_IF_ERROR(check_vacant());  // Another process may have got here first.
  GR_RETURN_IF_ERROR(files_->WriteDurably(config(), config_yaml));
  return WriteIdentity({.run_id = absl::StrCat(absl::Hex(UniqueId(), absl::kZeroPad16))});
}

absl::Status RunFolder::Check() const { return ReadIdentity().status(); }

absl::StatusOr<std::unique_ptr<FileSystem::Lock>> RunFolder::Lock() const {
  auto lock = files_->TryLock(path_ / "lock");
  if (absl::IsAlreadyExists(lock.status()))
    return Invalid("a learner is already running in ", path_.string());
  return lock;
}

absl::StatusOr<RunFolder::Claim> RunFolder::TakeOver() const {
  GR_ASSIGN_OR_RETURN(auto lock, Lock());
  GR_ASSIGN_OR_RETURN(Claim claim, ReadIdentity());
  claim.lock = std::move(lock);
  ++claim.incarnation;
  GR_RETURN_IF_ERROR(WriteIdentity(claim));
  return claim;
}

std::optional<std::string> RunFolder::ReadLine(const Path& file) const {
  const absl::StatusOr<std::string> text = files_->Read(file, kMaxSmallFileBytes);
  if (!text.ok()) return std::nullopt;
  return std::string(absl::StripAsciiWhitespace(*text));
}

absl::StatusOr<RunFolder::Claim> RunFolder::ReadIdentity() const {
  if (!HoldsRun()) return Invalid(path_.string(), " holds no run");
  GR_ASSIGN_OR_RETURN(const std::string text, files_->Read(identity(), kMaxSmallFileBytes));
  return Within(identity().string(), ReadJson(text, [](const Json& json) -> absl::StatusOr<Claim> {
                  GR_RETURN_IF_ERROR(CheckVersion(kFormat, json.at("format_version")));
                  return Claim{.run_id = json.at("run_id"), .incarnation = json.at("incarnation")};
                }));
}

absl::Status RunFolder::WriteIdentity(const Claim& claim) const {
  const Json json = {{"format", kFormat.name},
                     {"format_version", kFormat.version},
                     {"run_id", claim.run_id},
                     {"incarnation", claim.incarnation}};
  return files_->WriteDurably(identity(), DumpJson(json, 2) + "\n");
}

}  // namespace greenroom
