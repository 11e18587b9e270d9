#include "common/os/file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "common/os/bounded_read.h"
#include "common/os/descriptor.h"
#include "common/os/mutex.h"

namespace greenroom {
namespace {

absl::Status Error(std::string_view verb, const Path& path, int number = errno) {
  return SystemError(absl::StrCat("cannot ", verb, " ", path.string()), number);
}

absl::StatusOr<Descriptor> Open(const Path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.get() < 0) return Error("open", path);
  return file;
}

// Where a change is made. Below a locked folder the path leads through its descriptor, since
// another folder may take its name between the check and the change.
struct Place {
  Path path;
  std::shared_ptr<const Descriptor> folder;
};

// The locks that this process holds.
class HeldLocks {
 public:
  class Held final : public FileSystem::Lock {
   public:
    Held(HeldLocks& all, const Path& path, Descriptor file, Descriptor folder)
        : all_(all),
          path_(Whole(path)),
          file_(std::move(file)),
          folder_(std::make_shared<Descriptor>(std::move(folder))) {
      const MutexLock lock(all_.mutex_);
      all_.held_.emplace(path_.parent_path(), this);
    }
    ~Held() override {
      const MutexLock lock(all_.mutex_);
      all_.held_.erase({path_.parent_path(), this});
    }

    // Leaves `place` as it is unless `whole` is in the folder.
    absl::Status Find(const Path& whole, Place& place) const {
      const Path folder = path_.parent_path();
      if (std::ranges::mismatch(folder, whole).in1 != folder.end()) return absl::OkStatus();
      const Path opened = absl::StrCat("/proc/self/fd/", folder_->get());
      place = {opened / whole.lexically_relative(folder), folder_};
      struct stat own = {};
      struct stat there = {};
      // Any other error may pass, as a network file system's does.
      if (stat(path_.c_str(), &there) != 0
              ? errno != ENOENT
              : fstat(file_.get(), &own) == 0 && own.st_dev == there.st_dev &&
                    own.st_ino == there.st_ino)
        return absl::OkStatus();
      return Failed(folder.string(), " was deleted or moved while it was in use");
    }

   private:
    HeldLocks& all_;
    const Path path_;
    const Descriptor file_;
    const std::shared_ptr<const Descriptor> folder_;
  };

  absl::StatusOr<Place> Find(const Path& path) {
    const Path whole = Whole(path);
    Place place = {path};
    const MutexLock lock(mutex_);
    for (const auto& [folder, held] : held_) GR_RETURN_IF_ERROR(held->Find(whole, place));
    return place;
  }

 private:
  static Path Whole(const Path& path) {
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).lexically_normal();
  }

  Mutex mutex_;
  // By folder, so that an inner one has the last word.
  std::set<std::pair<Path, const Held*>> held_ GR_GUARDED_BY(mutex_);
};

class PosixFileSystem final : public FileSystem {
 public:
  bool Exists(const Path& path) override { return access(path.c_str(), F_OK) == 0; }

  absl::StatusOr<std::vector<std::string>> List(const Path& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end;
         it.increment(error)) {
      names.push_back(it->path().filename());
    }
    if (error) return Error("list", folder, error.value());
    std::ranges::sort(names);
    return names;
  }

  absl::StatusOr<std::string> Read(const Path& path, size_t max_bytes) override {
    return ReadBounded(path, max_bytes);
  }

  absl::Status Write(const Path& file, std::string_view bytes) override {
    return Put(file, O_TRUNC, bytes);
  }

  absl::Status Append(const Path& file, std::string_view bytes) override {
    return Put(file, O_APPEND, bytes);
  }

  absl::Status Sync(const Path& path) override {
    GR_ASSIGN_OR_RETURN(const Descriptor file, Open(path, O_RDONLY));
    // Some network file systems cannot sync a folder, and say EINVAL.
    return fsync(file.get()) == 0 || errno == EINVAL ? absl::OkStatus() : Error("sync", path);
  }

  absl::Status Rename(const Path& from, const Path& to) override {
    GR_ASSIGN_OR_RETURN(const Place source, locks_.Find(from));
    GR_ASSIGN_OR_RETURN(const Place target, locks_.Find(to));
    if (rename(source.path.c_str(), target.path.c_str()) != 0) return Error("rename", from);
    return absl::OkStatus();
  }

  absl::Status Remove(const Path& file) override {
    GR_ASSIGN_OR_RETURN(const Place place, locks_.Find(file));
    if (unlink(place.path.c_str()) != 0 && errno != ENOENT) return Error("remove", file);
    return absl::OkStatus();
  }

  absl::Status MakeFolders(const Path& folder) override {
    GR_ASSIGN_OR_RETURN(const Place place, locks_.Find(folder));
    std::error_code error;
    if (std::filesystem::create_directories(place.path, error)) chmod(place.path.c_str(), S_IRWXU);
    return error ? Error("create", folder, error.value()) : absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Lock>> TryLock(const Path& path) override {
    GR_ASSIGN_OR_RETURN(Descriptor file, Open(path, O_RDWR | O_CREAT));
    GR_ASSIGN_OR_RETURN(Descriptor folder, Open(path.parent_path() / ".", O_PATH));
    if (flock(file.get(), LOCK_EX | LOCK_NB) == 0)
      return std::make_unique<HeldLocks::Held>(locks_, path, std::move(file), std::move(folder));
    if (errno == EWOULDBLOCK) return absl::AlreadyExistsError(path.string() + " is locked");
    return Error("lock", path);
  }

  absl::Status CheckLocksHold(const Path& path) override { return locks_.Find(path).status(); }

 private:
  absl::Status Put(const Path& path, int flags, std::string_view bytes) {
    GR_ASSIGN_OR_RETURN(const Place place, locks_.Find(path));
    const Descriptor file(
        open(place.path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, S_IRUSR | S_IWUSR));
    if (file.get() < 0) return Error("open", path);
    return file.WriteAll(bytes) ? absl::OkStatus() : Error("write", path);
  }

  HeldLocks locks_;
};

}  // namespace

absl::Status FileSystem::WriteDurably(const Path& file, std::span<const std::string_view> pieces) {
  const Path partial = file.string() + ".partial";
  absl::Status status = Write(partial, pieces.front());
  for (const std::string_view piece : pieces.subspan(1)) {
    if (status.ok()) status = Append(partial, piece);
  }
  if (status.ok()) status = Sync(partial);
  if (status.ok()) status = Rename(partial, file);
  if (status.ok()) return Sync(file.has_parent_path() ? file.parent_path() : ".");
  Remove(partial).IgnoreError();
  return status;
}

FileSystem& Disk() {
  static auto* disk = new PosixFileSystem;
  return *disk;
}

}  // namespace greenroom
