#pragma once

#include "common/rpc/address.h"

namespace greenroom {

// Shuts down every connection that this process has accepted at `bound`, of which only the path or
// the port counts. gRPC cannot end a connection while a write to it waits for a frozen peer, and
// does not tell its sockets.
void SeverConnections(const Address& bound);

}  // namespace greenroom
