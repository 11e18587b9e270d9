#pragma once

#include <string>
#include <string_view>

#include "common/core/status.h"

namespace greenroom {

// "HOST:PORT", "[IPV6]:PORT" or "unix:PATH". A server given port 0 picks a free one.
struct Address {
  static absl::StatusOr<Address> Parse(std::string_view text);

  bool is_unix() const { return !path.empty(); }
  bool IsLocal() const;  // Only this machine can reach it.
  std::string ToString() const;
  // What others should dial, once a server is listening here on `bound_port`. `name`, if given, is
  // how other machines know this one.
  Address Advertised(int bound_port, const std::string& name = "") const;

  std::string host;
  int port = 0;
  std::string path;  // Absolute.
};

struct ShardAddress {
  uint64_t boot = 0;  // Never the same for two registrations.
  Address address;
};

// Parses the value of `flag`, and refuses an address beyond this machine unless `may_be_open`.
absl::StatusOr<Address> ParseListenAddress(std::string_view flag, std::string_view text,
                                           bool may_be_open);

}  // namespace greenroom
