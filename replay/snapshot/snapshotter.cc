#include "replay/snapshot/snapshotter.h"

#include "absl/log/log.h"

#include "common/os/clock.h"
#include "common/os/folders.h"
#include "common/os/save_failure.h"

namespace greenroom {

absl::StatusOr<std::unique_ptr<Snapshotter>> Snapshotter::Open(const Path& folder,
                                                               FileSystem& files) {
  std::unique_ptr<Snapshotter> snapshotter(new Snapshotter(folder, files));
  if (folder.empty()) return snapshotter;
  if (const absl::Status made = MakeFoldersDurably(files, folder); !made.ok())
    return Invalid("--dir: ", made.message());
  auto lock = files.TryLock(folder / "shard.lock");
  if (absl::IsAlreadyExists(lock.status())) {
    return Invalid("another replay server keeps its snapshots in ", folder.string(),
                   "; give each its own --dir");
  }
  GR_ASSIGN_OR_RETURN(snapshotter->lock_, std::move(lock));
  return snapshotter;
}

absl::StatusOr<Tables> Snapshotter::Restore(const TableSet& tables, const std::string& run_id,
                                            uint64_t seed, const std::stop_token& stop,
                                            int64_t shards) {
  Tables restored;
  if (folder_.empty()) return restored;
  if (claim_ == nullptr && !tables.empty()) {
    GR_ASSIGN_OR_RETURN(claim_,
                        ClaimShardFolder(files_, folder_, tables, {run_id, shards, seed}, stop));
  }
  GR_RETURN_IF_ERROR(WarnOfUnused(tables));
  for (const auto& [name, options] : tables) {
    if (options.snapshot_seconds == 0 || states_.contains(name)) continue;
    const Path folder = folder_ / TableFolderName(name);
    auto state = std::make_shared<SaveState>(SaveState{{files_, folder, run_id}});
    GR_ASSIGN_OR_RETURN(const std::optional<TableImage> image, state->store.Load(stop));
    if (image && !watched_.contains(name)) {
      auto table = std::make_shared<Table>(options, DeriveSeed({seed, restored.size(), 1}));
      const absl::StatusOr<std::string> news = table->Restore(*image);
      if (!news.ok()) {
        return Invalid(folder.string(), ": ", news.status().message(),
                       "; put the config back, or choose another --dir");
      }
      LOG(INFO) << "restored " << table->stats().items << " items from " << folder.string();
      LOG_IF(WARNING, !news->empty()) << "table '" << name << "': " << *news;
      restored[name] = std::move(table);
    }
    states_[name] = std::move(state);
  }
  return restored;
}

absl::Status Snapshotter::WarnOfUnused(const TableSet& tables) const {
  GR_ASSIGN_OR_RETURN(std::vector<std::string> names, files_.List(folder_));
  for (const auto& [name, options] : tables) {
    if (options.snapshot_seconds > 0) std::erase(names, TableFolderName(name));
  }
  for (const std::string& name : names) {
    const auto inside = files_.List(folder_ / name).value_or(std::vector<std::string>());
    LOG_IF(WARNING, !inside.empty() && inside.front().starts_with("index-"))
        << "leaving " << (folder_ / name).string()
        << " as it is: the config has no such table, or its snapshot_seconds is 0";
  }
  return absl::OkStatus();
}

void Snapshotter::Watch(const Tables& tables) {
  if (folder_.empty()) return;
  watched_ = tables;
  const MutexLock lock(mutex_);
  const std::map<std::string, Entry> before = std::exchange(schedule_, {});
  for (const auto& [name, table] : tables) {
    const double seconds = table->options().snapshot_seconds;
    if (seconds == 0) continue;
    // A learner that keeps restarting must not put the save off.
    const double due = before.contains(name) ? before.at(name).due : INFINITY;
    schedule_[name] = {table, states_.at(name), std::min(due, Now() + seconds)};
  }
  schedule_is_new_ = true;
  rescheduled_.notify_all();
  if (!saver_.joinable() && !schedule_.empty())
    saver_ = std::jthread([this](const std::stop_token& stop) { SaveWhenDue(stop); });
}

void Snapshotter::SaveSoon() {
  const MutexLock lock(mutex_);
  for (auto& [name, entry] : schedule_) entry.due = 0;
  schedule_is_new_ = true;
  rescheduled_.notify_all();
}

absl::Status Snapshotter::Finish() {
  for (const auto& [name, table] : watched_) table->Close();
  saver_ = {};
  MutexLock lock(mutex_);
  const std::map<std::string, Entry> last = schedule_;
  lock.Unlock();
  absl::Status status;
  for (const auto& [name, entry] : last) status.Update(Save(name, entry));
  return status;
}

absl::Status Snapshotter::failure() const {
  const MutexLock lock(mutex_);
  absl::Status first;
  for (const auto& [name, saved] : last_saves_) first.Update(saved);
  return first;
}

void Snapshotter::SaveWhenDue(const std::stop_token& stop) {
  constexpr double kLongestWait = 3600;
  MutexLock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto next =
        std::ranges::min_element(schedule_, {}, [](const auto& named) { return named.second.due; });
    const double wait = next == schedule_.end() ? kLongestWait : next->second.due - Now();
    if (wait > 0) {
      rescheduled_.wait_for(
          lock, stop, Seconds(std::min(wait, kLongestWait)),
          [&]() GR_REQUIRES(mutex_) { return std::exchange(schedule_is_new_, false); });
      continue;
    }
    next->second.due = Now() + next->second.table->options().snapshot_seconds;
    const auto [name, entry] = *next;
    lock.Unlock();
    // The disk may have room by the next time.
    const absl::Status saved = Save(name, entry);
    LOG_IF_EVERY_N_SEC(WARNING, !saved.ok(), 10) << saved.message();
    lock.Lock();
  }
}

absl::Status Snapshotter::Save(const std::string& name, const Entry& entry) {
  SaveState& state = *entry.state;
  const uint64_t changes = entry.table->changes();
  if (state.saved.lock() == entry.table && state.changes_saved == changes) return absl::OkStatus();
  absl::Status saved = state.store.Save(entry.table->Capture());
  if (!saved.ok()) saved = Failed("no snapshot of table '", name, "' was saved: ", saved.message());
  {
    const MutexLock lock(mutex_);
    last_saves_[name] = saved;
  }
  NoteSave(files_, folder_, failure());
  if (!saved.ok()) {
    ++failures_;
    return saved;
  }
  state.saved = entry.table;
  state.changes_saved = changes;
  ++saves_;
  return absl::OkStatus();
}

}  // namespace greenroom
