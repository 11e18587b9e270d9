#include "cli/supervisor.h"

#include <cstdlib>

#include "absl/cleanup/cleanup.h"

#include "cli/child.h"
#include "cli/console.h"
#include "cli/learner_client.h"
#include "cli/program.h"
#include "common/core/clock.h"
#include "common/core/json.h"

namespace greenroom {
namespace {

constexpr double kTickSeconds = 0.025;
constexpr double kStatusTimeoutSeconds = 0.5;
constexpr double kSecondsToExit = 3;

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

// The learner is first.
std::vector<Child> PlanChildren(const RunFolder& folder, const Crew& crew, const Path& sockets) {
  const auto socket = [&](const std::string& name) { return "unix:" + (sockets / name).string(); };
  const std::string run_dir = std::filesystem::absolute(folder.path());
  std::vector<Child> children;
  const auto add = [&](const std::string& name, std::string_view role,
                       std::vector<std::string> words, int signal) {
    words.insert(words.begin(), RoleProgram(role));
    words.insert(words.end(), {"--listen", socket(name)});
    children.emplace_back(name, Command{.arguments = std::move(words), .orphan_signal = signal},
                          folder.logs() / (name + ".log"));
  };
  // Left without its supervisor, the learner still saves.
  add("learner", crew.actors > 0 ? "learner" : "inline",
      {RunFolder(run_dir).config(), "run_dir=" + run_dir}, SIGTERM);
  std::vector<std::string> member = {"--learner", socket("learner"), "--patience", "0"};
  for (int64_t i = 0; i < crew.shards; ++i)
    add(absl::StrCat("replay-", i), "replay", member, SIGKILL);
  for (int64_t i = 0; i < crew.actors; ++i)
    add(absl::StrCat("actor-", i), "actor", member, SIGKILL);
  member.emplace_back("--evaluate");
  if (crew.evaluator) add("evaluator", "actor", member, SIGKILL);
  return children;
}

class Supervisor {
 public:
  Supervisor(const RunFolder& folder, std::vector<Child> children)
      : folder_(folder),
        children_(std::move(children)),
        client_(std::filesystem::absolute(folder.path())) {}

  absl::Status Run(const std::stop_token& stop) {
    absl::Status fault = Watch(stop);
    const Exit exit = StopAll();
    if (!fault.ok()) {
      RecordFault(fault);
      return fault;
    }
    // SIGTERM can reach a learner that has not yet begun, and so has nothing to save.
    if (exit.clean() || exit.signal == SIGTERM) return absl::OkStatus();
    std::string message = learner().LastError();
    if (message.empty())
      message = absl::StrCat("the learner ", exit.ToString(), ". ", learner().LastLines());
    return exit.code == 2 ? Invalid(message)
                          : Failed(message, "\nEach role's log is in ", folder_.logs().string());
  }

 private:
  Child& learner() { return children_.front(); }

  // Returns when the learner exits by its own choice, or there is a reason to stop it.
  absl::Status Watch(const std::stop_token& stop) {
    for (Child& child : children_) GR_RETURN_IF_ERROR(child.Start());
    while (Sleep(kTickSeconds, stop)) {
      for (Child& child : children_) {
        const std::optional<Exit> exit = child.Wait(0);
        ShowWarnings(child);
        if (!exit) continue;
        if (&child == &learner() && exit->signal == 0) return absl::OkStatus();
        if (&child != &learner() && folder_.IsFinished()) continue;
        if (!child.MayRestart()) {
          return Failed(child.name(), " died ", RestartBudget::kMaxDeaths,
                        " times in a row; the last time, it ", exit->ToString(), ". ",
                        child.LastLines());
        }
        console_.Notice(absl::StrCat(child.name(), " ", exit->ToString(), "; starting it again"));
        GR_RETURN_IF_ERROR(child.Start());
      }
      if (!console_.WantsProgress()) continue;
      const absl::StatusOr<v1::RunStatus> status = client_.GetStatus(kStatusTimeoutSeconds);
      if (status.ok()) console_.Progress(Describe(*status));
    }
    return absl::OkStatus();
  }

  // The learner takes as long as its save does. Whoever else is late is killed with its Child.
  Exit StopAll() {
    const double deadline = Now() + kSecondsToExit;
    for (Child& child : children_) {
      child.Signal(SIGTERM);
      child.Signal(SIGCONT);
    }
    std::optional<Exit> exit;
    while (!(exit = learner().Wait(kSecondsToExit)))
      console_.Notice("waiting for the learner to save");
    for (Child& child : children_) child.Wait(deadline - Now());
    ShowWarnings(learner());
    return *exit;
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
  std::vector<Child> children_;
  LearnerClient client_;
  Console console_;
};

}  // namespace

absl::Status Supervise(const RunFolder& folder, const Crew& crew, const std::stop_token& stop) {
  GR_RETURN_IF_ERROR(folder.files().MakeFolders(folder.logs()));
  GR_ASSIGN_OR_RETURN(const Path sockets, MakeSocketFolder());
  const absl::Cleanup remove_sockets = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(sockets, ignored);
  };
  return Supervisor(folder, PlanChildren(folder, crew, sockets)).Run(stop);
}

}  // namespace greenroom
