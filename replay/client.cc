#include "replay/client.h"

#include "absl/log/log.h"

#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
#include "greenroom/v1/replay.grpc.pb.h"

namespace greenroom {
namespace {

constexpr size_t kOutboxChunks = 2;
constexpr size_t kOutboxBytes = size_t{64} << 20;
constexpr int kSamplesAskedAhead = 2;
constexpr double kSecondsBeforeWarning = 10;

// One stream to one shard, cancelled if the shard leaves.
template <typename Request, typename Response>
class ShardStream {
 public:
  using Stream = std::unique_ptr<grpc::ClientReaderWriter<Request, Response>>;

  ShardStream(const ShardDirectory::Shard& shard,
              Stream (v1::Replay::Stub::*method)(grpc::ClientContext*))
      : context_(shard.gone),
        stub_(v1::Replay::NewStub(Connect(shard.address))),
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
  std::unique_ptr<v1::Replay::Stub> stub_;
  Stream stream_;
};

using InsertStream = ShardStream<v1::InsertRequest, v1::InsertResponse>;
using SampleStream = ShardStream<v1::SampleRequest, v1::SampleResponse>;

// Paces the attempts on a shard that is listed but does not answer.
class Retries {
 public:
  // False if the shard has left.
  bool Wait(const ShardDirectory::Shard& shard, const absl::Status& failure) {
    if (!backoff_.Wait(shard.gone)) return false;
    LOG_IF_EVERY_N_SEC(WARNING, Now() - start_ > kSecondsBeforeWarning, 30)
        << "waiting for replay at " << shard.address.ToString() << ": " << failure.message();
    return true;
  }

 private:
  double start_ = Now();
  Backoff backoff_;
};

absl::Status Deliver(const v1::InsertRequest& request, const ShardDirectory::Shard& shard,
                     std::optional<InsertStream>& stream) {
  for (std::optional<Retries> retries;;) {
    if (!stream) stream.emplace(shard, &v1::Replay::Stub::Insert);
    stream->Write(request);
    if (v1::InsertResponse response; stream->Read(response)) return absl::OkStatus();
    absl::Status failure = stream->Finish();
    stream.reset();
    if (absl::IsInvalidArgument(failure)) return failure;
    if (!retries) retries.emplace();
    if (!retries->Wait(shard, failure)) return absl::UnavailableError("the shard has left");
  }
}

// False if the queue has closed.
bool Enqueue(Chunk chunk, BoundedQueue<Chunk>& queue) {
  const size_t bytes = ByteCount(chunk.columns);
  while (!queue.Push(chunk, bytes, 60)) {
    if (queue.closed()) return false;
  }
  return true;
}

}  // namespace

RemoteWriter::RemoteWriter(std::string table, ShardDirectory& shards, OnDone on_done)
    : table_(std::move(table)),
      shards_(shards),
      on_done_(std::move(on_done)),
      outbox_(kOutboxChunks, kOutboxBytes),
      sender_([this] { SendAll(); }) {}

RemoteWriter::~RemoteWriter() {
  outbox_.Close();
  shards_.Close();
}

absl::Status RemoteWriter::Write(Chunk chunk) {
  return Enqueue(std::move(chunk), outbox_) ? absl::OkStatus() : absl::CancelledError("stopped");
}

void RemoteWriter::SendAll() {
  std::optional<ShardDirectory::Shard> shard;
  std::optional<InsertStream> stream;
  while (!outbox_.closed()) {
    const std::optional<Chunk> chunk = outbox_.Pop(60);
    if (!chunk) continue;
    if (!shard || shard->gone.stop_requested()) {
      stream.reset();
      shard = shards_.Next();
      if (!shard) break;
    }
    v1::InsertRequest request;
    request.set_table(table_);
    Encode(*chunk, *request.mutable_chunk());
    on_done_(chunk->work, Deliver(request, *shard, stream));
  }
  outbox_.Close();
}

RemoteReader::RemoteReader(std::string table, ShardDirectory& shards, size_t max_chunks,
                           size_t max_bytes)
    : table_(std::move(table)),
      shards_(shards),
      inbox_(max_chunks, max_bytes),
      receiver_([this] { ReceiveAll(); }) {}

RemoteReader::~RemoteReader() {
  inbox_.Close();
  shards_.Close();
}

void RemoteReader::ReceiveAll() {
  v1::SampleRequest request;
  request.set_table(table_);
  while (const std::optional<ShardDirectory::Shard> shard = shards_.Next()) {
    Retries retries;
    absl::Status failure;
    do {
      SampleStream stream(*shard, &v1::Replay::Stub::Sample);
      for (int i = 0; i < kSamplesAskedAhead; ++i) stream.Write(request);
      for (v1::SampleResponse response; stream.Read(response); stream.Write(request)) {
        absl::StatusOr<Chunk> chunk = Decode(response.chunk());
        if (!chunk.ok()) {
          LOG(WARNING) << "dropping a chunk: " << chunk.status().message();
        } else if (!Enqueue(*std::move(chunk), inbox_)) {
          return;
        }
      }
      failure = stream.Finish();
    } while (retries.Wait(*shard, failure));
  }
}

}  // namespace greenroom
