#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/rpc/address.h"
#include "common/rpc/credentials.h"

namespace greenroom {

struct Page {
  std::string path;
  std::string content_type;
  std::function<std::string()> render;  // Called on the server's threads.
};

struct HttpOptions {
  SharedCredentials credentials;  // With them, any address but loopback has TLS and the token.
  std::string advertise;          // How other machines know this one.
  int preferred_port = 0;         // Tried first, if the address leaves the choice open.
};

// A role's one HTTP server. It is read-only, and serves until it is destroyed.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Address& address,
                                                           std::vector<Page> pages,
                                                           const HttpOptions& options = {});
  virtual ~HttpServer() = default;

  virtual std::string url() const = 0;  // "http://127.0.0.1:1234"
};

}  // namespace greenroom
