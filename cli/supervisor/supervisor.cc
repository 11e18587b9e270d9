#include "cli/supervisor/supervisor.h"

#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"

#include "cli/status/learner_client.h"
#include "cli/status/run_status.h"
#include "cli/supervisor/console.h"
#include "cli/supervisor/local_processes.h"
#include "common/data/json.h"
#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr double kTickSeconds = 0.025;
constexpr double kStatusTimeoutSeconds = 0.5;
constexpr double kSecondsBetweenLooks = 0.5;

// A folder that only this user can enter. It is not in the run folder, because a socket's path
// holds about 100 bytes, and network file systems may not take sockets at all.
absl::StatusOr<Path> MakeSocketFolder() {
  const char* preferred = std::getenv("TMPDIR");
  for (const std::string_view base : {preferred != nullptr ? preferred : "", "/tmp"}) {
    std::string name = absl::StrCat(base, "/greenroom-XXXXXX");
    if (base.starts_with('/') && name.size() < 80 && mkdtemp(name.data()) != nullptr) return name;
  }
  return SystemError("cannot make a folder for sockets in /tmp");
}

class Supervisor {
 public:
  Supervisor(const RunFolder& folder, LocalProcesses& processes, double frozen_limit)
      : folder_(folder),
        processes_(processes),
        frozen_limit_(frozen_limit),
        client_(std::filesystem::absolute(folder.path())) {}

  absl::Status Run(const std::stop_token& stop) {
    absl::Status fault = Watch(stop);
    const Exit exit = StopAll();
    if (!fault.ok()) {
      RecordFault(fault);
      return fault;
    }
    // SIGTERM can reach a learner that has not yet begun, and so has nothing to save.
    if (exit.clean() || exit.signal == SIGTERM) return CheckShardsSaved();
    std::string message = learner().LastError();
    if (message.empty()) message = SaveErrors();
    if (message.empty())
      message = absl::StrCat("the learner ", exit.ToString(), ". ", learner().LastLines());
    return exit.code == 2 ? Invalid(message)
                          : Failed(message, "\nEach role's log is in ", folder_.logs().string());
  }

 private:
  Child& learner() { return processes_.learner(); }

  // A full disk takes no log either.
  std::string SaveErrors() const { return absl::StrJoin(ReadSaveErrors(folder_), "; "); }

  absl::Status CheckShardsSaved() {
    for (Child& child : processes_.children()) {
      if (child.role() != Child::Role::kShard || child.Wait(0).value_or(Exit()).code != 1) continue;
      const std::string errors = SaveErrors();
      return Failed(child.name(), ": ", errors.empty() ? child.LastLines() : errors);
    }
    return absl::OkStatus();
  }

  // Returns when the learner exits by its own choice, or there is a reason to stop it.
  absl::Status Watch(const std::stop_token& stop) {
    GR_RETURN_IF_ERROR(processes_.Start());
    while (Sleep(kTickSeconds, stop)) {
      for (Child& child : processes_.children()) {
        const std::optional<Exit> exit = child.Wait(0);
        if (!exit) continue;
        ShowWarnings(child);
        if (&child == &learner() && exit->signal == 0) return absl::OkStatus();
        if (&child == &learner() || !folder_.IsFinished())
          GR_RETURN_IF_ERROR(Replace(child, *exit));
      }
      FollowScale();
      if (dashboard_url_.empty() || console_.WantsProgress() ||
          Now() >= last_look_ + kSecondsBetweenLooks)
        Look();
    }
    return absl::OkStatus();
  }

  absl::Status Replace(Child& child, const Exit& exit) {
    GR_RETURN_IF_ERROR(folder_.files().CheckLocksHold(folder_.config()));
    const std::string progress =
        child.role() == Child::Role::kLearner
            ? absl::StrJoin(
                  folder_.files().List(folder_.checkpoints()).value_or(std::vector<std::string>()),
                  " ")
            : absl::StrCat(env_steps_);
    if (const std::string deaths = child.NoteDeath(exit, progress); !deaths.empty()) {
      return Failed(child.name(), " ", deaths, "; the last time, it ", exit.ToString(), ". ",
                    child.LastLines());
    }
    console_.Notice(absl::StrCat(child.name(), " ", exit.ToString(), "; starting it again"));
    return child.Start();
  }

  void FollowScale() {
    processes_.Sweep();
    const std::optional<std::string> request = folder_.ReadLine(folder_.actors_wanted());
    if (request == last_request_) return;
    last_request_ = request;
    if (uint32_t count = 0; request && absl::SimpleAtoi(*request, &count)) {
      const absl::Status scaled = processes_.SetActors(count);
      if (!scaled.ok()) console_.Notice(scaled.message());
    }
  }

  // Asks the learner how the run and its members are doing.
  void Look() {
    const absl::StatusOr<v1::RunStatus> status = client_.GetStatus(kStatusTimeoutSeconds);
    // Time in which the supervisor was itself paused counts against nobody.
    const double seconds = std::min(2 * kSecondsBetweenLooks, Now() - last_look_);
    last_look_ = Now();
    absl::flat_hash_set<int64_t> members;
    if (status.ok()) {
      env_steps_ = status->env_steps();
      for (const v1::ProcessInfo& process : status->processes()) members.insert(process.pid());
      if (std::exchange(dashboard_url_, status->dashboard_url()) != dashboard_url_)
        console_.Line("Dashboard: " + dashboard_url_);
      if (!status->device().empty() && std::exchange(device_, status->device()) != device_)
        console_.Line("Device: " + device_);
      if (console_.WantsProgress()) console_.Progress(Describe(*status));
    }
    for (Child& child : processes_.children()) {
      ShowWarnings(child);
      const bool can_tell = status.ok() || &child == &learner();
      const double frozen = child.NoteAnswer(
          can_tell ? std::optional(members.contains(child.pid())) : std::nullopt, seconds);
      if (frozen_limit_ > 0 && frozen >= frozen_limit_) {
        console_.Notice(absl::StrCat(child.name(), " has not answered for ", frozen_limit_, " s"));
        child.Signal(SIGKILL);
      }
    }
  }

  Exit StopAll() {
    processes_.Stop([&](const Child& child) {
      console_.Notice(absl::StrCat("waiting for ", child.name(), " to save"));
    });
    for (Child& child : processes_.children()) {
      if (child.role() != Child::Role::kActor) ShowWarnings(child);
    }
    return learner().Wait(0).value_or(Exit());
  }

  void ShowWarnings(Child& child) {
    for (const std::string& warning : child.NewWarnings())
      console_.Notice(absl::StrCat(child.name(), ": ", warning));
  }

  // The learner, if it lived, knew only of a signal.
  void RecordFault(const absl::Status& fault) {
    FileSystem& files = folder_.files();
    absl::StatusOr<Json> summary = ParseJson(files.Read(folder_.summary(), 1 << 20).value_or(""));
    if (summary.ok() && summary->is_object()) {
      summary->update({{"stop_reason", "error"}, {"error", fault.message()}});
      files.WriteDurably(folder_.summary(), DumpJson(*summary, 2) + "\n").IgnoreError();
    }
    files.WriteDurably(folder_.finished(), "error\n").IgnoreError();
  }

  const RunFolder& folder_;
  LocalProcesses& processes_;
  const double frozen_limit_;
  LearnerClient client_;
  Console console_;
  double last_look_ = Now();
  int64_t env_steps_ = 0;
  std::string dashboard_url_;
  std::string device_;
  std::optional<std::string> last_request_;  // From `greenroom scale`.
};

}  // namespace

absl::Status Supervise(const RunFolder& folder, const Config& config, const Arguments& train,
                       const std::stop_token& stop) {
  // An inline run has no actors to scale, which `scale` tells by the lock being free.
  using Lock = std::unique_ptr<FileSystem::Lock>;
  const absl::StatusOr<Lock> lock =
      train.run_inline ? Lock() : folder.files().TryLock(folder.supervisor_lock());
  if (absl::IsAlreadyExists(lock.status()))
    return Invalid("a 'train' is already running in ", folder.path().string());
  GR_RETURN_IF_ERROR(lock.status());
  GR_RETURN_IF_ERROR(folder.files().Remove(folder.actors_wanted()));
  GR_RETURN_IF_ERROR(folder.files().MakeFolders(folder.logs()));
  GR_ASSIGN_OR_RETURN(const Path sockets, MakeSocketFolder());
  const absl::Cleanup remove_sockets = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(sockets, ignored);
  };
  LocalProcesses processes(folder, config, train, sockets);
  return Supervisor(folder, processes, config.restart_frozen_seconds).Run(stop);
}

}  // namespace greenroom
