// gRPC channels and servers, with the settings that every role needs.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "grpcpp/grpcpp.h"

#include "common/core/random.h"
#include "common/monitoring/metrics.h"
#include "common/rpc/address.h"
#include "common/rpc/local_users.h"
#include "greenroom/v1/learner.pb.h"

namespace greenroom {

// A channel with a connection of its own, which fails at once if nobody listens. Make a new one for
// each attempt. With `credentials`, a TCP server gets the token once its certificate shows `name`.
std::shared_ptr<grpc::Channel> Connect(const Address& address,
                                       const SharedCredentials& credentials = nullptr,
                                       const char* name = kAnyRoleName);

// Turns the failure of a call into kInvalidArgument if the credentials, or their lack, are the
// cause.
absl::Status BlameCredentials(const absl::Status& failure, const Address& address,
                              const SharedCredentials& credentials);

std::chrono::system_clock::time_point Deadline(double seconds_from_now);

grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

// The context of a call that a stop request cancels.
class CancellableContext {
 public:
  explicit CancellableContext(const std::stop_token& stop)
      : on_stop_(stop, [this] { context_.TryCancel(); }) {}

  grpc::ClientContext* get() { return &context_; }

 private:
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> on_stop_;
};

// Waits between attempts: a little longer each time, with jitter, and never over 2 s.
class Backoff {
 public:
  double NextSeconds();
  // Returns false, early, if `stop` is requested.
  bool Wait(const std::stop_token& stop);

 private:
  double seconds_ = 0.01;
  Random random_{UniqueId()};
};

struct ListenFlags {
  std::string listen = "127.0.0.1:0";
  std::string metrics = "127.0.0.1:0";
  bool insecure = false;
  SharedCredentials credentials;
  std::string advertise;        // How other machines know this one.
  int preferred_http_port = 0;  // Tried first, if `metrics` leaves the choice open.

  absl::Status Check() const;
};

// A role's two servers: gRPC, with health checks, and HTTP, with metrics. Over TCP, gRPC serves
// whoever has the token, or with no credentials only this user, unless it is `insecure`.
class RoleServer {
 public:
  // `service` may be null. The services and what `collect` reads must outlive the server.
  static absl::StatusOr<std::unique_ptr<RoleServer>> Start(
      const std::string& role, const ListenFlags& flags, grpc::Service* service,
      std::function<void(MetricSink&)> collect, std::vector<Page> pages = {},
      std::vector<grpc::Service*> more_services = {});
  RoleServer(const RoleServer&) = delete;
  RoleServer& operator=(const RoleServer&) = delete;
  ~RoleServer();  // Cancels calls in progress, and waits for their handlers.

  const v1::ProcessInfo& process() const { return process_; }
  std::string url() const { return http_->url(); }

 private:
  RoleServer() = default;

  // Returns the port.
  absl::StatusOr<int> StartGrpc(const ListenFlags& flags,
                                const std::vector<grpc::Service*>& services);

  v1::ProcessInfo process_;
  grpc::CallbackGenericService unknown_methods_;  // gRPC will not start with no service at all.
  std::unique_ptr<HttpServer> http_;
  std::unique_ptr<grpc::Server> grpc_;
  std::unique_ptr<grpc::experimental::PassiveListener> handover_;
  std::unique_ptr<PrivatePort> private_port_;
};

}  // namespace greenroom
