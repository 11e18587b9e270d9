#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "grpcpp/server_context.h"

#include "common/os/mutex.h"
#include "common/rpc/answerer.h"
#include "learner/server/outbox.h"

namespace greenroom {

using MemberId = int64_t;

// The learner's ends of all Join streams. They need no thread each. Thread-safe; a call for a
// member that has gone does nothing.
class MemberStreams {
 public:
  using Reactor = ByteReactor;

  // Called one at a time, from any thread. They may call MemberStreams, and must not block.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnMessage(MemberId member, const v1::MemberMessage& message) = 0;
    // It has hung up or fallen silent. May come twice.
    virtual void OnGone(MemberId member) = 0;
  };

  explicit MemberStreams(Listener& listener);

  // A new stream. gRPC owns the result.
  Reactor* Accept(grpc::CallbackServerContext& context);

  // `policy`, if there is one, is offered first. A small one shares the message's packet.
  void Send(MemberId member, const v1::LearnerMessage& message,
            std::shared_ptr<const PolicyPieces> policy = nullptr);
  void Send(MemberId member, const PolicyPieces& pieces);  // As messages, which nothing replaces.
  void Offer(MemberId member, std::shared_ptr<const PolicyPieces> policy);

  // Ends the stream with `status`, after the messages that wait.
  void HangUp(MemberId member, const grpc::Status& status);

  // Waits up to `seconds` for every stream to end.
  void AwaitAllClosed(double seconds);

 private:
  class Stream;
  struct Writes {
    void Start() const;  // Without the lock, since gRPC may call back at once.

    std::vector<Stream*> writers;
    std::vector<std::pair<Stream*, grpc::Status>> finishers;
  };

  template <typename Change>
  void WithStream(MemberId member, Change change);
  Writes PrepareWrites(MemberId member) GR_REQUIRES(mutex_);

  // Has the listener hear a message, or with none, that the member has gone.
  void Tell(MemberId member, std::optional<v1::MemberMessage> message);
  void DropSilentStreams();

  Listener& listener_;
  Mutex deletion_mutex_;  // Comes before mutex_. While it is held, no stream is deleted.
  Mutex mutex_;
  std::condition_variable stream_closed_;
  std::map<MemberId, Stream*> streams_ GR_GUARDED_BY(mutex_);
  MemberId last_member_ GR_GUARDED_BY(mutex_) = 0;
  std::set<MemberId> sending_large_ GR_GUARDED_BY(mutex_);
  std::deque<MemberId> waiting_large_ GR_GUARDED_BY(mutex_);
  std::deque<std::pair<MemberId, std::optional<v1::MemberMessage>>> untold_ GR_GUARDED_BY(mutex_);
  bool telling_ GR_GUARDED_BY(mutex_) = false;
  std::jthread watchdog_;
};

}  // namespace greenroom
