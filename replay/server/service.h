#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/monitoring/metrics.h"
#include "common/os/mutex.h"
#include "common/rpc/answerer.h"
#include "greenroom/v1/learner.pb.h"
#include "greenroom/v1/replay.grpc.pb.h"
#include "replay/server/waiting_room.h"
#include "replay/table/queue_table.h"
#include "replay/table/table.h"

namespace greenroom {

// A shard's queues and tables, over gRPC. Those who insert may be thousands, and have no thread
// each. Its server must stop before it does. Thread-safe.
class ReplayService final : public v1::Replay::WithRawCallbackMethod_Insert<v1::Replay::Service> {
 public:
  template <typename Response, typename Request>
  using Stream = grpc::ServerReaderWriter<Response, Request>;

  // Makes these the only ones, and returns the tables. A queue keeps its contents if its config is
  // unchanged, and a table keeps those that its options allow. A new table may be in `restored`.
  Tables Configure(const std::vector<QueueConfig>& queues, const TableSet& tables, uint64_t seed,
                   Tables restored = {});

  void Collect(MetricSink& sink) const;
  void Probe(v1::Vitals& vitals) const;

  ByteReactor* Insert(grpc::CallbackServerContext* context) override;
  grpc::Status Take(grpc::ServerContext* context,
                    Stream<v1::TakeResponse, v1::TakeRequest>* stream) override;
  grpc::Status Claim(grpc::ServerContext* context,
                     Stream<v1::TakeResponse, v1::ClaimRequest>* stream) override;
  grpc::Status Sample(grpc::ServerContext* context,
                      Stream<v1::SampleResponse, v1::SampleRequest>* stream) override;
  grpc::Status UpdatePriorities(grpc::ServerContext* context,
                                Stream<v1::UpdateResponse, v1::UpdateRequest>* stream) override;

 private:
  class InsertStream;

  template <typename T>
  using ByName = std::map<std::string, std::shared_ptr<T>>;

  template <typename T>
  absl::StatusOr<std::shared_ptr<T>> Find(ByName<T> ReplayService::* kind,
                                          const std::string& name) const;

  struct Waits {
    double insert = 0;
    double sample = 0;
  };

  // Counts the time since `counted`, and moves that on. `status` is why a request waits, if it
  // does.
  void NoteWait(const std::string& table, double Waits::* side, double start, double& counted,
                const absl::Status& status);

  // Repeats `attempt`, which waits for the seconds that it is given, until that is not why it
  // fails.
  template <typename Attempt>
  absl::Status KeepTrying(const grpc::ServerContext& context, const std::string& table,
                          Attempt attempt);

  absl::Status InsertInto(const std::string& name, Chunk& chunk, double seconds) const;
  WaitingRoom& RoomOf(const std::string& table);

  mutable Mutex mutex_;
  std::map<std::string, Waits> waits_ GR_GUARDED_BY(mutex_);  // Seconds, by table.
  ByName<QueueTable> queues_ GR_GUARDED_BY(mutex_);
  ByName<Table> tables_ GR_GUARDED_BY(mutex_);
  std::map<std::string, WaitingRoom> rooms_ GR_GUARDED_BY(mutex_);  // For inserts, by table.
};

}  // namespace greenroom
