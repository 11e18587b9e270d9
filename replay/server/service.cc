#include "replay/server/service.h"

#include "absl/log/log.h"

#include "common/core/text.h"
#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
#include "common/rpc/wire.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenCancelChecks = 0.1;
constexpr double kSecondsBeforeWarning = 10;

template <typename Request>
absl::StatusOr<Request> Unpack(Request& request) {
  return std::move(request);
}

absl::StatusOr<v1::InsertRequest> Unpack(grpc::ByteBuffer& bytes) {
  v1::InsertRequest request;
  GR_RETURN_IF_ERROR(ParseWithinLimits(bytes, request));
  return request;
}

template <typename Response, typename Received, typename Answer>
grpc::Status AnswerAll(ReplayService::Stream<Response, Received>& stream, Answer answer) {
  for (Received received; stream.Read(&received);) {
    auto unpacked = Unpack(received);
    if (!unpacked.ok()) return ToGrpc(unpacked.status());
    auto& request = *unpacked;
    Response response;
    const absl::Status status = answer(request, response);
    if (!status.ok()) return ToGrpc(Within("table '" + Excerpt(request.table()) + "'", status));
    if (!stream.Write(response)) break;
  }
  return grpc::Status::OK;
}

// A table with `options`, and with the items of `old`, if there is one.
std::shared_ptr<Table> Successor(const std::string& name, const std::shared_ptr<Table>& old,
                                 const TableOptions& options, uint64_t seed) {
  auto table = std::make_shared<Table>(options, seed);
  if (old == nullptr) return table;
  old->Close();
  const absl::StatusOr<std::string> news = table->Restore(old->Capture());
  LOG_IF(WARNING, !news.ok()) << "table '" << name << "' starts empty: " << news.status().message();
  LOG_IF(WARNING, news.ok() && !news->empty()) << "table '" << name << "': " << *news;
  return table;
}

void CollectStats(const std::string& name, const TableStats& stats, int64_t capacity,
                  MetricSink& sink) {
  const MetricSink::Labels labels = {{"table", name}};
  sink.Gauge("replay_capacity", "The most items that it may hold.", static_cast<double>(capacity),
             labels);
  sink.Gauge("replay_items", "Items in the table.", static_cast<double>(stats.items), labels);
  sink.Gauge("replay_bytes", "Bytes in the table.", static_cast<double>(stats.bytes), labels);
  sink.Counter("replay_inserted_total", "Items stored.", stats.inserted, labels);
  sink.Counter("replay_sampled_total", "Items given out.", stats.sampled, labels);
  sink.Counter("replay_discarded_total", "Chunks made for an earlier learner.", stats.discarded,
               labels);
  sink.Counter("replay_ignored_updates_total", "Priorities for items that had gone.",
               stats.ignored_updates, labels);
}

}  // namespace

ReplayService::ReplayService() {
  const int insert =
      v1::InsertRequest::descriptor()->file()->service(0)->FindMethodByName("Insert")->index();
  MarkMethodStreamed(
      insert,
      new grpc::internal::BidiStreamingHandler<ReplayService, grpc::ByteBuffer, v1::InsertResponse>(
          &ReplayService::InsertAll, this));
}

Tables ReplayService::Configure(const std::vector<QueueConfig>& queues, const TableSet& tables,
                                uint64_t seed, Tables restored) {
  const MutexLock lock(mutex_);
  ByName<QueueTable> old_queues = std::exchange(queues_, {});
  for (const QueueConfig& config : queues) {
    std::shared_ptr<QueueTable>& old = old_queues[config.name];
    queues_[config.name] =
        old && old->config() == config ? std::move(old) : std::make_shared<QueueTable>(config);
  }
  ByName<Table> old_tables = std::exchange(tables_, {});
  old_tables.merge(restored);
  for (const auto& [name, options] : tables) {
    std::shared_ptr<Table>& old = old_tables[name];
    tables_[name] = old && old->options() == options
                        ? std::move(old)
                        : Successor(name, old, options, DeriveSeed({seed, tables_.size()}));
  }
  for (const auto& [name, queue] : old_queues) {
    if (queue) queue->Close();
  }
  for (const auto& [name, table] : old_tables) {
    if (table) table->Close();
  }
  return tables_;
}

void ReplayService::Collect(MetricSink& sink) const {
  const MutexLock lock(mutex_);
  for (const auto& [name, queue] : queues_)
    CollectStats(name, queue->stats(), queue->config().max_items, sink);
  for (const auto& [name, table] : tables_)
    CollectStats(name, table->stats(), table->options().capacity, sink);
  for (const auto& [name, waits] : waits_) {
    constexpr const char* kHelp = "Time that requests have spent in the table.";
    sink.TimeCounter("replay_wait_seconds_total", kHelp, waits.insert,
                     {{"table", name}, {"side", "insert"}});
    sink.TimeCounter("replay_wait_seconds_total", kHelp, waits.sample,
                     {{"table", name}, {"side", "sample"}});
  }
}

void ReplayService::Probe(v1::Vitals& vitals) const {
  const auto add = [&](const TableStats& stats, int64_t capacity) {
    vitals.set_items(vitals.items() + stats.items);
    vitals.set_bytes(vitals.bytes() + stats.bytes);
    vitals.set_capacity(vitals.capacity() + capacity);
  };
  const MutexLock lock(mutex_);
  for (const auto& [name, queue] : queues_) add(queue->stats(), queue->config().max_items);
  for (const auto& [name, table] : tables_) add(table->stats(), table->options().capacity);
}

template <typename Attempt>
absl::Status ReplayService::KeepTrying(const grpc::ServerContext& context, const std::string& table,
                                       double Waits::* side, Attempt attempt) {
  const double start = Now();
  for (double counted = start;;) {
    absl::Status status = attempt(kSecondsBetweenCancelChecks);
    const double now = Now();
    {
      const MutexLock lock(mutex_);
      waits_[table].*side += now - std::exchange(counted, now);
    }
    if (!absl::IsDeadlineExceeded(status) || context.IsCancelled()) return status;
    LOG_IF_EVERY_N_SEC(WARNING, !status.message().empty() && now - start > kSecondsBeforeWarning,
                       60)
        << (side == &Waits::insert ? "an insert" : "a sample")
        << " is waiting: " << status.message();
  }
}

template <typename T>
absl::StatusOr<std::shared_ptr<T>> ReplayService::Find(ByName<T> ReplayService::* kind,
                                                       const std::string& name) const {
  const MutexLock lock(mutex_);
  const ByName<T>& all = this->*kind;
  const auto found = all.find(name);
  if (found == all.end()) return absl::NotFoundError("there is no such table");
  return found->second;
}

grpc::Status ReplayService::InsertAll(grpc::ServerContext* context,
                                      Stream<v1::InsertResponse, grpc::ByteBuffer>* stream) {
  return AnswerAll(*stream, [&](v1::InsertRequest& request, v1::InsertResponse&) -> absl::Status {
    GR_ASSIGN_OR_RETURN(Chunk chunk, Decode(std::move(*request.mutable_chunk())));
    const auto insert_into = [&](auto& table) {
      return KeepTrying(*context, request.table(), &Waits::insert,
                        [&](double seconds) { return table.Insert(chunk, seconds); });
    };
    if (const auto queue = Find(&ReplayService::queues_, request.table()); queue.ok())
      return insert_into(**queue);
    GR_ASSIGN_OR_RETURN(const auto table, Find(&ReplayService::tables_, request.table()));
    return insert_into(*table);
  });
}

grpc::Status ReplayService::Take(grpc::ServerContext* context,
                                 Stream<v1::TakeResponse, v1::TakeRequest>* stream) {
  return AnswerAll(
      *stream, [&](const v1::TakeRequest& request, v1::TakeResponse& response) -> absl::Status {
        GR_ASSIGN_OR_RETURN(const auto queue, Find(&ReplayService::queues_, request.table()));
        return KeepTrying(*context, request.table(), &Waits::sample,
                          [&](double seconds) -> absl::Status {
                            GR_ASSIGN_OR_RETURN(Chunk chunk, queue->Take(seconds));
                            Encode(std::move(chunk), *response.mutable_chunk());
                            return absl::OkStatus();
                          });
      });
}

grpc::Status ReplayService::Sample(grpc::ServerContext* context,
                                   Stream<v1::SampleResponse, v1::SampleRequest>* stream) {
  return AnswerAll(
      *stream, [&](const v1::SampleRequest& request, v1::SampleResponse& response) -> absl::Status {
        GR_ASSIGN_OR_RETURN(const auto table, Find(&ReplayService::tables_, request.table()));
        return KeepTrying(
            *context, request.table(), &Waits::sample, [&](double seconds) -> absl::Status {
              GR_ASSIGN_OR_RETURN(Samples samples, table->Sample(request.count(), seconds));
              Encode(std::move(samples.columns), *response.mutable_columns());
              response.mutable_keys()->Assign(samples.keys.begin(), samples.keys.end());
              response.mutable_probabilities()->Assign(samples.probabilities.begin(),
                                                       samples.probabilities.end());
              response.set_boot(samples.boot);
              response.set_size(samples.size);
              response.set_mass(samples.mass);
              return absl::OkStatus();
            });
      });
}

grpc::Status ReplayService::UpdatePriorities(
    grpc::ServerContext* /*context*/, Stream<v1::UpdateResponse, v1::UpdateRequest>* stream) {
  return AnswerAll(
      *stream, [&](const v1::UpdateRequest& request, v1::UpdateResponse&) -> absl::Status {
        GR_ASSIGN_OR_RETURN(const auto table, Find(&ReplayService::tables_, request.table()));
        return table->UpdatePriorities(request.boot(), request.keys(), request.priorities());
      });
}

}  // namespace greenroom
