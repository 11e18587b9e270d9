// Errors are absl::Status values. kInvalidArgument means that the user's command, config or
// environment is at fault, and becomes exit status 2; every other error becomes 1.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace greenroom {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status Failed(const Parts&... parts) {
  return absl::AbortedError(absl::StrCat(parts...));
}

// Stored or received bytes are not what they should be.
template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

// Puts "`context`: " before the message of an error.
inline absl::Status Within(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

template <typename T>
absl::StatusOr<T> Within(std::string_view context, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return Within(context, result.status());
}

}  // namespace greenroom

#define GR_RETURN_IF_ERROR(...)                                                    \
  do {                                                                             \
    if (absl::Status gr_status = (__VA_ARGS__); !gr_status.ok()) return gr_status; \
  } while (false)

#define GR_JOIN_TOKENS(a, b) a##b
#define GR_JOIN(a, b) GR_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define GR_ASSIGN_OR_RETURN(target, ...)                                                \
  auto GR_JOIN(gr_result, __LINE__) = (__VA_ARGS__);                                    \
  if (!GR_JOIN(gr_result, __LINE__).ok()) return GR_JOIN(gr_result, __LINE__).status(); \
  target = *std::move(GR_JOIN(gr_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
