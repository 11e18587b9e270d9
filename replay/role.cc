#include "replay/role.h"

#include "replay/service.h"

namespace greenroom {

absl::Status RunReplay(const MemberFlags& member, const ListenFlags& listen,
                       const std::stop_token& stop) {
  ReplayService service;
  GR_ASSIGN_OR_RETURN(const auto server,
                      RoleServer::Start("replay", listen, &service,
                                        [&](MetricSink& sink) { service.Collect(sink); }));
  const auto serve = [&](Connection& connection, const v1::Welcome& welcome) {
    std::vector<TableConfig> tables;
    for (const v1::TableConfig& table : welcome.tables()) {
      tables.push_back({table.name(), table.max_items(), table.max_bytes(), table.incarnation()});
    }
    service.SetTables(tables);
    v1::MemberMessage ready;
    ready.mutable_ready();
    connection.Send(ready);
    for (v1::LearnerMessage message; connection.Read(message);) {
    }
    return absl::OkStatus();
  };
  absl::Status status = RunMember(member, server->process(), stop, serve);
  service.SetTables({});  // Wakes the handlers that the server is about to wait for.
  return status;
}

}  // namespace greenroom
