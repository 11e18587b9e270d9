#include "cli/learner/learner_command.h"

#include <iostream>

#include "cli/dashboard/pages.h"
#include "cli/learner/inline_cluster.h"
#include "cli/learner/spare_cores.h"
#include "cli/preflight/config_name.h"
#include "cli/preflight/preflight.h"
#include "cli/program/role_flags.h"
#include "common/os/machine.h"
#include "learner/algorithms/torch_trainer.h"
#include "learner/cuda/device.h"
#include "learner/group/follower.h"
#include "learner/inference/torch_engine.h"
#include "learner/preset.h"
#include "learner/server/role.h"

namespace greenroom {
namespace {

Workplace ThisWorkplace(int64_t cores, const SharedCredentials& credentials) {
  return {Hardware::Find(static_cast<int>(cores), ChooseGpu("cuda", FindCudaSupport).ok()),
          [](const Config& config, const Plan& plan, int threads, Peers* peers) {
            return MakeTorchTrainer(config, plan, threads, peers);
          },
          credentials};
}

absl::Status Follow(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kMember, arguments.follow));
  MemberFlags member = MemberFlagsOf(arguments, credentials);
  member.learner = arguments.follow;
  return RunFollower(member, ListenFlagsOf(arguments, credentials),
                     ThisWorkplace(AvailableCores(), credentials), stop);
}

}  // namespace

absl::Status LearnerCommand(const Arguments& arguments, const std::stop_token& stop) {
  if (arguments.cuda_support) {
    const CudaSupport support = FindCudaSupport();
    std::cout << DumpJson({{"wanted", support.wanted}, {"fault", support.fault}});
    return absl::OkStatus();
  }
  if (!arguments.follow.empty()) return Follow(arguments, stop);
  GR_ASSIGN_OR_RETURN(Config config, LoadConfig(arguments));
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kLearner));
  LearnerRole role = {.listen = ListenFlagsOf(arguments, credentials), .stay = arguments.stay};
  role.listen.insecure |= config.insecure;
  GR_RETURN_IF_ERROR(role.listen.Check());
  GR_RETURN_IF_ERROR(config.CheckKeepsLearning());
  GR_ASSIGN_OR_RETURN(const auto gpu, ChooseGpu(config.device, FindCudaSupport));
  role.on_gpu = gpu.has_value();
  // A learner's host needs no simulator, so only a built-in environment can be checked here.
  std::unique_ptr<Environment> builtin;
  if (config.env.IsBuiltin()) {
    GR_ASSIGN_OR_RETURN(builtin, MakeEnvironment(config.env, 1));
  }

  const RunFolder folder = ChooseRunFolder(config);
  if (folder.HoldsRun()) {
    GR_ASSIGN_OR_RETURN(const Config stored, Config::Load(folder.config(), {}));
    GR_RETURN_IF_ERROR(SettlePreset(stored.preset, config));
    GR_RETURN_IF_ERROR(CheckCanResume(config, folder));
  } else {
    if (builtin) GR_RETURN_IF_ERROR(SettlePreset(builtin->spec(), config));
    GR_RETURN_IF_ERROR(CheckWarmStart(config));
    GR_RETURN_IF_ERROR(folder.Create(config.ToYaml()));
  }

  role.make_trainer = [&arguments, listen = role.listen.listen](const Config& own,
                                                                const Plan& plan) {
    const int64_t cores = arguments.run_inline     ? 1
                          : ActorsMostlyWait(plan) ? AvailableCores()
                                                   : SpareCores(own, listen);
    return MakeTorchTrainer(own, plan, static_cast<int>(own.learner.threads.value_or(cores)));
  };
  role.find_workplace = [&config, credentials, listen = role.listen.listen] {
    return ThisWorkplace(SpareCores(config, listen), credentials);
  };
  role.make_engine = std::bind_front(MakeTorchEngine, config.learner.fused);
  if (arguments.run_inline) {
    role.make_cluster = [&](const RunFolder::Claim& claim) {
      return InlineCluster::Make(config, claim.run_id, claim.incarnation,
                                 folder.path() / "replay/0", stop);
    };
  }
  role.make_pages = [&](const std::function<v1::RunStatus()>& status) {
    return DashboardPages({{folder, folder.Name(), status}});
  };
  return RunLearner(config, folder, role, stop);
}

}  // namespace greenroom
