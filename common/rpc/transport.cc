#include "common/rpc/transport.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "grpcpp/health_check_service_interface.h"

#include "common/core/chunk.h"
#include "common/core/clock.h"
#include "common/core/descriptor.h"
#include "common/core/machine.h"

namespace greenroom {
namespace {

constexpr int kMaxMessageBytes = kMaxChunkBytes + (64 << 20);

// A frozen peer misses pings. They do not always suffice: a ping's timer starts once it is written,
// and that never happens on a Unix socket that is full. So members also send heartbeats.
constexpr int kPingEveryMilliseconds = 3'000;
constexpr int kPingTimeoutMilliseconds = 10'000;

const std::vector<std::pair<const char*, int>>& SharedSettings() {
  static const auto* settings = new std::vector<std::pair<const char*, int>>{
      {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
      {GRPC_ARG_KEEPALIVE_TIME_MS, kPingEveryMilliseconds},
      {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMilliseconds},
      {"grpc.http2.ping_timeout_ms", kPingTimeoutMilliseconds},
      {GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1},
      {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
      {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
      {GRPC_ARG_ENABLE_CHANNELZ, 0}};
  return *settings;
}

// gRPC would take over a live socket, and says little about why it cannot bind.
absl::Status CheckSocketIsFree(const Address& address) {
  struct stat facts{};
  if (stat(address.path.c_str(), &facts) != 0) return absl::OkStatus();
  if (!S_ISSOCK(facts.st_mode))
    return Invalid("cannot listen on ", address.path, ": it is not a socket");
  sockaddr_un target = {.sun_family = AF_UNIX};
  address.path.copy(target.sun_path, sizeof target.sun_path - 1);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM, 0));
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0) {
    return Invalid("cannot listen on ", address.ToString(), ": another process does");
  }
  return absl::OkStatus();
}

// gRPC reads a target as a URI.
std::string Target(const Address& address) {
  if (!address.is_unix()) return address.ToString();
  std::string target = "unix:";
  for (const char c : address.path) {
    if (absl::ascii_isalnum(c) || c == '/') {
      target += c;
    } else {
      absl::StrAppend(&target, "%", absl::Hex(static_cast<uint8_t>(c), absl::kZeroPad2));
    }
  }
  return target;
}

}  // namespace

std::shared_ptr<grpc::Channel> Connect(const Address& address) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : SharedSettings()) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);  // In truth, the time to connect.
  return grpc::CreateCustomChannel(Target(address), grpc::InsecureChannelCredentials(), arguments);
}

// The two libraries number their codes alike.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

bool Backoff::Wait(const std::stop_token& stop) {
  seconds_ = std::min(2.0, seconds_ * 1.2);
  return Sleep(seconds_ * random_.Uniform(0.5, 1), stop);
}

absl::Status ListenFlags::Check() const {
  GR_RETURN_IF_ERROR(ParseListenAddress("--listen", listen, insecure).status());
  return ParseListenAddress("--metrics", metrics, insecure).status();
}

absl::StatusOr<std::unique_ptr<RoleServer>> RoleServer::Start(
    const std::string& role, const ListenFlags& flags, grpc::Service* service,
    std::function<void(MetricSink&)> collect) {
  GR_RETURN_IF_ERROR(flags.Check());
  const Address address = *Address::Parse(flags.listen);
  if (address.is_unix()) GR_RETURN_IF_ERROR(CheckSocketIsFree(address));
  std::unique_ptr<RoleServer> server(new RoleServer);
  GR_ASSIGN_OR_RETURN(server->http_, HttpServer::Start(*Address::Parse(flags.metrics),
                                                       {MetricsPage(role, std::move(collect))}));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  for (const auto& [name, value] : SharedSettings()) builder.AddChannelArgument(name, value);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  int port = 0;
  builder.AddListeningPort(Target(address), grpc::InsecureServerCredentials(), &port);
  if (service != nullptr) {
    builder.RegisterService(service);
  } else {
    builder.RegisterCallbackGenericService(&server->unknown_methods_);
  }
  server->grpc_ = builder.BuildAndStart();
  if (server->grpc_ == nullptr) {
    return Invalid("cannot listen on ", flags.listen, ": it is taken, or not on this machine");
  }
  if (address.is_unix()) chmod(address.path.c_str(), S_IRUSR | S_IWUSR);

  server->process_.set_role(role);
  server->process_.set_pid(getpid());
  server->process_.set_host(HostName());
  server->process_.set_metrics_url(server->http_->url() + "/metrics");
  server->process_.set_address(address.Advertised(port).ToString());
  return server;
}

RoleServer::~RoleServer() {
  if (grpc_) grpc_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(50));
}

}  // namespace greenroom
