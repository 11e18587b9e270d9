#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

#include "cli/commands/commands.h"
#include "cli/preflight/config_name.h"
#include "cli/preflight/preflight.h"
#include "cli/preflight/stored_code.h"
#include "cli/preflight/trust.h"
#include "cli/program/notices.h"
#include "cli/program/role_flags.h"
#include "cli/status/run_status.h"
#include "cli/supervisor/supervisor.h"
#include "common/core/text.h"
#include "learner/module/capture.h"
#include "learner/store/migration.h"

namespace greenroom {
namespace {

struct PreparedRun {
  Config config;
  RunFolder folder;
  Preflight preflight;
};

// Before anything is written. The learner would refuse the same, but only after that.
absl::Status CheckListening(const Arguments& arguments, const Config& config) {
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kLearner));
  ListenFlags listen = ListenFlagsOf(arguments, credentials);
  listen.insecure |= config.insecure;
  return listen.Check();
}

absl::Status CheckInline(const Arguments& arguments, const Config& config) {
  if (!arguments.run_inline) return absl::OkStatus();
  if (config.learners > 1) {
    return Invalid("--inline runs on one thread, so it cannot have ", config.learners,
                   " learners; add learners=1");
  }
  if (config.inference == "actor") return absl::OkStatus();
  return Invalid(
      "inference: learner serves actor processes, and --inline has none; add inference=actor");
}

absl::StatusOr<PreparedRun> PrepareNew(const Arguments& arguments, const std::stop_token& stop) {
  if (RunFolder(arguments.target).HoldsRun()) {
    return Invalid(arguments.target, " is a run folder; to continue its run, add --resume");
  }
  GR_ASSIGN_OR_RETURN(Config config, LoadConfig(arguments));
  GR_RETURN_IF_ERROR(CheckInline(arguments, config));
  GR_RETURN_IF_ERROR(CheckListening(arguments, config));
  GR_RETURN_IF_ERROR(CheckWarmStart(config));
  GR_ASSIGN_OR_RETURN(const Preflight preflight, RunPreflight(config, stop));
  RememberPythonPath(config);
  RememberDemonstrations(config);
  Trust(config);
  const RunFolder folder = ChooseRunFolder(config);
  GR_RETURN_IF_ERROR(folder.Create(config.ToYaml()));
  GR_RETURN_IF_ERROR(StorePickles(config, folder));
  GR_RETURN_IF_ERROR(LeaveCapture(config, folder));
  return PreparedRun{config, folder, preflight};
}

absl::StatusOr<PreparedRun> PrepareResumed(const Arguments& arguments,
                                           const std::stop_token& stop) {
  const RunFolder folder(arguments.target);
  GR_RETURN_IF_ERROR(folder.Check());
  GR_ASSIGN_OR_RETURN(const auto lock, folder.Lock());
  GR_ASSIGN_OR_RETURN(Config config, Config::Load(folder.config(), arguments.overrides));
  if (!arguments.pickles.empty()) config.env.pickles.push_back(arguments.pickles);
  GR_RETURN_IF_ERROR(TrustStored(folder, arguments, config));
  if (!config.run_dir.empty()) return Invalid("run_dir: a resumed run stays in its folder");
  GR_RETURN_IF_ERROR(CheckInline(arguments, config));
  GR_RETURN_IF_ERROR(CheckListening(arguments, config));
  GR_RETURN_IF_ERROR(CheckCanResume(config, folder));
  const absl::StatusOr<PolicyFile> policy = CheckpointStore(folder).LoadPolicy("latest");
  if (policy.ok()) KeepStoredChoices(*policy, config);
  GR_ASSIGN_OR_RETURN(const Preflight preflight, RunPreflight(config, stop, Placement::kHere,
                                                              policy.ok() ? &*policy : nullptr));
  RememberPythonPath(config);
  RememberDemonstrations(config);
  Trust(config);
  GR_RETURN_IF_ERROR(StorePickles(config, folder));
  GR_RETURN_IF_ERROR(folder.files().WriteDurably(folder.config(), config.ToYaml()));
  GR_RETURN_IF_ERROR(LeaveCapture(config, folder));
  GR_RETURN_IF_ERROR(folder.files().Remove(folder.finished()));
  return PreparedRun{config, folder, preflight};
}

// As a shell would need it typed.
std::string Quoted(const std::string& word) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("/._-").find(c) != std::string_view::npos;
  };
  return std::ranges::all_of(word, plain) ? word
                                          : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

absl::Status SayHowItEnded(const PreparedRun& run, const v1::RunStatus& before) {
  const RunFolder& folder = run.folder;
  GR_ASSIGN_OR_RETURN(const v1::RunStatus status, ReadStoredStatus(folder));
  const std::string& reason = status.stop_reason();
  const bool at_limit = folder.IsFinished() && reason != "requested";
  std::cout << (at_limit ? "Reached stop." + reason : "Stopped") << " after "
            << FormatDuration(status.train_seconds()) << ": " << Describe(status) << "\n";
  if (at_limit && status.env_steps() == before.env_steps() &&
      status.updates() == before.updates()) {
    std::cout << "To train further, resume with a higher stop." << reason << "\n";
  }
  std::cout << (at_limit ? "Try it with: greenroom eval "
                         : "Continue with: greenroom train --resume ")
            << Quoted(folder.path()) << (at_limit && run.config.env.name.empty() ? " env=ENV" : "")
            << "\n";
  return absl::OkStatus();
}

}  // namespace

absl::Status Train(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const PreparedRun run,
                      (arguments.resume ? PrepareResumed : PrepareNew)(arguments, stop));
  const Config& config = run.config;
  GR_ASSIGN_OR_RETURN(const v1::RunStatus before, ReadStoredStatus(run.folder));
  SendNotice(kRunNotice, run.folder.path().native());
  std::cout << (arguments.resume ? "Resuming " : "Training ") << config.algorithm_name << " on "
            << (config.offline() ? config.demonstrations : config.env.name) << " with "
            << (config.offline() ? "no" : absl::StrCat(config.actors))
            << (arguments.run_inline ? " inline" : "")
            << (config.actors == 1 ? " actor" : " actors")
            << (config.learners > 1 ? absl::StrCat(" and ", config.learners, " learners") : "")
            << ", in " << run.folder.path().string() << "\nNetwork: " << run.preflight.network
            << "\n";
  if (!run.preflight.data.empty()) std::cout << "Demonstrations: " << run.preflight.data << "\n";
  std::cout << std::flush;
  GR_RETURN_IF_ERROR(Supervise(run.folder, config, arguments, stop));
  return SayHowItEnded(run, before);
}

}  // namespace greenroom
