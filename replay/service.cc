#include "replay/service.h"

#include "common/rpc/codec.h"
#include "common/rpc/transport.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenCancelChecks = 0.1;

}  // namespace

void ReplayService::SetTables(const std::vector<TableConfig>& configs) {
  const std::lock_guard lock(mutex_);
  auto old_tables = std::exchange(tables_, {});
  for (const TableConfig& config : configs) {
    const auto old = old_tables.find(config.name);
    if (old != old_tables.end() && old->second->config() == config) {
      tables_.insert(old_tables.extract(old));
    } else {
      tables_[config.name] = std::make_shared<QueueTable>(config);
    }
  }
  for (const auto& [name, table] : old_tables) table->Close();
}

void ReplayService::Collect(MetricSink& sink) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, table] : tables_) {
    const TableStats stats = table->stats();
    const MetricSink::Labels labels = {{"table", name}};
    sink.Gauge("replay_items", "Items in the table.", static_cast<double>(stats.items), labels);
    sink.Gauge("replay_bytes", "Bytes in the table.", static_cast<double>(stats.bytes), labels);
    sink.Counter("replay_inserted_total", "Items stored.", stats.inserted, labels);
    sink.Counter("replay_sampled_total", "Items given out.", stats.sampled, labels);
    sink.Counter("replay_discarded_total", "Chunks made for an earlier learner.", stats.discarded,
                 labels);
  }
}

grpc::Status ReplayService::Insert(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<v1::InsertResponse, v1::InsertRequest>* stream) {
  return AnswerAll(*context, *stream);
}

grpc::Status ReplayService::Sample(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<v1::SampleResponse, v1::SampleRequest>* stream) {
  return AnswerAll(*context, *stream);
}

template <typename Response, typename Request>
grpc::Status ReplayService::AnswerAll(const grpc::ServerContext& context,
                                      grpc::ServerReaderWriter<Response, Request>& stream) {
  for (Request request; stream.Read(&request);) {
    Response response;
    if (const absl::Status status = Answer(context, request, response); !status.ok())
      return ToGrpc(status);
    if (!stream.Write(response)) break;
  }
  return grpc::Status::OK;
}

absl::StatusOr<std::shared_ptr<QueueTable>> ReplayService::Find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(name);
  if (found == tables_.end()) return absl::NotFoundError("no table is called '" + name + "'");
  return found->second;
}

absl::Status ReplayService::Answer(const grpc::ServerContext& context,
                                   const v1::InsertRequest& request,
                                   v1::InsertResponse& /*response*/) {
  GR_ASSIGN_OR_RETURN(const auto table, Find(request.table()));
  GR_ASSIGN_OR_RETURN(Chunk chunk, Decode(request.chunk()));
  while (true) {
    absl::Status status = table->Insert(chunk, kSecondsBetweenCancelChecks);
    if (!absl::IsDeadlineExceeded(status) || context.IsCancelled()) return status;
  }
}

absl::Status ReplayService::Answer(const grpc::ServerContext& context,
                                   const v1::SampleRequest& request, v1::SampleResponse& response) {
  GR_ASSIGN_OR_RETURN(const auto table, Find(request.table()));
  while (true) {
    const absl::StatusOr<Chunk> chunk = table->Take(kSecondsBetweenCancelChecks);
    if (chunk.ok()) Encode(*chunk, *response.mutable_chunk());
    if (!absl::IsDeadlineExceeded(chunk.status()) || context.IsCancelled()) return chunk.status();
  }
}

}  // namespace greenroom
