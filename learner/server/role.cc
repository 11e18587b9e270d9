#include "learner/server/role.h"

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

#include "common/data/json.h"
#include "learner/group/leader.h"
#include "learner/loop/learner.h"
#include "learner/server/service.h"
#include "learner/store/changes.h"

namespace greenroom {
namespace {

// Longer than a member's longest pause between two tries.
constexpr double kSecondsToSayFinished = 3;

// The run's processes, as Prometheus's HTTP service discovery reads them.
std::string ScrapeTargets(const v1::RunStatus& status, const std::string& run_name) {
  Json groups = Json::array();
  for (const v1::ProcessInfo& process : status.processes()) {
    const auto [scheme, rest] =
        std::pair<std::string, std::string>(absl::StrSplit(process.metrics_url(), "://"));
    if (rest.empty()) continue;
    groups.push_back(
        {{"targets", Json::array({rest.substr(0, rest.find('/'))})},
         {"labels", {{"role", process.role()}, {"run", run_name}, {"__scheme__", scheme}}}});
  }
  return DumpJson(groups);
}

// A learner that comes back takes its old HTTP port if it can, so that an open dashboard lives on.
absl::StatusOr<std::unique_ptr<RoleServer>> Serve(LearnerService& service, const RunFolder& folder,
                                                  const LearnerRole& role,
                                                  std::vector<grpc::Service*> more_services) {
  ListenFlags listen = role.listen;
  const std::string old_url = folder.ReadLine(folder.dashboard_url()).value_or("");
  if (int port = 0; absl::SimpleAtoi(old_url.substr(old_url.rfind(':') + 1), &port))
    listen.preferred_http_port = port;
  std::vector<Page> pages;
  if (role.make_pages) pages = role.make_pages([&] { return service.Status(); });
  pages.push_back({"/targets", "application/json",
                   [&] { return ScrapeTargets(service.Status(), folder.Name()); }});
  GR_ASSIGN_OR_RETURN(auto server, RoleServer::Start(
                                       "learner", listen, &service,
                                       [&](MetricSink& sink) { service.Collect(sink); },
                                       std::move(pages), std::move(more_services)));
  service.SetOwnProcess(server->process(), server->url());
  return server;
}

// The address comes last, so whoever finds it finds the rest.
absl::Status Announce(const RoleServer& server, const RunFolder& folder,
                      const SharedCredentials& credentials) {
  FileSystem& files = folder.files();
  GR_RETURN_IF_ERROR(files.Write(folder.dashboard_url(), server.url() + "\n"));
  GR_RETURN_IF_ERROR(
      server.process().tls()
          ? files.WriteDurably(folder.credentials_path(), credentials->folder.string() + "\n")
          : files.Remove(folder.credentials_path()));
  return files.WriteDurably(folder.address(), server.process().address() + "\n");
}

// Members that know only the learner's address must find its next incarnation there.
void KeepPort(const RoleServer& server, ListenFlags& listen) {
  absl::StatusOr<Address> asked = Address::Parse(listen.listen);
  const absl::StatusOr<Address> bound = Address::Parse(server.process().address());
  if (!asked.ok() || !bound.ok()) return;
  asked->port = bound->port;
  listen.listen = asked->ToString();
}

// `finish` is requested by `greenroom stop`.
absl::Status ServeIncarnation(Config& config, const RunFolder& folder, LearnerRole& role,
                              const std::stop_token& stop, std::stop_source& finish) {
  FileSystem& files = folder.files();
  GR_ASSIGN_OR_RETURN(const RunFolder::Claim claim, folder.TakeOver());
  GR_ASSIGN_OR_RETURN(std::optional<Checkpoint> checkpoint, CheckpointStore(folder).Recover());
  GR_RETURN_IF_ERROR(KeepChanges(folder, config));
  const bool was_finished = folder.IsFinished();

  std::unique_ptr<Cluster> cluster;
  RemoteCluster* remote = nullptr;
  if (role.make_cluster) {
    GR_ASSIGN_OR_RETURN(cluster, role.make_cluster(claim));
  } else {
    auto spec = checkpoint ? std::optional(checkpoint->policy.EnvironmentSpec()) : std::nullopt;
    cluster.reset(remote = new RemoteCluster(config, claim.run_id, claim.incarnation,
                                             std::move(spec), role.listen.credentials));
  }
  ReportBoard board;
  board.Post({.progress = checkpoint ? checkpoint->progress : Progress(),
              .first_env_steps = checkpoint ? checkpoint->progress.env_steps : 0,
              .incarnation = claim.incarnation,
              .offline = config.offline(),
              .stop_reason = folder.ReadLine(folder.finished()).value_or("")});
  LearnerService service(config, board, remote);
  service.CountStepsWith([&] { return cluster->StepsTaken(); });
  std::stop_source interrupt;
  const std::stop_callback on_stop(stop, [&] { interrupt.request_stop(); });
  const std::stop_callback on_request(service.stop_requested(), [&] { finish.request_stop(); });
  GroupService group(interrupt, finish.get_token());
  TrainerFactory make_trainer = [&](const Config& own, const Plan& plan) {
    return own.learners == 1 ? role.make_trainer(own, plan)
                             : LeadGroup(own, plan, role.find_workplace(), group, board);
  };
  const auto announce_end = [&] {
    service.SetFinished();
    if (remote != nullptr) remote->Finish();
  };
  if (was_finished) announce_end();

  std::vector<grpc::Service*> more_services = {&group};
  if (remote != nullptr && config.inference == "learner") {
    more_services.push_back(&remote->inference());
    make_trainer = remote->inference().StartingWith(make_trainer, role.make_engine);
  }
  GR_ASSIGN_OR_RETURN(const auto server, Serve(service, folder, role, more_services));
  KeepPort(*server, role.listen);
  GR_RETURN_IF_ERROR(Announce(*server, folder, role.listen.credentials));
  const absl::Cleanup withdraw = [&] { files.Remove(folder.address()).IgnoreError(); };
  LOG(INFO) << "run " << claim.run_id << " in " << folder.path().string() << " listens on "
            << server->process().address() << "; its dashboard is at " << server->url();

  absl::Status outcome;
  if (was_finished) {
    LOG(INFO) << "the run has finished; 'greenroom train --resume' would continue it";
    Sleep(kSecondsToSayFinished, stop);
  } else {
    GR_RETURN_IF_ERROR(files.WriteDurably(folder.config(), config.ToYaml()));
    GR_RETURN_IF_ERROR(files.Remove(folder.summary()));
    outcome = Learner({config, folder, claim.incarnation, *cluster, make_trainer, board,
                       interrupt.get_token(), finish.get_token(), role.on_gpu, &service.changes()},
                      std::move(checkpoint))
                  .Run();
    service.RefuseChanges();
    group.HangUpOnAll(absl::CancelledError("has stopped"));
    if (!folder.IsFinished()) return outcome;
    announce_end();
  }
  LOG_IF(ERROR, role.stay && !outcome.ok()) << outcome.message();
  if (role.stay) Await(stop);
  return outcome;
}

}  // namespace

absl::Status RunLearner(Config& config, const RunFolder& folder, const LearnerRole& role,
                        const std::stop_token& stop) {
  LearnerRole own = role;
  std::stop_source finish;
  // Only the loss of a follower ends an incarnation with no reason to end the process.
  do {
    GR_RETURN_IF_ERROR(ServeIncarnation(config, folder, own, stop, finish));
  } while (config.learners > 1 && !stop.stop_requested() && !folder.IsFinished());
  return absl::OkStatus();
}

}  // namespace greenroom
