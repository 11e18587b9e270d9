#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/rpc/metrics.h"
#include "greenroom/v1/replay.grpc.pb.h"
#include "replay/queue_table.h"

namespace greenroom {

// A shard's tables, over gRPC. Thread-safe.
class ReplayService final : public v1::Replay::Service {
 public:
  // Makes these the only tables. One whose config is unchanged keeps its contents.
  void SetTables(const std::vector<TableConfig>& configs);

  void Collect(MetricSink& sink) const;

  grpc::Status Insert(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::InsertResponse, v1::InsertRequest>* stream) override;
  grpc::Status Sample(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::SampleResponse, v1::SampleRequest>* stream) override;

 private:
  absl::StatusOr<std::shared_ptr<QueueTable>> Find(const std::string& name) const;
  absl::Status Answer(const grpc::ServerContext& context, const v1::InsertRequest& request,
                      v1::InsertResponse& response);
  absl::Status Answer(const grpc::ServerContext& context, const v1::SampleRequest& request,
                      v1::SampleResponse& response);
  template <typename Response, typename Request>
  grpc::Status AnswerAll(const grpc::ServerContext& context,
                         grpc::ServerReaderWriter<Response, Request>& stream);

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<QueueTable>> tables_;
};

}  // namespace greenroom
