#include "replay/server/role.h"

#include <iostream>

#include "common/core/text.h"
#include "common/os/machine.h"
#include "replay/server/relay.h"
#include "replay/server/service.h"
#include "replay/snapshot/snapshotter.h"

namespace greenroom {
namespace {

// Runs `body` with `service` listening, and `relay` if there is one.
absl::Status Serve(ReplayService& service, RelayService* relay, Snapshotter& snapshots,
                   const ListenFlags& listen,
                   const std::function<absl::Status(const v1::ProcessInfo&)>& body) {
  const auto collect = [&](MetricSink& sink) {
    service.Collect(sink);
    if (relay != nullptr) relay->Collect(sink);
    sink.Counter("replay_snapshots_total", "Snapshots saved.", snapshots.saves(), {});
    sink.Counter("replay_snapshot_failures_total", "Snapshots that could not be saved.",
                 snapshots.failures(), {});
  };
  GR_ASSIGN_OR_RETURN(const auto server,
                      RoleServer::Start("replay", listen, relay, collect, {}, {&service}));
  absl::Status status = body(server->process());
  status.Update(snapshots.Finish());
  service.Configure({}, {}, 0);  // Wakes the handlers that the server is about to wait for.
  return status;
}

// Until the connection ends.
void RelayPolicies(Connection& learner, RelayService& relay) {
  std::string arriving;
  for (v1::LearnerMessage message; learner.Read(message);) {
    arriving += message.policy_piece().data();
    if (!message.policy_piece().last()) continue;
    v1::MemberMessage answer;
    answer.mutable_held()->set_digest(relay.Hold(std::exchange(arriving, {})));
    learner.Send(answer);
  }
}

// As far as the config tells: it needs max_bytes, or the columns.
absl::Status CheckFits(const TableSet& tables) {
  double needed = 0;
  for (const auto& [name, table] : tables) {
    GR_ASSIGN_OR_RETURN(const Schema row, table.RowSchema());
    const double full =
        static_cast<double>(ByteCount(row)) * static_cast<double>(table.capacity * table.stride);
    const auto limit = static_cast<double>(table.max_bytes.value_or(0));
    needed += full > 0 && limit > 0 ? std::min(full, limit) : std::max(full, limit);
  }
  const auto available = static_cast<double>(AvailableMemory());
  if (needed <= available) return absl::OkStatus();
  return Invalid("the tables need ", FormatBytes(needed), ", and this machine has ",
                 FormatBytes(available), "; lower capacity or max_bytes");
}

}  // namespace

absl::Status RunReplay(const MemberFlags& member, const ListenFlags& listen,
                       const std::stop_token& stop, const Path& folder) {
  GR_ASSIGN_OR_RETURN(const auto snapshots, Snapshotter::Open(folder));
  ReplayService service;
  RelayService relay;
  const auto work = [&](Connection& connection, const v1::Welcome& welcome) -> absl::Status {
    std::vector<QueueConfig> queues;
    for (const v1::QueueConfig& queue : welcome.queues()) {
      queues.push_back({queue.name(), queue.max_items(), queue.max_bytes(), queue.incarnation()});
    }
    TableSet tables;
    if (!welcome.tables_yaml().empty()) {
      GR_ASSIGN_OR_RETURN(tables, ParseTables(welcome.tables_yaml(), "the learner's tables"));
    }
    GR_ASSIGN_OR_RETURN(
        Tables restored,
        snapshots->Restore(tables, welcome.run_id(), welcome.seed(), stop, welcome.shards()));
    snapshots->Watch(service.Configure(queues, tables, welcome.seed(), std::move(restored)));
    v1::MemberMessage ready;
    ready.mutable_ready();
    connection.Send(ready);
    RelayPolicies(connection, relay);
    snapshots->SaveSoon();  // The run may be over, or this machine may be next.
    return absl::OkStatus();
  };
  return Serve(service, &relay, *snapshots, listen, [&](const v1::ProcessInfo& process) {
    return RunMember(member, process, stop, work, [&](v1::Vitals& vitals) {
      service.Probe(vitals);
      vitals.set_failed_saves(snapshots->failures());
      vitals.set_save_error(snapshots->failure().message());
    });
  });
}

absl::Status RunReplayAlone(const Path& config, const ListenFlags& listen,
                            const std::stop_token& stop, const Path& folder) {
  const absl::StatusOr<std::string> text = Disk().Read(config, kMaxConfigBytes);
  if (!text.ok()) return Invalid(text.status().message());
  GR_ASSIGN_OR_RETURN(const TableSet tables, ParseTables(*text, config.string()));
  GR_RETURN_IF_ERROR(CheckFits(tables));
  GR_ASSIGN_OR_RETURN(const auto snapshots, Snapshotter::Open(folder));
  GR_ASSIGN_OR_RETURN(Tables restored, snapshots->Restore(tables, "", UniqueId(), stop));
  ReplayService service;
  snapshots->Watch(service.Configure({}, tables, UniqueId(), std::move(restored)));
  return Serve(service, nullptr, *snapshots, listen, [&](const v1::ProcessInfo& process) {
    std::cout << DumpJson({{"address", process.address()}, {"metrics_url", process.metrics_url()}})
              << "\n"
              << std::flush;
    Await(stop);
    return absl::OkStatus();
  });
}

}  // namespace greenroom
