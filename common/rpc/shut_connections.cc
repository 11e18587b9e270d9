#include "common/rpc/shut_connections.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "absl/strings/numbers.h"

#include "common/os/descriptor.h"
#include "common/os/file_system.h"

namespace greenroom {
namespace {

bool WasAcceptedAt(int socket, const Address& bound) {
  sockaddr_storage end{};
  socklen_t size = sizeof end;
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&end), &size) != 0) return false;
  end = {};
  size = sizeof end;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&end), &size) != 0) return false;
  if (bound.is_unix())
    return end.ss_family == AF_UNIX && bound.path == reinterpret_cast<sockaddr_un&>(end).sun_path;
  if (end.ss_family == AF_INET6)
    return ntohs(reinterpret_cast<sockaddr_in6&>(end).sin6_port) == bound.port;
  return end.ss_family == AF_INET &&
         ntohs(reinterpret_cast<sockaddr_in&>(end).sin_port) == bound.port;
}

}  // namespace

void ShutConnections(const Address& bound) {
  for (const std::string& name :
       Disk().List("/proc/self/fd").value_or(std::vector<std::string>())) {
    int number = 0;
    if (!absl::SimpleAtoi(name, &number) || !WasAcceptedAt(number, bound)) continue;
    // Its thread may close it at any moment, and the number then goes to another socket.
    const Descriptor socket(fcntl(number, F_DUPFD_CLOEXEC, 0));
    if (WasAcceptedAt(socket.get(), bound)) shutdown(socket.get(), SHUT_RDWR);
  }
}

}  // namespace greenroom
