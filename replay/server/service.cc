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

absl::Status Naming(const std::string& table, const absl::Status& status) {
  return Within("table '" + Excerpt(table) + "'", status);
}

template <typename Response, typename Request, typename Answer>
grpc::Status AnswerAll(ReplayService::Stream<Response, Request>& stream, Answer answer) {
  for (Request request; stream.Read(&request);) {
    Response response;
    const absl::Status status = answer(request, response);
    if (!status.ok()) return ToGrpc(Naming(request.table(), status));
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

// Requests come as bytes, to be counted before they are parsed.
class ReplayService::InsertStream final : public Answerer {
 public:
  InsertStream(ReplayService& service, const grpc::CallbackServerContext& context)
      : service_(service), context_(context) {
    Reply();
  }

 private:
  void OnRequest(grpc::ByteBuffer& bytes) override {
    start_ = counted_ = Now();
    if (const absl::Status status = Unpack(bytes); !status.ok()) {
      Fail(status);
    } else if (!Try(0)) {
      service_.RoomOf(table_).Add([this](double seconds) { return Try(seconds); });
    }
  }

  absl::Status Unpack(grpc::ByteBuffer& bytes) {
    v1::InsertRequest request;
    GR_RETURN_IF_ERROR(ParseWithinLimits(bytes, request));
    table_ = request.table();
    absl::StatusOr<Chunk> chunk = Decode(std::move(*request.mutable_chunk()));
    GR_RETURN_IF_ERROR(Naming(table_, chunk.status()));
    chunk_ = *std::move(chunk);
    return absl::OkStatus();
  }

  // False if the chunk must still wait.
  bool Try(double seconds) {
    const absl::Status status = context_.IsCancelled()
                                    ? absl::CancelledError("its sender has gone")
                                    : service_.InsertInto(table_, chunk_, seconds);
    if (status.ok() || absl::IsDeadlineExceeded(status))
      service_.NoteWait(table_, &Waits::insert, start_, counted_, status);
    if (absl::IsDeadlineExceeded(status)) return false;
    chunk_ = {};
    status.ok() ? Reply({Serialize(v1::InsertResponse())}) : Fail(Naming(table_, status));
    return true;
  }

  ReplayService& service_;
  const grpc::CallbackServerContext& context_;
  // Of the request in hand:
  std::string table_;
  Chunk chunk_;
  double start_ = 0;
  double counted_ = 0;
};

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

void ReplayService::NoteWait(const std::string& table, double Waits::* side, double start,
                             double& counted, const absl::Status& status) {
  const double now = Now();
  LOG_IF_EVERY_N_SEC(WARNING,
                     absl::IsDeadlineExceeded(status) && !status.message().empty() &&
                         now - start > kSecondsBeforeWarning,
                     60)
      << (side == &Waits::insert ? "an insert" : "a sample") << " is waiting: " << status.message();
  const MutexLock lock(mutex_);
  waits_[table].*side += now - std::exchange(counted, now);
}

template <typename Attempt>
absl::Status ReplayService::KeepTrying(const grpc::ServerContext& context, const std::string& table,
                                       Attempt attempt) {
  const double start = Now();
  for (double counted = start;;) {
    absl::Status status = attempt(kSecondsBetweenCancelChecks);
    NoteWait(table, &Waits::sample, start, counted, status);
    if (!absl::IsDeadlineExceeded(status) || context.IsCancelled()) return status;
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

absl::Status ReplayService::InsertInto(const std::string& name, Chunk& chunk,
                                       double seconds) const {
  if (const auto queue = Find(&ReplayService::queues_, name); queue.ok())
    return (*queue)->Insert(chunk, seconds);
  GR_ASSIGN_OR_RETURN(const auto table, Find(&ReplayService::tables_, name));
  return table->Insert(chunk, seconds);
}

WaitingRoom& ReplayService::RoomOf(const std::string& table) {
  const MutexLock lock(mutex_);
  return rooms_[table];
}

ByteReactor* ReplayService::Insert(grpc::CallbackServerContext* context) {
  return new InsertStream(*this, *context);
}

grpc::Status ReplayService::Take(grpc::ServerContext* context,
                                 Stream<v1::TakeResponse, v1::TakeRequest>* stream) {
  return AnswerAll(
      *stream, [&](const v1::TakeRequest& request, v1::TakeResponse& response) -> absl::Status {
        GR_ASSIGN_OR_RETURN(const auto queue, Find(&ReplayService::queues_, request.table()));
        queue->LetGoBelow(request.oldest_ticket());
        return KeepTrying(*context, request.table(), [&](double seconds) -> absl::Status {
          GR_ASSIGN_OR_RETURN(Chunk chunk, queue->Take(seconds));
          if (request.sets_aside())
            response.set_ticket(queue->SetAside(std::exchange(chunk.columns, {})));
          Encode(std::move(chunk), *response.mutable_chunk());
          return absl::OkStatus();
        });
      });
}

grpc::Status ReplayService::Claim(grpc::ServerContext* /*context*/,
                                  Stream<v1::TakeResponse, v1::ClaimRequest>* stream) {
  const auto answer = [&](const v1::ClaimRequest& request) -> absl::Status {
    GR_ASSIGN_OR_RETURN(const auto queue, Find(&ReplayService::queues_, request.table()));
    for (const uint64_t ticket : request.tickets()) {
      GR_ASSIGN_OR_RETURN(Columns columns, queue->Claim(ticket));
      v1::TakeResponse response;
      Encode(std::move(columns), *response.mutable_chunk()->mutable_columns());
      if (!stream->Write(response)) break;
    }
    return absl::OkStatus();
  };
  for (v1::ClaimRequest request; stream->Read(&request);) {
    if (const absl::Status status = answer(request); !status.ok())
      return ToGrpc(Naming(request.table(), status));
  }
  return grpc::Status::OK;
}

grpc::Status ReplayService::Sample(grpc::ServerContext* context,
                                   Stream<v1::SampleResponse, v1::SampleRequest>* stream) {
  return AnswerAll(
      *stream, [&](const v1::SampleRequest& request, v1::SampleResponse& response) -> absl::Status {
        GR_ASSIGN_OR_RETURN(const auto table, Find(&ReplayService::tables_, request.table()));
        return KeepTrying(*context, request.table(), [&](double seconds) -> absl::Status {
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
