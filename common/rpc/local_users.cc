#include "common/rpc/local_users.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

#include "common/os/clock.h"
#include "common/os/file_system.h"

namespace greenroom {
namespace {

constexpr size_t kMaxTableBytes = size_t{256} << 20;

// The table is read a page at a time while it changes, so one reading can miss a socket.
constexpr int kReadings = 3;

// A reading takes milliseconds even when there are few sockets, so one serves all who are waiting.
constexpr size_t kMaxCallersAtOnce = 512;

// An IPv4 address, as the tables write it inside an IPv6 one.
const std::string& MappedPrefix() {
  static const auto* prefix = new std::string(absl::StrFormat("%016X%08X", 0, htonl(0xFFFF)));
  return *prefix;
}

// One end of a connection, in the two forms that it takes.
struct End {
  static End At(const std::string& host, int port) {
    End end;
    auto& v4 = reinterpret_cast<sockaddr_in&>(end.storage);
    auto& v6 = reinterpret_cast<sockaddr_in6&>(end.storage);
    if (inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
      v4.sin_family = AF_INET;
      v4.sin_port = htons(port);
      end.size = sizeof v4;
    } else if (inet_pton(AF_INET6, host.c_str(), &v6.sin6_addr) == 1) {
      v6.sin6_family = AF_INET6;
      v6.sin6_port = htons(port);
      end.size = sizeof v6;
    }
    return end;
  }

  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage); }
  // Both families keep it in the same place.
  int port() const { return ntohs(reinterpret_cast<const sockaddr_in&>(storage).sin_port); }

  // As /proc/net/tcp has it.
  std::string ToString() const {
    if (storage.ss_family == AF_INET) {
      return absl::StrFormat("%08X:%04X",
                             reinterpret_cast<const sockaddr_in&>(storage).sin_addr.s_addr, port());
    }
    std::array<uint32_t, 4> words{};
    std::memcpy(words.data(), &reinterpret_cast<const sockaddr_in6&>(storage).sin6_addr,
                sizeof words);
    return absl::StrFormat("%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3], port());
  }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

struct Socket {
  std::string local;
  std::string remote;
  bool listening = false;
  uid_t owner = 0;
};

// Those that a process holds. One that has been closed has no inode, and shows root as its owner.
std::vector<Socket> OpenSockets(std::string_view tables) {
  enum Field : uint8_t { kLocal = 1, kRemote = 2, kState = 3, kOwner = 7, kInode = 9 };
  const auto plain = [](std::string_view end) {
    return std::string(absl::StripPrefix(end, MappedPrefix()));
  };
  std::vector<Socket> sockets;
  for (const std::string_view line : absl::StrSplit(tables, '\n')) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, ' ', absl::SkipEmpty());
    uid_t owner = 0;
    if (fields.size() > kInode && fields[kInode] != "0" &&
        absl::SimpleAtoi(fields[kOwner], &owner)) {
      sockets.push_back(
          {plain(fields[kLocal]), plain(fields[kRemote]), fields[kState] == "0A", owner});
    }
  }
  return sockets;
}

bool Trusted(uid_t user) { return user == geteuid() || user == 0; }

// A socket's local and remote ends.
using Ends = std::pair<std::string, std::string>;

std::map<Ends, uid_t> Owners(std::string_view tables) {
  std::map<Ends, uid_t> owners;
  for (Socket& socket : OpenSockets(tables))
    owners.emplace(Ends(std::move(socket.local), std::move(socket.remote)), socket.owner);
  return owners;
}

bool Shows(const Descriptor& socket, int16_t event) {
  pollfd watched = {.fd = socket.get(), .events = event};
  return poll(&watched, 1, 0) > 0;
}

// A connection that has been accepted, and not yet let in.
struct Caller {
  bool HasHungUp() const { return Shows(connection, POLLRDHUP); }

  // `owners` was read after the connection was accepted. If the connection still stands, nobody
  // else can have taken its ends in between.
  std::optional<uid_t> OwnerIn(const std::map<Ends, uid_t>& owners) const {
    End ours;
    End theirs;
    if (getsockname(connection.get(), ours.raw(), &ours.size) != 0 ||
        getpeername(connection.get(), theirs.raw(), &theirs.size) != 0) {
      return std::nullopt;
    }
    const auto found = owners.find({theirs.ToString(), ours.ToString()});
    return found == owners.end() ? std::nullopt : std::optional(found->second);
  }

  Descriptor connection;
  int readings = 0;  // Those that have missed it.
};

// Adds those who are waiting at `listener`. While there are no callers at all, it waits for one.
void AcceptCallers(const Descriptor& listener, std::vector<Caller>& callers,
                   const std::stop_token& stop) {
  while (callers.size() < kMaxCallersAtOnce && (callers.empty() || Shows(listener, POLLIN))) {
    Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (connection.get() < 0) {
      Sleep(0.01, stop);  // Out of descriptors, perhaps.
      return;
    }
    callers.push_back({std::move(connection)});
  }
}

std::optional<uid_t> OtherUserAt(const Address& address) {
  if (address.is_unix()) {
    struct stat facts{};
    const bool foreign = stat(address.path.c_str(), &facts) == 0 && !Trusted(facts.st_uid);
    return foreign ? std::optional(facts.st_uid) : std::nullopt;
  }
  std::vector<std::string> reached = {"0.0.0.0", "::", address.host};
  if (address.host == "localhost") reached = {"0.0.0.0", "::", "127.0.0.1", "::1"};
  for (std::string& host : reached) host = End::At(host, address.port).ToString();
  for (const Socket& socket : OpenSockets(ReadSocketTables())) {
    if (socket.listening && !Trusted(socket.owner) && std::ranges::count(reached, socket.local) > 0)
      return socket.owner;
  }
  return std::nullopt;
}

void TurnOn(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

}  // namespace

std::string ReadSocketTables() {
  return Disk().Read("/proc/net/tcp", kMaxTableBytes).value_or("") +
         Disk().Read("/proc/net/tcp6", kMaxTableBytes).value_or("");
}

absl::Status CheckListenerIsOurs(const Address& address) {
  const std::optional<uid_t> user = address.IsLocal() ? OtherUserAt(address) : std::nullopt;
  if (!user) return absl::OkStatus();
  return Invalid(address.ToString(), " belongs to another user (uid ", *user,
                 "); users share a run through --credentials");
}

absl::StatusOr<std::unique_ptr<PrivatePort>> PrivatePort::Bind(const Address& address) {
  End end = End::At(address.host == "localhost" ? "127.0.0.1" : address.host, address.port);
  Descriptor listener(socket(end.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  TurnOn(listener, SOL_SOCKET, SO_REUSEADDR);
  if (bind(listener.get(), end.raw(), end.size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), end.raw(), &end.size) != 0) {
    return SystemError("cannot listen on " + address.ToString());
  }
  return std::unique_ptr<PrivatePort>(new PrivatePort(std::move(listener), end.port()));
}

PrivatePort::~PrivatePort() {
  acceptor_.request_stop();
  shutdown(socket_.get(), SHUT_RDWR);  // Wakes accept.
}

void PrivatePort::Serve(std::function<void(Descriptor)> take, std::function<std::string()> read) {
  acceptor_ = std::jthread([this, take = std::move(take),
                            read = std::move(read)](const std::stop_token& stop) {
    std::vector<Caller> callers;
    while (!stop.stop_requested()) {
      AcceptCallers(socket_, callers, stop);
      std::erase_if(callers, std::mem_fn(&Caller::HasHungUp));
      if (callers.empty()) continue;
      const std::map<Ends, uid_t> owners = Owners(read());
      for (Caller& caller : std::exchange(callers, {})) {
        if (const std::optional<uid_t> owner = caller.OwnerIn(owners); owner && Trusted(*owner)) {
          TurnOn(caller.connection, IPPROTO_TCP, TCP_NODELAY);
          take(std::move(caller.connection));
        } else if (owner) {
          LOG_EVERY_N_SEC(WARNING, 10) << "turned away another user (uid " << *owner << ")";
        } else if (++caller.readings < kReadings) {
          callers.push_back(std::move(caller));
        } else {
          LOG_EVERY_N_SEC(INFO, 10)
              << "turned away a caller whose user /proc/net/tcp does not show";
        }
      }
    }
  });
}

}  // namespace greenroom
