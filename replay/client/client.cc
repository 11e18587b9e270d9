#include "replay/client/client.h"

#include <deque>

#include "absl/log/log.h"

#include "common/data/game.h"
#include "common/rpc/codec.h"
#include "replay/client/shard_stream.h"

namespace greenroom {
namespace {

constexpr size_t kOutboxChunks = 2;
constexpr size_t kOutboxBytes = size_t{64} << 20;
constexpr int kChunksAskedAhead = 2;

using InsertStream = ShardStream<v1::InsertRequest, v1::InsertResponse>;
using TakeStream = ShardStream<v1::TakeRequest, v1::TakeResponse>;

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

// The tickets of one shard.
class TicketRoll {
 public:
  std::shared_ptr<const Ticket> Issue(const ShardDirectory::Shard& shard, uint64_t number) {
    auto ticket =
        std::make_shared<const Ticket>(Ticket{shard.boot, shard.address.ToString(), number});
    issued_.emplace_back(number, ticket);
    return ticket;
  }

  // No ticket below it is still held.
  uint64_t Oldest() {
    for (; !issued_.empty() && issued_.front().second.expired(); issued_.pop_front())
      oldest_ = issued_.front().first + 1;
    return oldest_;
  }

 private:
  std::deque<std::pair<uint64_t, std::weak_ptr<const Ticket>>> issued_;
  uint64_t oldest_ = 0;
};

}  // namespace

RemoteWriter::RemoteWriter(std::vector<std::string> tables, ShardDirectory& shards, OnDone on_done,
                           bool keeps_to_one)
    : tables_(std::move(tables)),
      shards_(shards),
      on_done_(std::move(on_done)),
      keeps_to_one_(keeps_to_one),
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
  std::map<uint64_t, std::optional<InsertStream>> streams;  // By the shard's boot.
  // Actors start at different shards, so that even a few chunks spread out.
  uint64_t turn = UniqueId() >> 1;
  while (!outbox_.closed()) {
    std::optional<Chunk> chunk = outbox_.Pop(60);
    if (!chunk) continue;
    const std::vector<ShardDirectory::Shard> live = shards_.AwaitLive();
    if (live.empty()) break;
    ForgetDeparted(live, streams);
    const ShardDirectory::Shard& shard = live[(keeps_to_one_ ? turn : turn++) % live.size()];
    std::vector<Columns> parts = SplitByPolicy(std::move(chunk->columns), tables_.size());
    absl::Status fate;
    for (size_t i = 0; i < parts.size() && fate.ok(); ++i) {
      if (parts[i].empty()) continue;
      v1::InsertRequest request;
      request.set_table(tables_[i]);
      Encode(Chunk{chunk->actor_boot, chunk->sequence, chunk->policy, chunk->work,
                   std::move(parts[i])},
             *request.mutable_chunk());
      fate = Deliver(request, shard, streams[shard.boot]);
    }
    on_done_(chunk->work, fate);
  }
  outbox_.Close();
}

RemoteReader::RemoteReader(std::string table, ShardDirectory& shards, size_t max_chunks,
                           size_t max_bytes, bool sets_aside)
    : table_(std::move(table)),
      shards_(shards),
      sets_aside_(sets_aside),
      inbox_(max_chunks, max_bytes),
      receiver_([this] { ReceiveAll(); }) {}

RemoteReader::~RemoteReader() {
  inbox_.Close();
  shards_.Close();
}

void RemoteReader::ReceiveAll() {
  std::map<uint64_t, std::jthread> receivers;  // By the shard's boot.
  std::vector<uint64_t> boots;
  for (auto live = shards_.AwaitLive(); !live.empty(); live = shards_.AwaitLive(boots)) {
    boots.clear();
    for (const ShardDirectory::Shard& shard : live) {
      receivers.try_emplace(shard.boot, [this, shard] { ReceiveFrom(shard); });
      boots.push_back(shard.boot);
    }
    ForgetDeparted(live, receivers);
  }
}

void RemoteReader::ReceiveFrom(const ShardDirectory::Shard& shard) {
  v1::TakeRequest request;
  request.set_table(table_);
  request.set_sets_aside(sets_aside_);
  TicketRoll tickets;
  std::optional<Retries> retries;
  absl::Status failure;
  do {
    TakeStream stream(shard, &v1::Replay::Stub::Take);
    for (int i = 0; i < kChunksAskedAhead; ++i) stream.Write(request);
    for (v1::TakeResponse response; stream.Read(response); stream.Write(request)) {
      retries.reset();
      absl::StatusOr<Chunk> chunk = Decode(std::move(*response.mutable_chunk()));
      if (!chunk.ok()) {
        LOG(WARNING) << "dropping a chunk: " << chunk.status().message();
        continue;
      }
      if (sets_aside_) chunk->ticket = tickets.Issue(shard, response.ticket());
      if (!Enqueue(*std::move(chunk), inbox_)) return;
      request.set_oldest_ticket(tickets.Oldest());
    }
    failure = stream.Finish();
    if (!retries) retries.emplace();
  } while (retries->Wait(shard, failure));
}

}  // namespace greenroom
