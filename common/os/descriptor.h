#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "common/core/status.h"

namespace greenroom {

// "`what`: the system's words for errno".
inline absl::Status SystemError(std::string_view what, int number = errno) {
  using Code = absl::StatusCode;
  const bool denied = number == EACCES || number == EPERM || number == EROFS;
  const Code other = number == ENOENT ? Code::kNotFound : Code::kAborted;
  return {denied ? Code::kPermissionDenied : other,
          absl::StrCat(what, ": ", std::generic_category().message(number))};
}

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

  // On failure, errno says why.
  bool WriteAll(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(number_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) return false;
      if (count > 0) bytes.remove_prefix(count);
    }
    return true;
  }

 private:
  int number_;
};

}  // namespace greenroom
