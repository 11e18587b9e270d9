#include "cli/supervisor/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

namespace greenroom {

absl::StatusOr<LogFile> LogFile::Open(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : Path(".");
  Descriptor place(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (place.get() < 0) return SystemError("cannot open " + file.string());
  LogFile log(std::move(place), file.filename());
  log.file_ = log.OpenInFolder(log.name_);
  if (log.file_.get() < 0) return SystemError("cannot open " + file.string());
  return log;
}

void LogFile::Append(std::string_view text) {
  struct stat held{};
  struct stat named{};
  fstat(file_.get(), &held);
  // An actor that has the same number, and is leaving, may have rotated it.
  if (fstatat(folder_.get(), name_.c_str(), &named, 0) == 0 && named.st_ino != held.st_ino) {
    if (Descriptor present = OpenInFolder(name_); present.get() >= 0) file_ = std::move(present);
    fstat(file_.get(), &held);
  }
  if (held.st_size + std::ssize(text) > kMaxBytes && !Rotate(held.st_size, held.st_mode) &&
      ftruncate(file_.get(), 0) != 0) {
    return;
  }
  file_.WriteAll(text);
}

Descriptor LogFile::OpenInFolder(const std::string& name, int flags) const {
  return Descriptor(
      openat(folder_.get(), name.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0600));
}

bool LogFile::Rotate(off_t size, mode_t mode) {
  std::string moved(kMovedBytes, '\0');
  moved.resize(
      std::max<ssize_t>(0, pread(file_.get(), moved.data(), moved.size(), size - kMovedBytes)));
  moved.erase(0, moved.find('\n') + 1);  // With no line's end in it, all of it moves.

  const int folder = folder_.get();
  const std::string older = name_ + ".1";
  const std::string partial = name_ + ".partial";
  unlinkat(folder, older.c_str(), 0);
  Descriptor fresh = OpenInFolder(partial, O_TRUNC);
  if (fresh.get() < 0) return false;
  fchmod(fresh.get(), mode & ACCESSPERMS);
  const bool has_moved = fresh.WriteAll(moved);
  // With a link, a reader never finds the log missing. Some file systems have none.
  if (linkat(folder, name_.c_str(), folder, older.c_str(), 0) != 0)
    renameat(folder, name_.c_str(), folder, older.c_str());
  if (renameat(folder, partial.c_str(), folder, name_.c_str()) != 0) return false;
  if (has_moved) {
    [[maybe_unused]] const int cut = ftruncate(file_.get(), size - std::ssize(moved));
  }
  file_ = std::move(fresh);
  return true;
}

}  // namespace greenroom
