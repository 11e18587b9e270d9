#pragma once

#include "common/rpc/address.h"

namespace greenroom {

// Shuts down every connection that this process has accepted at `bound`, of which only the path or
// the port counts. Neither gRPC nor httplib can end a connection that waits for a slow or frozen
// peer, and neither tells its sockets.
void ShutConnections(const Address& bound);

}  // namespace greenroom
