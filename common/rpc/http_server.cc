#include "common/rpc/http_server.h"

#include <thread>

#include "httplib.h"

namespace greenroom {
namespace {

class Server final : public HttpServer {
 public:
  ~Server() override { server_.stop(); }

  absl::Status Listen(const Address& address, std::vector<Page> pages) {
    if (address.is_unix()) return Invalid("metrics need a HOST:PORT, not ", address.ToString());
    for (Page& page : pages) {
      const std::string path = page.path;
      server_.Get(path,
                  [page = std::move(page)](const httplib::Request&, httplib::Response& response) {
                    response.set_content(page.render(), page.content_type);
                  });
    }
    server_.new_task_queue = [] { return new httplib::ThreadPool(2); };
    // The default also sets SO_REUSEPORT, which lets a second server share the port in silence.
    server_.set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
      fcntl(socket, F_SETFD, FD_CLOEXEC);
    });
    // An idle client must neither hold a thread nor delay the exit.
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(1);
    server_.set_read_timeout(1);
    server_.set_payload_max_length(0);

    int port = address.port;
    if (port == 0) {
      port = server_.bind_to_any_port(address.host);
    } else if (!server_.bind_to_port(address.host, port)) {
      port = -1;
    }
    if (port < 0) {
      return Invalid("cannot serve metrics on ", address.ToString(),
                     ": the port is taken, or the host is not this machine");
    }
    url_ = "http://" + address.Advertised(port).ToString();
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
    return absl::OkStatus();
  }

  std::string url() const override { return url_; }

 private:
  httplib::Server server_;
  std::string url_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Address& address,
                                                              std::vector<Page> pages) {
  auto server = std::make_unique<Server>();
  GR_RETURN_IF_ERROR(server->Listen(address, std::move(pages)));
  return server;
}

}  // namespace greenroom
