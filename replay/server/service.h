#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/monitoring/metrics.h"
#include "common/os/mutex.h"
#include "greenroom/v1/learner.pb.h"
#include "greenroom/v1/replay.grpc.pb.h"
#include "replay/table/queue_table.h"
#include "replay/table/table.h"

namespace greenroom {

// A shard's queues and tables, over gRPC. Thread-safe.
class ReplayService final : public v1::Replay::Service {
 public:
  template <typename Response, typename Request>
  using Stream = grpc::ServerReaderWriter<Response, Request>;

  ReplayService();

  // Makes these the only ones, and returns the tables. A queue keeps its contents if its config is
  // unchanged, and a table keeps those that its options allow. A new table may be in `restored`.
  Tables Configure(const std::vector<QueueConfig>& queues, const TableSet& tables, uint64_t seed,
                   Tables restored = {});

  void Collect(MetricSink& sink) const;
  void Probe(v1::Vitals& vitals) const;

  grpc::Status Take(grpc::ServerContext* context,
                    Stream<v1::TakeResponse, v1::TakeRequest>* stream) override;
  grpc::Status Sample(grpc::ServerContext* context,
                      Stream<v1::SampleResponse, v1::SampleRequest>* stream) override;
  grpc::Status UpdatePriorities(grpc::ServerContext* context,
                                Stream<v1::UpdateResponse, v1::UpdateRequest>* stream) override;

 private:
  // Requests come as bytes, to be counted before they are parsed.
  grpc::Status InsertAll(grpc::ServerContext* context,
                         Stream<v1::InsertResponse, grpc::ByteBuffer>* stream);

  template <typename T>
  using ByName = std::map<std::string, std::shared_ptr<T>>;

  template <typename T>
  absl::StatusOr<std::shared_ptr<T>> Find(ByName<T> ReplayService::* kind,
                                          const std::string& name) const;

  struct Waits {
    double insert = 0;
    double sample = 0;
  };

  // Repeats `attempt`, which waits for the seconds that it is given, until that is not why it
  // fails.
  template <typename Attempt>
  absl::Status KeepTrying(const grpc::ServerContext& context, const std::string& table,
                          double Waits::* side, Attempt attempt);

  mutable Mutex mutex_;
  std::map<std::string, Waits> waits_ GR_GUARDED_BY(mutex_);  // Seconds, by table.
  ByName<QueueTable> queues_ GR_GUARDED_BY(mutex_);
  ByName<Table> tables_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
