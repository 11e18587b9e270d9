#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>

#include "common/data/safetensors.h"
#include "common/os/bounded_queue.h"
#include "common/os/mutex.h"
#include "greenroom/v1/group.pb.h"

namespace greenroom {

inline constexpr Format kGroupState = {"greenroom.group_state", 1};  // What RESTORE holds.

struct GroupMessage {
  explicit GroupMessage(v1::GroupNote::Kind kind, Columns contents = {})
      : columns(std::move(contents)) {
    note.set_kind(kind);
  }

  v1::GroupNote note;
  Columns columns;
};

// One end of the stream between rank 0 and a follower. Threads of its own do all the reading and
// writing, so a learner waits only in Receive, which the link's end always wakes. Thread-safe.
class Link {
 public:
  // A gRPC stream, from either side.
  struct Stream {
    template <typename ReaderWriter, typename Context>
    static Stream Of(ReaderWriter& stream, Context& context) {
      return {[&](v1::GroupPiece& piece) { return stream.Read(&piece); },
              [&](const v1::GroupPiece& piece) { return stream.Write(piece); },
              [&] { context.TryCancel(); }};
    }

    std::function<bool(v1::GroupPiece&)> read;
    std::function<bool(const v1::GroupPiece&)> write;
    std::function<void()> cancel;
  };

  // Serves the link until it ends. Once `hurry` is requested, it bears less silence.
  void Serve(const Stream& stream, const std::stop_token& hurry);

  void Send(std::shared_ptr<const GroupMessage> message);
  void Send(GroupMessage message) {
    Send(std::make_shared<const GroupMessage>(std::move(message)));
  }

  // The next message. With `kind`, any other ends the link.
  absl::StatusOr<GroupMessage> Receive();
  absl::StatusOr<GroupMessage> Receive(v1::GroupNote::Kind kind);

  // Ends the link, and drops what has not been sent. The first `cause` is the one that stays.
  void Close(const absl::Status& cause);

  // OK until the link ends. kCancelled means that the other side is lost; the rest are faults.
  absl::Status status() const;
  std::stop_token ended() const { return ended_.get_token(); }
  std::stop_token leaving() const { return leaving_.get_token(); }  // The other side said LEAVE.

 private:
  // Far more than the orders can put under way.
  static constexpr size_t kMaxMessages = 64;

  absl::Status ReadAll(const Stream& stream);
  void WriteAll(const Stream& stream);

  BoundedQueue<GroupMessage> inbox_{kMaxMessages, 0};
  BoundedQueue<std::shared_ptr<const GroupMessage>> outbox_{kMaxMessages, 0};
  // Counted in ticks and not by the clock, so that a learner that was paused blames nobody.
  std::atomic<int> silent_ticks_ = 0;
  std::stop_source ended_;
  std::stop_source leaving_;
  mutable Mutex mutex_;
  absl::Status status_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
