#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "common/core/random.h"
#include "common/os/file_system.h"

namespace greenroom {

// A disk that promises only what POSIX does: a file's bytes last once the file is synced, and a
// name lasts once its folder is. For one thread, and relative paths.
class CrashingFileSystem final : public FileSystem {
 public:
  enum class Fault : uint8_t {
    kNone,
    kKill,          // The process dies, and the kernel writes all that it was given.
    kPowerCut,      // Nothing lasts that was not synced.
    kUnsyncedData,  // Every name lasts, and bytes that were not synced do not.
    kLottery,       // Each name, and each file's bytes, may or may not have been written.
    kFullDisk,      // Whatever needs room fails, and the process lives on.
    kOneError,      // One operation fails, and the process lives on.
  };

  // Lets `operations` more changes succeed. The next write gets halfway.
  void FailAfter(int64_t operations, Fault fault) {
    left_ = operations;
    fault_ = fault;
    struck_ = false;
  }
  bool struck() const { return struck_; }

  // Leaves what the fault would, and works again.
  void Restart(uint64_t seed = 0) {
    Random random(seed);
    Settle(*root_, random);
    Mend();
  }
  void Mend() { fault_ = Fault::kNone; }

  bool Exists(const Path& path) override { return Find(path) != nullptr; }

  absl::StatusOr<std::vector<std::string>> List(const Path& folder) override {
    const auto node = Find(folder);
    if (node == nullptr) return absl::NotFoundError(folder.string());
    std::vector<std::string> names;
    names.reserve(node->names.size());
    for (const auto& [name, child] : node->names) names.push_back(name);
    return names;
  }

  absl::StatusOr<std::string> Read(const Path& file, size_t /*max_bytes*/) override {
    const auto node = Find(file);
    if (node == nullptr) return absl::NotFoundError(file.string());
    return node->bytes;
  }

  absl::Status Write(const Path& file, std::string_view bytes) override {
    GR_RETURN_IF_ERROR(Step());
    GR_ASSIGN_OR_RETURN(Node* const node, Create(file));
    node->bytes.clear();
    return Append(file, bytes);
  }

  absl::Status Append(const Path& file, std::string_view bytes) override {
    const bool dead = struck_ && fault_ != Fault::kNone && !ProcessLives();
    absl::Status status = Step();
    if (dead) return status;
    GR_ASSIGN_OR_RETURN(Node* const node, Create(file));
    node->bytes += bytes.substr(0, status.ok() ? bytes.size() : bytes.size() / 2);
    return status;
  }

  absl::Status Sync(const Path& path) override {
    const auto node = Find(path);
    if (node == nullptr) return absl::NotFoundError(path.string());
    GR_RETURN_IF_ERROR(Step(/*needs_room=*/node->bytes != node->synced_bytes));
    node->synced_bytes = node->bytes;
    node->synced_names = node->names;
    return absl::OkStatus();
  }

  absl::Status Rename(const Path& from, const Path& to) override {
    GR_RETURN_IF_ERROR(Step());
    const auto node = Find(from);
    if (node == nullptr) return absl::NotFoundError(from.string());
    Find(from.parent_path())->names.erase(from.filename());
    Find(to.parent_path())->names[to.filename()] = node;
    return absl::OkStatus();
  }

  absl::Status Remove(const Path& file) override {
    GR_RETURN_IF_ERROR(Step(/*needs_room=*/false));
    if (const auto folder = Find(file.parent_path())) folder->names.erase(file.filename());
    return absl::OkStatus();
  }

  absl::Status MakeFolders(const Path& folder) override {
    if (folder.empty() || Exists(folder)) return absl::OkStatus();
    GR_RETURN_IF_ERROR(MakeFolders(folder.parent_path()));
    GR_RETURN_IF_ERROR(Step());
    return Create(folder).status();
  }

  absl::StatusOr<std::unique_ptr<Lock>> TryLock(const Path& /*file*/) override {
    return std::make_unique<Lock>();
  }

  bool ProcessLives() const { return fault_ == Fault::kFullDisk || fault_ == Fault::kOneError; }

 private:
  struct Node;
  using Names = std::map<std::string, std::shared_ptr<Node>>;
  struct Node {
    std::string bytes;
    std::string synced_bytes;
    Names names;
    Names synced_names;
  };

  absl::Status Step(bool needs_room = true) {
    if (fault_ == Fault::kNone || left_-- > 0 || (fault_ == Fault::kFullDisk && !needs_room) ||
        (fault_ == Fault::kOneError && struck_)) {
      return absl::OkStatus();
    }
    struck_ = true;
    return Failed(fault_ == Fault::kFullDisk ? "No space left on device" : "Input/output error");
  }

  std::shared_ptr<Node> Find(const Path& path) const {
    std::shared_ptr<Node> node = root_;
    for (const Path& part : path) {
      if (part == ".") continue;
      const auto found = node->names.find(part);
      if (found == node->names.end()) return nullptr;
      node = found->second;
    }
    return node;
  }

  absl::StatusOr<Node*> Create(const Path& path) {
    const auto folder = Find(path.parent_path());
    if (folder == nullptr) return absl::NotFoundError(path.string());
    auto& node = folder->names[path.filename()];
    if (node == nullptr) node = std::make_shared<Node>();
    return node.get();
  }

  void Settle(Node& node, Random& random) const {
    const auto is_lost = [&](bool is_data) {
      if (fault_ == Fault::kLottery) return random.Below(2) == 0;
      return fault_ == Fault::kPowerCut || (is_data && fault_ == Fault::kUnsyncedData);
    };
    if (node.bytes != node.synced_bytes && is_lost(true))
      node.bytes = node.synced_bytes.substr(0, node.bytes.size());
    Names all = node.names;
    all.insert(node.synced_names.begin(), node.synced_names.end());
    for (const auto& [name, child] : all) {
      if (!is_lost(false)) continue;
      node.names.erase(name);
      if (node.synced_names.contains(name)) node.names[name] = node.synced_names[name];
    }
    node.synced_bytes = node.bytes;
    node.synced_names = node.names;
    for (const auto& [name, child] : node.names) Settle(*child, random);
  }

  std::shared_ptr<Node> root_ = std::make_shared<Node>();
  Fault fault_ = Fault::kNone;
  int64_t left_ = 0;
  bool struck_ = false;
};

// Calls `trial` with a new disk for each fault at each operation, and once more with the fault
// after its last. The seed is for Restart. Returns the most operations that a trial made.
inline int64_t AtEveryOperation(
    std::initializer_list<CrashingFileSystem::Fault> faults,
    const std::function<void(CrashingFileSystem& disk, uint64_t seed)>& trial) {
  constexpr int kLotteries = 8;
  int64_t most = 0;
  for (const CrashingFileSystem::Fault fault : faults) {
    for (int round = fault == CrashingFileSystem::Fault::kLottery ? kLotteries : 1; round-- > 0;) {
      for (int64_t cut = 0; !testing::Test::HasFailure(); ++cut) {
        SCOPED_TRACE(absl::StrCat("fault ", static_cast<int>(fault), " at operation ", cut));
        CrashingFileSystem disk;
        disk.FailAfter(cut, fault);
        trial(disk, cut * kLotteries + round);
        most = std::max(most, cut);
        if (!disk.struck()) break;
      }
    }
  }
  return most;
}

}  // namespace greenroom
