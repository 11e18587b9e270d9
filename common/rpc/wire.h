// Parsing makes an object of every two bytes that ask for one, so a message that is within its size
// could still take fifty times that in memory. This counts what it holds first.
#pragma once

#include "google/protobuf/message.h"
#include "grpcpp/support/byte_buffer.h"

#include "common/core/status.h"

namespace greenroom {

// Parses `bytes` into `message`, and uses them up. Fails with kInvalidArgument if they are
// malformed, or hold too many columns, episodes or fields.
absl::Status ParseWithinLimits(grpc::ByteBuffer& bytes, google::protobuf::Message& message);

}  // namespace greenroom
