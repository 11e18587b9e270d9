#pragma once

#include <vector>

#include "google/protobuf/message_lite.h"
#include "grpcpp/support/byte_buffer.h"
#include "grpcpp/support/server_callback.h"

#include "common/core/status.h"

namespace greenroom {

using ByteReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

grpc::ByteBuffer Serialize(const google::protobuf::MessageLite& message);

// A server's end of a stream whose requests are answered in turn. It holds no thread. Make one with
// `new`, and have its constructor Reply or Fail; it deletes itself once the stream has ended.
class Answerer : public ByteReactor {
 public:
  // Each request gets exactly one of these two, from any thread. It may be gone when they return.
  void Reply(std::vector<grpc::ByteBuffer> messages = {});
  void Fail(const absl::Status& cause);

 private:
  // Comes on one of gRPC's threads, and must not wait.
  virtual void OnRequest(grpc::ByteBuffer& request) = 0;

  void OnReadDone(bool ok) final;
  void OnWriteDone(bool ok) final;
  void OnDone() final { delete this; }

  grpc::ByteBuffer request_;
  std::vector<grpc::ByteBuffer> reply_;
  size_t written_ = 0;
};

}  // namespace greenroom
