#include "learner/role.h"

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"

#include "learner/learner.h"
#include "learner/service.h"

namespace greenroom {
namespace {

// Longer than a member's longest pause between two tries.
constexpr double kSecondsToSayFinished = 3;

}  // namespace

absl::Status RunLearner(const Config& config, const RunFolder& folder, const LearnerRole& role,
                        const std::stop_token& stop) {
  FileSystem& files = folder.files();
  GR_ASSIGN_OR_RETURN(const RunFolder::Claim claim, folder.TakeOver());
  GR_ASSIGN_OR_RETURN(std::optional<Checkpoint> checkpoint, CheckpointStore(folder).Recover());
  const bool was_finished = folder.IsFinished();

  std::unique_ptr<Cluster> cluster;
  RemoteCluster* remote = nullptr;
  if (role.make_cluster) {
    GR_ASSIGN_OR_RETURN(cluster, role.make_cluster(claim.incarnation));
  } else {
    auto spec = checkpoint ? std::optional(checkpoint->policy.description.spec) : std::nullopt;
    cluster.reset(remote =
                      new RemoteCluster(config, claim.run_id, claim.incarnation, std::move(spec)));
  }
  ReportBoard board;
  if (checkpoint) board.Post({.progress = checkpoint->progress});
  LearnerService service(config, board, remote);
  const auto announce_end = [&] {
    service.SetFinished();
    if (remote != nullptr) remote->Finish();
  };
  if (was_finished) announce_end();

  GR_ASSIGN_OR_RETURN(const auto server,
                      RoleServer::Start("learner", role.listen, &service,
                                        [&](MetricSink& sink) { board.Latest().Collect(sink); }));
  service.SetOwnProcess(server->process());
  GR_RETURN_IF_ERROR(files.WriteDurably(folder.address(), server->process().address() + "\n"));
  const absl::Cleanup withdraw = [&] { files.Remove(folder.address()).IgnoreError(); };
  LOG(INFO) << "run " << claim.run_id << " in " << folder.path().string() << " listens on "
            << server->process().address();

  absl::Status outcome;
  if (was_finished) {
    LOG(INFO) << "the run has finished; 'greenroom train --resume' would continue it";
    Sleep(kSecondsToSayFinished, stop);
  } else {
    GR_RETURN_IF_ERROR(files.WriteDurably(folder.config(), config.ToYaml()));
    GR_RETURN_IF_ERROR(files.Remove(folder.summary()));
    outcome = Learner({config, folder, claim.incarnation, *cluster, role.make_trainer, board, stop,
                       service.stop_requested()},
                      std::move(checkpoint))
                  .Run();
    if (!folder.IsFinished()) return outcome;
    announce_end();
  }
  LOG_IF(ERROR, role.stay && !outcome.ok()) << outcome.message();
  while (role.stay && Sleep(3600, stop)) {
  }
  return outcome;
}

}  // namespace greenroom
