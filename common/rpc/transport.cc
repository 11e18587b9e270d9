#include "common/rpc/transport.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstdlib>
#include <thread>

#include "absl/strings/match.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/auth_metadata_processor.h"

#include "common/data/chunk.h"
#include "common/os/clock.h"
#include "common/os/descriptor.h"
#include "common/os/file_system.h"
#include "common/os/machine.h"
#include "common/rpc/shut_connections.h"

namespace greenroom {
namespace {

constexpr int kMaxMessageBytes = kMaxChunkBytes + (64 << 20);

// A frozen peer misses pings. They do not always suffice: a ping's timer starts once it is written,
// and that never happens on a Unix socket that is full. So members also send heartbeats.
constexpr int kPingEveryMilliseconds = 3'000;
constexpr int kPingTimeoutMilliseconds = 10'000;

// gRPC would tune each connection's window with pings, which cost a crowd a good part of what its
// messages do. This fills 10 Gb/s over a round trip of 6 ms, and grows for a larger message.
constexpr int kWindowBytes = 8 << 20;

constexpr double kSecondsToShutDown = 0.5;

constexpr auto kSharedSettings = std::to_array<std::pair<const char*, int>>(
    {{GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
     {GRPC_ARG_KEEPALIVE_TIME_MS, kPingEveryMilliseconds},
     {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMilliseconds},
     {"grpc.http2.ping_timeout_ms", kPingTimeoutMilliseconds},
     {GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1},
     {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
     {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
     {GRPC_ARG_HTTP2_BDP_PROBE, 0},
     {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes},
     {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kWindowBytes},
     {GRPC_ARG_ENABLE_CHANNELZ, 0}});

// The launchers' watchdog.sh names a file, to hold the server's address for as long as it serves.
void PostAddress(std::string_view address) {
  if (const char* file = std::getenv("GREENROOM_ADDRESS_FILE"))
    Disk().Write(file, absl::StrCat(address, "\n")).IgnoreError();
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

// It sees every call, health checks too, before any handler does.
class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(SharedCredentials credentials) : credentials_(std::move(credentials)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const auto found = metadata.find("authorization");
    if (found != metadata.end() &&
        credentials_->Admits({found->second.data(), found->second.size()})) {
      return grpc::Status::OK;
    }
    return {grpc::StatusCode::UNAUTHENTICATED, "the token is missing or wrong"};
  }

 private:
  const SharedCredentials credentials_;
};

std::shared_ptr<grpc::ServerCredentials> ServerSide(const SharedCredentials& credentials) {
  if (!credentials) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs = {{credentials->identity, credentials->identity}};
  auto tls = grpc::SslServerCredentials(options);
  tls->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(credentials));
  return tls;
}

}  // namespace

std::shared_ptr<grpc::Channel> Connect(const Address& address, const SharedCredentials& credentials,
                                       const char* name) {
  grpc::ChannelArguments arguments;
  for (const auto& [key, value] : kSharedSettings) arguments.SetInt(key, value);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);  // In truth, the time to connect.
  auto security = grpc::InsecureChannelCredentials();
  if (credentials && !address.is_unix()) {
    arguments.SetSslTargetNameOverride(name);
    security = grpc::CompositeChannelCredentials(
        grpc::SslCredentials({.pem_root_certs = credentials->authority}),
        grpc::AccessTokenCredentials(credentials->token));
  }
  return grpc::CreateCustomChannel(Target(address), security, arguments);
}

// gRPC reports a failed handshake as kUnavailable, so only its words tell the cause.
absl::Status BlameCredentials(const absl::Status& failure, const Address& address,
                              const SharedCredentials& credentials) {
  if (!absl::IsUnavailable(failure) && !absl::IsUnauthenticated(failure)) return failure;
  const auto says = [&](const char* words) {
    return absl::StrContainsIgnoreCase(failure.message(), words);
  };
  const std::string server = address.ToString();
  if (!credentials || address.is_unix()) {
    if (address.is_unix() || says("Connection refused")) return failure;
    return absl::UnavailableError(
        absl::StrCat(failure.message(), " (if ", server, " has TLS, pass --credentials)"));
  }
  const std::string folder = credentials->folder;
  if (says("certificate verify failed") || says("CERTIFICATE_VERIFY_FAILED")) {
    return Invalid("the certificate of ", server, " is not from the authority in ", folder);
  }
  if (says("is not in peer certificate")) {
    return Invalid("the certificate of ", server, " is not that of the role that was dialled");
  }
  if (says("wrong version number") || says("WRONG_VERSION_NUMBER")) {
    return Invalid(server, " has no TLS, so the credentials in ", folder, " cannot verify it");
  }
  if (absl::IsUnauthenticated(failure)) return Invalid(server, " refused the token in ", folder);
  return failure;
}

std::chrono::system_clock::time_point Deadline(double seconds_from_now) {
  return std::chrono::system_clock::now() +
         std::chrono::duration_cast<std::chrono::milliseconds>(Seconds(seconds_from_now));
}

// The two libraries number their codes alike.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

double Backoff::NextSeconds() {
  seconds_ = std::min(2.0, seconds_ * 1.2);
  return seconds_ * random_.Uniform(0.5, 1);
}

bool Backoff::Wait(const std::stop_token& stop) { return Sleep(NextSeconds(), stop); }

absl::Status ListenFlags::Check() const {
  const bool may_be_open = insecure || credentials != nullptr;
  GR_RETURN_IF_ERROR(ParseListenAddress("--listen", listen, may_be_open).status());
  GR_RETURN_IF_ERROR(ParseListenAddress("--metrics", metrics, may_be_open).status());
  const auto in_host = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(".-_:", c);
  };
  if (!std::ranges::all_of(advertise, in_host) || std::ranges::count(advertise, ':') == 1) {
    return Invalid("--advertise takes a host's name or address with no port, not '", advertise,
                   "'");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<RoleServer>> RoleServer::Start(
    const std::string& role, const ListenFlags& flags, grpc::Service* service,
    std::function<void(MetricSink&)> collect, std::vector<Page> pages,
    std::vector<grpc::Service*> more_services) {
  GR_RETURN_IF_ERROR(flags.Check());
  const Address address = *Address::Parse(flags.listen);
  if (address.is_unix()) GR_RETURN_IF_ERROR(CheckSocketIsFree(address));
  std::unique_ptr<RoleServer> server(new RoleServer);
  pages.push_back(MetricsPage(role, std::move(collect)));
  GR_ASSIGN_OR_RETURN(
      server->http_,
      HttpServer::Start(*Address::Parse(flags.metrics), std::move(pages),
                        {flags.credentials, flags.advertise, flags.preferred_http_port}));
  if (service != nullptr) more_services.push_back(service);
  GR_ASSIGN_OR_RETURN(const int port, server->StartGrpc(flags, more_services));

  server->process_.set_role(role);
  server->process_.set_pid(getpid());
  server->process_.set_host(HostName());
  server->process_.set_metrics_url(server->url() + "/metrics");
  server->process_.set_address(address.Advertised(port, flags.advertise).ToString());
  server->process_.set_tls(flags.credentials && !address.is_unix());
  PostAddress(address.Advertised(port, address.host == "::" ? "::1" : "127.0.0.1").ToString());
  return server;
}

absl::StatusOr<int> RoleServer::StartGrpc(const ListenFlags& flags,
                                          const std::vector<grpc::Service*>& services) {
  const Address address = *Address::Parse(flags.listen);
  absl::Status taken =
      Invalid("cannot listen on ", flags.listen, ": it is taken, or not on this machine");
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  for (const auto& [name, value] : kSharedSettings) builder.AddChannelArgument(name, value);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  int port = 0;
  if (address.is_unix() || flags.credentials || flags.insecure) {
    builder.AddListeningPort(Target(address),
                             ServerSide(address.is_unix() ? nullptr : flags.credentials), &port);
  } else {
    private_port_ = PrivatePort::Bind(address).value_or(nullptr);
    if (private_port_ == nullptr) return taken;
    port = private_port_->port();
    builder.experimental().AddPassiveListener(ServerSide(nullptr), handover_);
  }
  for (grpc::Service* service : services) builder.RegisterService(service);
  if (services.empty()) builder.RegisterCallbackGenericService(&unknown_methods_);
  grpc_ = builder.BuildAndStart();
  if (grpc_ == nullptr) return taken;
  if (address.is_unix()) chmod(address.path.c_str(), S_IRUSR | S_IWUSR);
  if (private_port_) {
    private_port_->Serve([this](Descriptor connection) {
      if (handover_->AcceptConnectedFd(connection.get()).ok()) connection.Release();
    });
  }
  return port;
}

RoleServer::~RoleServer() {
  private_port_ = nullptr;
  if (!grpc_) return;
  PostAddress("");
  const std::jthread watchdog([this](const std::stop_token& done) {
    const absl::StatusOr<Address> bound = Address::Parse(process_.address());
    if (Sleep(kSecondsToShutDown, done) && bound.ok()) ShutConnections(*bound);
  });
  grpc_->Shutdown(Deadline(0.05));
}

}  // namespace greenroom
