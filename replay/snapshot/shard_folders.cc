#include "replay/snapshot/shard_folders.h"

#include <algorithm>
#include <optional>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

#include "common/data/json.h"
#include "common/data/safetensors.h"
#include "common/os/clock.h"
#include "common/os/folders.h"
#include "common/os/save_failure.h"
#include "replay/snapshot/reshard.h"
#include "replay/snapshot/snapshot_store.h"

namespace greenroom {
namespace {

using Lock = std::unique_ptr<FileSystem::Lock>;

constexpr Format kJournalFormat = {"greenroom.reshard", 1};
constexpr size_t kMaxJournalBytes = 1 << 20;
constexpr double kSecondsBetweenTries = 0.02;
constexpr const char* kInUse = "tables.lock";

struct ShardFolder {
  static std::optional<ShardFolder> Parse(const Path& path) {
    const Path normal = (path / "").lexically_normal().parent_path();
    const std::string name = normal.filename();
    std::string_view digits = name;
    ShardFolder folder = {.nested = !absl::ConsumePrefix(&digits, "replay-")};
    const Path top = folder.nested ? normal.parent_path() : normal;
    folder.root = top.has_parent_path() ? top.parent_path() : ".";
    if (!absl::SimpleAtoi(digits, &folder.number) || digits != absl::StrCat(folder.number) ||
        (folder.nested && top.filename() != "replay")) {
      return std::nullopt;
    }
    return folder;
  }

  Path path() const { return root / absl::StrCat(nested ? "replay/" : "replay-", number); }
  bool operator==(const ShardFolder&) const = default;

  Path root;
  bool nested = false;
  uint32_t number = 0;
};

// Whoever makes one holds the lock of `home`, so no other shard starts meanwhile.
class Siblings {
 public:
  Siblings(FileSystem& files, const ShardFolder& own, const ShardRun& run)
      : files_(files), own_(own), home_(own.root / "replay"), run_(run) {}

  absl::Status Find() {
    for (const Path& parent : {home_, own_.root}) {
      GR_ASSIGN_OR_RETURN(const std::vector<std::string> names, files_.List(parent));
      for (const std::string& name : names) {
        const std::optional<ShardFolder> folder = ShardFolder::Parse(parent / name);
        if (!folder || folder->root != own_.root || folder == own_) continue;
        const absl::Status free = files_.TryLock(folder->path() / kInUse).status();
        if (free.ok()) idle_.push_back(*folder);
        if (absl::IsAlreadyExists(free)) ++busy_;
      }
    }
    return absl::OkStatus();
  }

  // The journal is what turns all the staged snapshots into the real ones at a stroke.
  absl::Status Reshard(const std::string& table, const TableOptions& options,
                       const std::stop_token& stop) const {
    const Path journal = home_ / (table + ".reshard");
    GR_RETURN_IF_ERROR(Commit(table, journal));
    GR_ASSIGN_OR_RETURN(const Resharding plan, Plan(table, options));
    GR_ASSIGN_OR_RETURN(const bool staged, StageResharding(files_, plan, stop));
    if (staged) {
      Json json = {{"format", kJournalFormat.name}, {"format_version", kJournalFormat.version}};
      for (const Path& folder : plan.Folders()) json["folders"].push_back(NameOf(folder));
      GR_RETURN_IF_ERROR(files_.WriteDurably(journal, DumpJson(json)));
      GR_RETURN_IF_ERROR(Commit(table, journal));
    }
    for (const Path& folder : plan.retired) NoteSave(files_, folder.parent_path(), {});
    return absl::OkStatus();
  }

 private:
  std::string NameOf(const Path& folder) const { return folder.lexically_relative(own_.root); }

  absl::StatusOr<Resharding> Plan(const std::string& table, const TableOptions& options) const {
    Resharding plan = {.shards = {own_.path() / table},
                       .spare = home_ / "spare" / table,
                       .run_id = run_.id,
                       .options = options,
                       .seed = run_.seed};
    for (const ShardFolder& folder : idle_) {
      const Path path = folder.path() / table;
      const absl::Status readable = SnapshotStore(files_, path, run_.id).Peek().status();
      if (absl::IsInvalidArgument(readable)) continue;  // Another run's.
      GR_RETURN_IF_ERROR(readable);
      const bool wanted = folder.nested == own_.nested && folder.number < run_.shards;
      (wanted ? plan.shards : plan.retired).push_back(path);
    }
    plan.absent = std::max<int64_t>(0, run_.shards - busy_ - std::ssize(plan.shards));
    return plan;
  }

  // Every shard does this before it reads its folder, so all that a journal lists are idle.
  absl::Status Commit(const std::string& table, const Path& journal) const {
    using Names = std::vector<std::string>;
    if (!files_.Exists(journal)) return absl::OkStatus();
    GR_RETURN_IF_ERROR(files_.Sync(home_));  // Its writer may have died before it did so.
    GR_ASSIGN_OR_RETURN(const std::string text, files_.Read(journal, kMaxJournalBytes));
    const auto read = [](const Json& json) -> absl::StatusOr<Names> {
      GR_RETURN_IF_ERROR(CheckVersion(kJournalFormat, json.at("format_version")));
      return json.at("folders").get<Names>();
    };
    GR_ASSIGN_OR_RETURN(const Names listed, Within(journal.string(), ReadJson(text, read)));
    std::vector<Path> folders = {own_.path() / table, home_ / "spare" / table};
    for (const ShardFolder& folder : idle_) folders.push_back(folder.path() / table);
    for (const Path& folder : folders) {
      if (std::ranges::count(listed, NameOf(folder)) > 0 && files_.Exists(folder))
        GR_RETURN_IF_ERROR(SnapshotStore(files_, folder, run_.id).CommitStaged());
    }
    GR_RETURN_IF_ERROR(files_.Remove(journal));
    return files_.Sync(home_);
  }

  FileSystem& files_;
  const ShardFolder own_;
  const Path home_;
  const ShardRun& run_;
  std::vector<ShardFolder> idle_;
  int64_t busy_ = 0;
};

absl::StatusOr<Lock> AwaitLock(FileSystem& files, const Path& file, const std::stop_token& stop) {
  do {
    absl::StatusOr<Lock> lock = files.TryLock(file);
    if (!absl::IsAlreadyExists(lock.status())) return lock;
  } while (Sleep(kSecondsBetweenTries, stop));
  return absl::CancelledError("stopped");
}

}  // namespace

std::string TableFolderName(std::string_view table) {
  std::string name;
  for (const unsigned char c : table) {
    const bool plain = absl::ascii_isalnum(c) || c == '_' || c == '-';
    name += plain ? std::string(1, static_cast<char>(c)) : absl::StrFormat("%%%02X", c);
  }
  return name;
}

absl::StatusOr<Lock> ClaimShardFolder(FileSystem& files, const Path& folder, const TableSet& tables,
                                      const ShardRun& run, const std::stop_token& stop) {
  const std::optional<ShardFolder> own = ShardFolder::Parse(folder);
  if (!own) return Lock();
  const Path home = own->root / "replay";
  const absl::Status has_home = run.shards > 0 ? MakeFoldersDurably(files, home) : absl::OkStatus();
  if (run.shards == 0 || absl::IsPermissionDenied(has_home)) {
    LOG_IF(INFO, !has_home.ok()) << "this shard restores only its own items: "
                                 << has_home.message();
    return files.TryLock(folder / kInUse);
  }
  GR_RETURN_IF_ERROR(has_home);
  GR_ASSIGN_OR_RETURN(const Lock alone, AwaitLock(files, home / "reshard.lock", stop));
  Siblings siblings(files, *own, run);
  GR_RETURN_IF_ERROR(siblings.Find());
  for (const auto& [name, options] : tables) {
    if (options.snapshot_seconds == 0) continue;
    GR_RETURN_IF_ERROR(Within("cannot share replay out among its shards",
                              siblings.Reshard(TableFolderName(name), options, stop)));
  }
  return files.TryLock(folder / kInUse);
}

}  // namespace greenroom
