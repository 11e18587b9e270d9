// Every user of a machine can reach its loopback ports. These keep all but one user, and root, out.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/os/descriptor.h"
#include "common/rpc/address.h"

namespace greenroom {

// /proc/net/tcp and /proc/net/tcp6, which tell who owns each socket.
std::string ReadSocketTables();

// Fails with kInvalidArgument if another user listens at `address`. It passes any address beyond
// this machine, and one at which nobody listens.
absl::Status CheckListenerIsOurs(const Address& address);

// A loopback port that hangs up on other users.
class PrivatePort {
 public:
  static absl::StatusOr<std::unique_ptr<PrivatePort>> Bind(const Address& address);
  PrivatePort(const PrivatePort&) = delete;
  PrivatePort& operator=(const PrivatePort&) = delete;
  ~PrivatePort();

  int port() const { return port_; }

  // Hands each connection that is let in to `take`, on a thread of its own. Call it once.
  void Serve(std::function<void(Descriptor)> take,
             std::function<std::string()> read = ReadSocketTables);

 private:
  PrivatePort(Descriptor socket, int port) : socket_(std::move(socket)), port_(port) {}

  const Descriptor socket_;
  const int port_;
  std::jthread acceptor_;
};

}  // namespace greenroom
