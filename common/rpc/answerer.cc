#include "common/rpc/answerer.h"

#include "common/rpc/transport.h"

namespace greenroom {

grpc::ByteBuffer Serialize(const google::protobuf::MessageLite& message) {
  grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

void Answerer::Reply(std::vector<grpc::ByteBuffer> messages) {
  reply_ = std::move(messages);
  written_ = 0;
  OnWriteDone(true);
}

void Answerer::Fail(const absl::Status& cause) { Finish(ToGrpc(cause)); }

void Answerer::OnReadDone(bool ok) { ok ? OnRequest(request_) : Finish(grpc::Status::OK); }

void Answerer::OnWriteDone(bool ok) {
  if (!ok) {
    Finish(grpc::Status::CANCELLED);
  } else if (written_ < reply_.size()) {
    StartWrite(&reply_[written_++]);
  } else {
    reply_.clear();
    StartRead(&request_);
  }
}

}  // namespace greenroom
