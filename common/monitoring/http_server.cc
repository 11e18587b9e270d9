#include "common/monitoring/http_server.h"

#include <sys/socket.h>

#include <future>
#include <list>
#include <thread>

#include "common/rpc/shut_connections.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
// With the default of 5, a burst of connections makes the next client wait for seconds.
#define CPPHTTPLIB_LISTEN_BACKLOG SOMAXCONN
// The thread of a silent client need not wake to see whether the server has stopped.
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 500'000
#include "httplib.h"

namespace greenroom {
namespace {

constexpr size_t kMaxClients = 512;
constexpr time_t kSecondsOfSilence = 30;

// Gives each client a thread, so that a slow one delays no other. At the end, and whenever there is
// no room for one more, it hangs up on them all.
class ClientThreads final : public httplib::TaskQueue {
 public:
  explicit ClientThreads(int port) : port_(port) {}

  bool enqueue(std::function<void()> serve) override {
    clients_.remove_if([](const std::future<void>& client) {
      return client.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (clients_.size() < kMaxClients && TryToStart(std::move(serve))) return true;
    shutdown();
    return false;
  }

  void shutdown() override {
    if (!clients_.empty()) ShutConnections({.port = port_});
    clients_.clear();  // Waits for the threads.
  }

 private:
  bool TryToStart(std::function<void()> serve) {
    try {
      clients_.push_back(std::async(std::launch::async, std::move(serve)));
      return true;
    } catch (const std::system_error&) {  // The system allows no more threads.
      return false;
    }
  }

  const int port_;
  std::list<std::future<void>> clients_;
};

std::unique_ptr<httplib::Server> GuardedServer(const SharedCredentials& credentials) {
  const std::string& pem = credentials->identity;
  auto server = std::make_unique<httplib::SSLServer>(
      httplib::SSLServer::PemMemory{pem.data(), pem.size(), pem.data(), pem.size()});
  server->set_pre_routing_handler(
      [credentials](const httplib::Request& request, httplib::Response& response) {
        if (credentials->Admits(request.get_header_value("Authorization"))) {
          return httplib::Server::HandlerResponse::Unhandled;
        }
        response.status = httplib::Unauthorized_401;
        response.set_header("WWW-Authenticate", "Basic realm=\"Greenroom\"");
        response.set_content("Give the run's token, as a bearer token or as the password.\n",
                             "text/plain");
        return httplib::Server::HandlerResponse::Handled;
      });
  return server;
}

class Server final : public HttpServer {
 public:
  explicit Server(const SharedCredentials& credentials)
      : server_(credentials ? GuardedServer(credentials) : std::make_unique<httplib::Server>()),
        url_(credentials ? "https://" : "http://") {
    // The default also sets SO_REUSEPORT, which lets a second server share the port in silence.
    server_->set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
      fcntl(socket, F_SETFD, FD_CLOEXEC);
    });
    server_->set_keep_alive_max_count(1);  // A client holds no thread between its requests.
    server_->set_keep_alive_timeout(kSecondsOfSilence);
    server_->set_read_timeout(kSecondsOfSilence);
    server_->set_write_timeout(kSecondsOfSilence);
    server_->set_payload_max_length(0);
    server_->set_default_headers({{"Content-Security-Policy", "default-src 'self'"},
                                  {"X-Content-Type-Options", "nosniff"},
                                  {"Cache-Control", "no-store"}});
  }
  ~Server() override { server_->stop(); }

  absl::Status Listen(const Address& address, std::vector<Page> pages, const HttpOptions& options) {
    if (address.is_unix()) return Invalid("metrics need a HOST:PORT, not ", address.ToString());
    for (Page& page : pages) {
      const std::string path = page.path;
      server_->Get(path,
                   [page = std::move(page)](const httplib::Request&, httplib::Response& response) {
                     response.set_content(page.render(), page.content_type);
                   });
    }
    int port = address.port;
    if (port == 0) {
      port = server_->bind_to_any_port(address.host);
    } else if (!server_->bind_to_port(address.host, port)) {
      port = -1;
    }
    if (port < 0) {
      return Invalid("cannot serve metrics on ", address.ToString(),
                     ": the port is taken, or the host is not this machine");
    }
    url_ += address.Advertised(port, options.advertise).ToString();
    server_->new_task_queue = [port] { return new ClientThreads(port); };
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
    return absl::OkStatus();
  }

  std::string url() const override { return url_; }

 private:
  const std::unique_ptr<httplib::Server> server_;
  std::string url_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Address& address,
                                                              std::vector<Page> pages,
                                                              const HttpOptions& options) {
  if (address.port == 0 && options.preferred_port != 0) {
    const Address preferred = {.host = address.host, .port = options.preferred_port};
    if (auto server = Start(preferred, pages, options); server.ok()) return server;
  }
  auto server = std::make_unique<Server>(address.IsLocal() ? nullptr : options.credentials);
  GR_RETURN_IF_ERROR(server->Listen(address, std::move(pages), options));
  return server;
}

}  // namespace greenroom
