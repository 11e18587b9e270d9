// What replay's clients share.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "absl/log/log.h"

#include "common/os/clock.h"
#include "common/rpc/transport.h"
#include "greenroom/v1/replay.grpc.pb.h"
#include "replay/client/shard_directory.h"

namespace greenroom {

// One stream to one shard, cancelled if the shard leaves.
template <typename Request, typename Response, typename Service = v1::Replay>
class ShardStream {
 public:
  using Stream = std::unique_ptr<grpc::ClientReaderWriter<Request, Response>>;

  ShardStream(const ShardDirectory::Shard& shard,
              Stream (Service::Stub::*method)(grpc::ClientContext*))
      : context_(shard.gone),
        stub_(Service::NewStub(Connect(shard.address, shard.credentials))),
        stream_(std::invoke(method, *stub_, context_.get())) {}

  ~ShardStream() {
    if (stream_ == nullptr) return;
    context_.get()->TryCancel();
    Finish().IgnoreError();
  }

  // After a failed Write, Read fails too, and then Finish has the cause.
  void Write(const Request& request) { stream_->Write(request); }
  bool Read(Response& response) { return stream_->Read(&response); }
  absl::Status Finish() { return FromGrpc(std::exchange(stream_, nullptr)->Finish()); }

 private:
  CancellableContext context_;
  std::unique_ptr<typename Service::Stub> stub_;
  Stream stream_;
};

// Drops from `by_boot` what belongs to shards that are not in `live`.
template <typename Map>
void ForgetDeparted(const std::vector<ShardDirectory::Shard>& live, Map& by_boot) {
  std::erase_if(by_boot, [&](const auto& entry) {
    return std::ranges::find(live, entry.first, &ShardDirectory::Shard::boot) == live.end();
  });
}

// Paces the attempts on a shard that is listed but does not answer.
class Retries {
 public:
  // False if the shard has left.
  bool Wait(const ShardDirectory::Shard& shard, const absl::Status& failure) {
    Warn(shard, failure);
    return backoff_.Wait(shard.gone);
  }

  void Warn(const ShardDirectory::Shard& shard, const absl::Status& failure) const {
    LOG_IF_EVERY_N_SEC(WARNING, Now() - start_ > kSecondsBeforeWarning, 30)
        << "waiting for replay at " << shard.address.ToString() << ": " << failure.message();
  }

 private:
  static constexpr double kSecondsBeforeWarning = 10;

  double start_ = Now();
  Backoff backoff_;
};

}  // namespace greenroom
