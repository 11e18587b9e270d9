#include "tests/fuzz/target.h"

namespace greenroom {

Seeds FilesUnder(const Path& folder) {
  constexpr size_t kMaxBytes = 1 << 20;
  const Path root = GREENROOM_SOURCE_DIR / folder;
  Seeds files;
  if (!Disk().Exists(root)) return files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    files[entry.path().filename()] = Disk().Read(entry.path(), kMaxBytes).value();
  }
  return files;
}

}  // namespace greenroom
