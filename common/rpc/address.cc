#include "common/rpc/address.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

#include "common/os/machine.h"

namespace greenroom {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  if (std::string_view path = text; absl::ConsumePrefix(&path, "unix:") && !path.empty()) {
    std::error_code ignored;
    Address address = {.path = std::filesystem::absolute(path, ignored).lexically_normal()};
    if (address.path.size() >= sizeof(sockaddr_un::sun_path)) {
      return Invalid("the socket path ", address.path, " is longer than ",
                     sizeof(sockaddr_un::sun_path) - 1, " bytes");
    }
    return address;
  }
  const size_t colon = text.rfind(':');
  Address address;
  if (colon == 0 || colon == std::string_view::npos || text.find('/') != std::string_view::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > UINT16_MAX) {
    return Invalid("'", text, "' is not an address; write HOST:PORT or unix:PATH");
  }
  address.host = absl::StripSuffix(absl::StripPrefix(text.substr(0, colon), "["), "]");
  return address;
}

bool Address::IsLocal() const {
  in_addr parsed{};
  return is_unix() || host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &parsed) == 1);
}

std::string Address::ToString() const {
  if (is_unix()) return "unix:" + path;
  return absl::StrCat(host.find(':') == std::string::npos ? host : "[" + host + "]", ":", port);
}

Address Address::Advertised(int bound_port, const std::string& name) const {
  if (is_unix()) return *this;
  if (!IsLocal() && !name.empty()) return {.host = name, .port = bound_port};
  return {.host = host == "0.0.0.0" || host == "::" ? HostName() : host, .port = bound_port};
}

absl::StatusOr<Address> ParseListenAddress(std::string_view flag, std::string_view text,
                                           bool may_be_open) {
  GR_ASSIGN_OR_RETURN(Address address, Within(flag, Address::Parse(text)));
  if (!address.IsLocal() && !may_be_open) {
    return Invalid(flag, " ", text,
                   " would let other machines in, so it needs TLS and a token: make them with ",
                   "'greenroom credentials DIR' and pass --credentials DIR. On a network that you ",
                   "trust, --insecure or 'insecure: true' does without");
  }
  return address;
}

}  // namespace greenroom
