#include "learner/server/member_streams.h"

#include <atomic>

#include "grpcpp/impl/proto_utils.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

// So that some actors have large weights soon, and not all of them late.
constexpr size_t kMaxLargeTransfers = 8;

// Counted in ticks and not by the clock, so that a learner that was paused blames nobody.
constexpr int kMaxSilentSeconds = 12;

}  // namespace

// Its data is under MemberStreams' lock. A stream lives until Finish, and `busy` lets only one
// caller at a time write or finish, so that caller may use it without the lock.
class MemberStreams::Stream final : public Reactor {
 public:
  Stream(MemberStreams& owner, MemberId member, grpc::CallbackServerContext& call)
      : context(call), owner_(owner), member_(member) {}

  void Listen() { StartRead(&incoming_); }

  grpc::CallbackServerContext& context;
  std::atomic<int> silent_seconds = 0;
  Outbox outbox;
  grpc::ByteBuffer outgoing;
  grpc::WriteOptions options;  // Of that write.
  bool busy = false;
  bool broken = false;
  bool waiting = false;  // It is in waiting_large_.
  std::optional<grpc::Status> end_status;

 private:
  void OnReadDone(bool ok) override {
    v1::MemberMessage message;
    if (ok &&
        grpc::SerializationTraits<v1::MemberMessage>::Deserialize(&incoming_, &message).ok()) {
      if (silent_seconds < kMaxSilentSeconds) {
        silent_seconds = 0;
        owner_.Tell(member_, std::move(message));
      }
      Listen();
    } else {
      owner_.HangUp(member_, {grpc::StatusCode::INVALID_ARGUMENT,
                              "the stream ended or held no valid message"});
    }
  }

  void OnWriteDone(bool ok) override {
    owner_.WithStream(member_, [ok](Stream& stream) {
      stream.busy = false;
      stream.broken |= !ok;
    });
  }

  void OnDone() override {
    MemberStreams& owner = owner_;
    const MemberId member = member_;
    owner.Tell(member, std::nullopt);
    MutexLock deletion_lock(owner.deletion_mutex_);
    MutexLock lock(owner.mutex_);
    owner.streams_.erase(member);
    deletion_lock.Unlock();
    delete this;
    owner.stream_closed_.notify_all();
    const Writes writes = owner.PrepareWrites(member);
    lock.Unlock();
    writes.Start();
  }

  MemberStreams& owner_;
  const MemberId member_;
  grpc::ByteBuffer incoming_;
};

void MemberStreams::Writes::Start() const {
  for (Stream* stream : writers) stream->StartWrite(&stream->outgoing, stream->options);
  for (const auto& [stream, status] : finishers) stream->Finish(status);
}

MemberStreams::MemberStreams(Listener& listener)
    : listener_(listener), watchdog_([this](const std::stop_token& stop) {
        while (Sleep(1, stop)) DropSilentStreams();
      }) {}

MemberStreams::Reactor* MemberStreams::Accept(grpc::CallbackServerContext& context) {
  MutexLock lock(mutex_);
  const MemberId member = ++last_member_;
  Stream* stream = streams_[member] = new Stream(*this, member, context);
  lock.Unlock();
  stream->Listen();
  return stream;
}

void MemberStreams::Send(MemberId member, const v1::LearnerMessage& message,
                         std::shared_ptr<const PolicyPieces> policy) {
  const grpc::ByteBuffer bytes = Serialize(message);
  WithStream(member, [&](Stream& stream) {
    if (policy != nullptr && !stream.end_status) stream.outbox.Offer(std::move(policy));
    stream.outbox.Add(bytes);
  });
}

void MemberStreams::Send(MemberId member, const PolicyPieces& pieces) {
  WithStream(member, [&](Stream& stream) {
    for (const grpc::ByteBuffer& piece : pieces) stream.outbox.Add(piece);
  });
}

void MemberStreams::Offer(MemberId member, std::shared_ptr<const PolicyPieces> policy) {
  WithStream(member, [&](Stream& stream) {
    if (!stream.end_status) stream.outbox.Offer(std::move(policy));
  });
}

void MemberStreams::HangUp(MemberId member, const grpc::Status& status) {
  WithStream(member, [&](Stream& stream) {
    if (!stream.end_status) stream.end_status = status;
    stream.outbox.DropPolicies();
  });
}

void MemberStreams::AwaitAllClosed(double seconds) {
  MutexLock lock(mutex_);
  stream_closed_.wait_for(lock, Seconds(seconds),
                          [&]() GR_REQUIRES(mutex_) { return streams_.empty(); });
}

// A thread that finds another at it leaves its news with that one. Were they to queue for a lock,
// gRPC would start ever more threads in their place.
void MemberStreams::Tell(MemberId member, std::optional<v1::MemberMessage> message) {
  MutexLock lock(mutex_);
  untold_.emplace_back(member, std::move(message));
  if (std::exchange(telling_, true)) return;
  while (!untold_.empty()) {
    const auto [whose, news] = std::move(untold_.front());
    untold_.pop_front();
    lock.Unlock();
    news ? listener_.OnMessage(whose, *news) : listener_.OnGone(whose);
    lock.Lock();
  }
  telling_ = false;
}

// A frozen member's stream may not end while a write to it is stuck, so the listener hears at once.
void MemberStreams::DropSilentStreams() {
  const MutexLock deletion_lock(deletion_mutex_);
  MutexLock lock(mutex_);
  const std::map<MemberId, Stream*> streams = streams_;
  lock.Unlock();
  for (const auto& [member, stream] : streams) {
    if (++stream->silent_seconds != kMaxSilentSeconds) continue;
    HangUp(member, {grpc::StatusCode::UNAVAILABLE, "no heartbeat"});
    stream->context.TryCancel();
    Tell(member, std::nullopt);
  }
}

template <typename Change>
void MemberStreams::WithStream(MemberId member, Change change) {
  MutexLock lock(mutex_);
  const auto found = streams_.find(member);
  if (found == streams_.end()) return;
  change(*found->second);
  const Writes writes = PrepareWrites(member);
  lock.Unlock();
  writes.Start();
}

// Prepares the member's next write. If that frees a place for a large transfer, the others get
// their chance at it, in turn.
MemberStreams::Writes MemberStreams::PrepareWrites(MemberId member) {
  Writes writes;
  const auto advance = [&](MemberId id, Stream& stream, bool may_begin_large) GR_REQUIRES(mutex_) {
    if (stream.busy) return;
    sending_large_.erase(id);
    auto next = stream.broken ? std::nullopt : stream.outbox.Next(may_begin_large);
    if (next) {
      stream.outgoing = *next;
      stream.options = stream.outbox.has_message() ? grpc::WriteOptions().set_buffer_hint()
                                                   : grpc::WriteOptions();
      writes.writers.push_back(&stream);
      if (stream.outbox.sending_large()) sending_large_.insert(id);
    } else if (stream.broken || stream.end_status) {
      writes.finishers.emplace_back(&stream, stream.end_status.value_or(grpc::Status::CANCELLED));
    } else {
      if (stream.outbox.has_offer() && !std::exchange(stream.waiting, true))
        waiting_large_.push_back(id);
      return;
    }
    stream.busy = true;
  };

  const auto has_place = [&]() GR_REQUIRES(mutex_) {
    return sending_large_.size() < kMaxLargeTransfers;
  };
  const auto own = streams_.find(member);
  // A frozen member's last write may never end.
  if (own == streams_.end() || own->second->end_status) sending_large_.erase(member);
  if (own != streams_.end()) advance(member, *own->second, has_place() && waiting_large_.empty());
  while (has_place() && !waiting_large_.empty()) {
    const auto next = streams_.find(waiting_large_.front());
    waiting_large_.pop_front();
    if (next == streams_.end()) continue;
    next->second->waiting = false;
    advance(next->first, *next->second, true);
  }
  return writes;
}

}  // namespace greenroom
