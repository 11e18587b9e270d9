// How actors and replay shards find the learner, and come back when it does.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include "common/monitoring/vitals.h"
#include "common/os/mutex.h"
#include "common/rpc/transport.h"
#include "greenroom/v1/learner.grpc.pb.h"

namespace greenroom {

// One stream to one learner. A thread of its own sends heartbeats, so no work can delay them.
class Connection {
 public:
  // `meter`, if there is one, must outlive it.
  Connection(const Address& learner, const v1::Hello& hello, const std::stop_token& stop,
             const SharedCredentials& credentials = nullptr, VitalsMeter* meter = nullptr);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { End(); }

  // The learner's next message; false at the end. One thread at a time.
  bool Read(v1::LearnerMessage& message);

  // These four are thread-safe.
  void Send(const v1::MemberMessage& message);
  void Leave();  // Sends no more. The learner ends the stream once it has read the rest.
  void End();
  std::stop_token ended() const { return ended_.get_token(); }

  // How many the run had, by the last grant that was read.
  int64_t actors() const { return actors_; }

  // For the learner's other services.
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  // Ends the stream, once no other thread uses it. OK means that the run has finished.
  absl::Status Finish();

 private:
  std::stop_source ended_;
  std::stop_source cancel_;
  std::stop_callback<std::function<void()>> on_stop_;
  CancellableContext context_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::Learner::Stub> stub_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::MemberMessage, v1::LearnerMessage>> stream_;
  Mutex send_mutex_;
  bool leaving_ GR_GUARDED_BY(send_mutex_) = false;
  bool run_finished_ = false;
  int64_t actors_ = 0;
  std::jthread heartbeat_sender_;
};

struct MemberFlags {
  std::string learner;            // An address, or a run folder.
  double patience_seconds = 600;  // How long to go on without a learner. 0 is for ever.
  bool stay = false;              // Idle, and do not return, when the run has finished.
  SharedCredentials credentials;
  bool insecure = false;  // Join even another user's learner, with no credentials.
};

// Does a member's work until `connection` ends. An error other than kCancelled ends the process.
using MemberWork = std::function<absl::Status(Connection& connection, const v1::Welcome& welcome)>;

// Joins the run and does `work`, again and again, until the run finishes or `stop` is requested.
absl::Status RunMember(const MemberFlags& flags, const v1::ProcessInfo& process,
                       const std::stop_token& stop, const MemberWork& work,
                       VitalsMeter::Probe probe = nullptr);

// Whether "ADDR|RUN_DIR" is a folder, which need not exist yet.
bool NamesFolder(const std::string& learner);

// Where that learner listens now. Fails with kUnavailable if a folder names no address.
absl::StatusOr<Address> LocateLearner(const std::string& learner);

}  // namespace greenroom
