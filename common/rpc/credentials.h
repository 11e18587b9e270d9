// What lets a run's processes trust each other across machines. docs/security.md describes it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/os/file_system.h"

namespace greenroom {

// Certificates name roles and not hosts, so they hold wherever a scheduler puts a process.
inline constexpr const char* kAnyRoleName = "greenroom";
inline constexpr const char* kLearnerName = "greenroom-learner";

struct Credentials {
  enum class Holder : uint8_t { kLearner, kMember, kClient };

  // Makes a private folder with a new authority, token and two identities. It overwrites nothing.
  static absl::Status Make(const Path& folder);

  // Reads and checks what `holder` needs. An empty `folder` gives null: no credentials.
  static absl::StatusOr<std::shared_ptr<const Credentials>> Load(const Path& folder, Holder holder);

  // Whether the value of an Authorization header holds the token, as a bearer token or as the
  // password of any user.
  bool Admits(std::string_view authorization) const;

  Path folder;            // Absolute.
  std::string authority;  // PEM.
  std::string token;
  std::string identity;  // PEM: a key and its certificate. A client has none.
};

// Null where there is neither TLS nor a token.
using SharedCredentials = std::shared_ptr<const Credentials>;

}  // namespace greenroom
