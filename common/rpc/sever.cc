#include "common/rpc/sever.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "absl/strings/numbers.h"

#include "common/core/file_system.h"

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

void SeverConnections(const Address& bound) {
  for (const std::string& name :
       Disk().List("/proc/self/fd").value_or(std::vector<std::string>())) {
    if (int socket = 0; absl::SimpleAtoi(name, &socket) && WasAcceptedAt(socket, bound))
      shutdown(socket, SHUT_RDWR);
  }
}

}  // namespace greenroom
