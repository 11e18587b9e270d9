// X.509 certificates, as PEM text.
#pragma once

#include <string>
#include <string_view>

#include "common/core/status.h"

namespace greenroom {

struct Certificates {
  std::string authority;  // A certificate alone. Its key is discarded, so it signs nothing more.
  // Each of these is a key and its certificate.
  std::string learner;
  std::string member;
};
absl::StatusOr<Certificates> IssueCertificates();

// These fail with kInvalidArgument, and never quote their input.
absl::Status CheckAuthority(std::string_view pem);
absl::Status CheckIdentity(std::string_view pem);

}  // namespace greenroom
