#include "common/os/bounded_read.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "common/core/text.h"
#include "common/os/descriptor.h"

namespace greenroom {
namespace {

constexpr size_t kMaxDeviceBytes = 1 << 20;
constexpr int kSecondsForAWriterToCome = 2;
constexpr int kSecondsOfSilence = 60;

// False if the time runs out.
bool AwaitInput(const Descriptor& file, int seconds) {
  pollfd request = {.fd = file.get(), .events = POLLIN};
  return poll(&request, 1, 1000 * seconds) != 0;
}

absl::Status TooLarge(const std::string& path, size_t max_bytes) {
  return absl::OutOfRangeError(
      absl::StrCat(path, " is larger than ", FormatBytes(static_cast<double>(max_bytes))));
}

}  // namespace

absl::StatusOr<std::string> ReadBounded(const std::string& path, size_t max_bytes) {
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat facts{};
  if (file.get() < 0 || fstat(file.get(), &facts) != 0) return SystemError("cannot open " + path);
  std::string bytes;
  if (S_ISREG(facts.st_mode)) {
    if (std::cmp_greater(facts.st_size, max_bytes)) return TooLarge(path, max_bytes);
    bytes.reserve(facts.st_size);
  } else if (!S_ISFIFO(facts.st_mode)) {
    max_bytes = std::min(max_bytes, kMaxDeviceBytes);
  }

  // A pipe reads as empty before its writer has opened it, too.
  bool may_lack_writer = S_ISFIFO(facts.st_mode);
  for (std::array<char, 1 << 16> block;;) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0 && !may_lack_writer) return bytes;
    may_lack_writer = false;
    if (count > 0) {
      if (bytes.size() + count > max_bytes) return TooLarge(path, max_bytes);
      bytes.append(block.data(), count);
    } else if (count == 0) {
      // A writer that has come and is still silent shows as EAGAIN.
      if (AwaitInput(file, kSecondsForAWriterToCome)) continue;
      const ssize_t late = read(file.get(), block.data(), 1);
      if (late == 0) return Failed(path, " is a pipe that nothing writes to");
      if (late > 0) bytes += block.front();
    } else if (errno == EAGAIN) {
      if (!AwaitInput(file, kSecondsOfSilence)) {
        return Failed(path, " has given nothing for ", kSecondsOfSilence, " s");
      }
    } else if (errno != EINTR) {
      return SystemError("cannot read " + path);
    }
  }
}

}  // namespace greenroom
