#include "learner/server/member_streams.h"

#include "grpcpp/impl/proto_utils.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

// So that some actors have large weights soon, and not all of them late.
constexpr size_t kMaxLargeTransfers = 8;

// Counted in ticks and not by the clock, so that a learner that was paused blames nobody.
constexpr int kMaxSilentSeconds = 12;

}  // namespace

// Its data is under MemberStreams' lock. A line lives until Finish, and `busy` lets only one
// caller at a time write or finish, so that caller may use it without the lock.
class MemberStreams::Line final : public Reactor {
 public:
  Line(MemberStreams& board, MemberId member, grpc::CallbackServerContext& call)
      : context(call), board_(board), member_(member) {}

  void Listen() { StartRead(&incoming_); }

  grpc::CallbackServerContext& context;
  int silent_seconds = 0;  // Under listener_mutex_.
  Outbox outbox;
  grpc::ByteBuffer outgoing;
  grpc::WriteOptions options;  // Of that write.
  bool busy = false;
  bool broken = false;
  bool waiting = false;  // It is in waiting_large_.
  std::optional<grpc::Status> farewell;

 private:
  void OnReadDone(bool ok) override {
    v1::MemberMessage message;
    if (ok &&
        grpc::SerializationTraits<v1::MemberMessage>::Deserialize(&incoming_, &message).ok()) {
      MutexLock lock(board_.listener_mutex_);
      if (silent_seconds < kMaxSilentSeconds) {
        silent_seconds = 0;
        board_.listener_.OnMessage(member_, message);
      }
      lock.Unlock();
      Listen();
    } else {
      board_.HangUp(member_, {grpc::StatusCode::INVALID_ARGUMENT,
                              "the stream ended or held no valid message"});
    }
  }

  void OnWriteDone(bool ok) override {
    board_.WithLine(member_, [ok](Line& line) {
      line.busy = false;
      line.broken |= !ok;
    });
  }

  void OnDone() override {
    MemberStreams& board = board_;
    const MemberId member = member_;
    MutexLock listener_lock(board.listener_mutex_);
    board.listener_.OnGone(member);
    MutexLock lock(board.mutex_);
    board.lines_.erase(member);
    listener_lock.Unlock();
    delete this;
    board.line_closed_.notify_all();
    const Writes writes = board.Pump(member);
    lock.Unlock();
    writes.Start();
  }

  MemberStreams& board_;
  const MemberId member_;
  grpc::ByteBuffer incoming_;
};

void MemberStreams::Writes::Start() const {
  for (Line* line : writers) line->StartWrite(&line->outgoing, line->options);
  for (const auto& [line, status] : finishers) line->Finish(status);
}

MemberStreams::MemberStreams(Listener& listener)
    : listener_(listener), watchdog_([this](const std::stop_token& stop) {
        while (Sleep(1, stop)) DropSilentLines();
      }) {}

MemberStreams::Reactor* MemberStreams::Accept(grpc::CallbackServerContext& context) {
  MutexLock lock(mutex_);
  const MemberId member = ++last_member_;
  Line* line = lines_[member] = new Line(*this, member, context);
  lock.Unlock();
  line->Listen();
  return line;
}

void MemberStreams::Send(MemberId member, const v1::LearnerMessage& message,
                         std::shared_ptr<const PolicyPieces> policy) {
  const grpc::ByteBuffer bytes = Serialize(message);
  WithLine(member, [&](Line& line) {
    if (policy != nullptr && !line.farewell) line.outbox.Offer(std::move(policy));
    line.outbox.Add(bytes);
  });
}

void MemberStreams::Offer(MemberId member, std::shared_ptr<const PolicyPieces> policy) {
  WithLine(member, [&](Line& line) {
    if (!line.farewell) line.outbox.Offer(std::move(policy));
  });
}

void MemberStreams::HangUp(MemberId member, const grpc::Status& status) {
  WithLine(member, [&](Line& line) {
    if (!line.farewell) line.farewell = status;
    line.outbox.DropPolicies();
  });
}

void MemberStreams::AwaitSilence(double seconds) {
  MutexLock lock(mutex_);
  line_closed_.wait_for(lock, Seconds(seconds),
                        [&]() GR_REQUIRES(mutex_) { return lines_.empty(); });
}

// A frozen member's stream may not end while a write to it is stuck, so the listener hears at once.
void MemberStreams::DropSilentLines() {
  const MutexLock listener_lock(listener_mutex_);
  MutexLock lock(mutex_);
  const std::map<MemberId, Line*> lines = lines_;
  lock.Unlock();
  for (const auto& [member, line] : lines) {
    if (++line->silent_seconds != kMaxSilentSeconds) continue;
    HangUp(member, {grpc::StatusCode::UNAVAILABLE, "no heartbeat"});
    line->context.TryCancel();
    listener_.OnGone(member);
  }
}

template <typename Change>
void MemberStreams::WithLine(MemberId member, Change change) {
  MutexLock lock(mutex_);
  const auto found = lines_.find(member);
  if (found == lines_.end()) return;
  change(*found->second);
  const Writes writes = Pump(member);
  lock.Unlock();
  writes.Start();
}

// Prepares the member's next write. If that frees a place for a large transfer, the others get
// their chance at it, in turn.
MemberStreams::Writes MemberStreams::Pump(MemberId member) {
  Writes writes;
  const auto advance = [&](MemberId id, Line& line, bool may_begin_large) GR_REQUIRES(mutex_) {
    if (line.busy) return;
    sending_large_.erase(id);
    auto next = line.broken ? std::nullopt : line.outbox.Next(may_begin_large);
    if (next) {
      line.outgoing = *next;
      line.options =
          line.outbox.has_message() ? grpc::WriteOptions().set_buffer_hint() : grpc::WriteOptions();
      writes.writers.push_back(&line);
      if (line.outbox.sending_large()) sending_large_.insert(id);
    } else if (line.broken || line.farewell) {
      writes.finishers.emplace_back(&line, line.farewell.value_or(grpc::Status::CANCELLED));
    } else {
      if (line.outbox.has_offer() && !std::exchange(line.waiting, true))
        waiting_large_.push_back(id);
      return;
    }
    line.busy = true;
  };

  const auto has_place = [&]() GR_REQUIRES(mutex_) {
    return sending_large_.size() < kMaxLargeTransfers;
  };
  const auto own = lines_.find(member);
  // A frozen member's last write may never end.
  if (own == lines_.end() || own->second->farewell) sending_large_.erase(member);
  if (own != lines_.end()) advance(member, *own->second, has_place() && waiting_large_.empty());
  while (has_place() && !waiting_large_.empty()) {
    const auto next = lines_.find(waiting_large_.front());
    waiting_large_.pop_front();
    if (next == lines_.end()) continue;
    next->second->waiting = false;
    advance(next->first, *next->second, true);
  }
  return writes;
}

}  // namespace greenroom
