// `greenroom scale` leaves a number in the run folder, which the supervisor follows.
#include <iostream>

#include "cli/commands/commands.h"
#include "cli/status/learner_client.h"
#include "common/core/text.h"
#include "common/os/clock.h"
#include "common/os/machine.h"
#include "learner/config.h"

namespace greenroom {
namespace {

constexpr double kSecondsToAnswer = 5;
constexpr double kSecondsBetweenNotices = 10;
constexpr int64_t kLeastActorBytes = 8 << 20;

std::string Actors(int64_t count) { return absl::StrCat(count, count == 1 ? " actor" : " actors"); }

absl::Status CheckSupervised(const RunFolder& folder) {
  if (folder.IsFinished()) return Failed("the run has finished");
  if (absl::IsAlreadyExists(folder.files().TryLock(folder.supervisor_lock()).status()))
    return absl::OkStatus();
  return Failed(
      "no 'greenroom train' is running actors in ", folder.path().string(),
      "; start or end 'greenroom actor' processes yourself, or use 'deploy/cluster scale'");
}

// Asks again and again, since the learner may be starting, until `done` holds for its answer.
absl::StatusOr<v1::RunStatus> Await(const RunFolder& folder, const std::stop_token& stop,
                                    const std::function<bool(const v1::RunStatus&)>& done) {
  LearnerClient learner(std::filesystem::absolute(folder.path()));
  double next_notice = Now() + kSecondsBetweenNotices;
  do {
    GR_RETURN_IF_ERROR(CheckSupervised(folder));
    absl::StatusOr<v1::RunStatus> status = learner.GetStatus(kSecondsToAnswer);
    if (status.ok() && done(*status)) return status;
    if (Now() < next_notice) continue;
    next_notice += kSecondsBetweenNotices;
    std::cerr << "waiting: "
              << (status.ok() ? Actors(status->actors()) + " at work"
                              : std::string(status.status().message()))
              << "\n";
  } while (Sleep(0.05, stop));
  return absl::CancelledError("stopped");
}

// The supervisor's own have their sockets beside the learner's.
int64_t CountActors(const v1::RunStatus& status, bool supervised) {
  const Path home = Path(status.processes(0).address()).parent_path();
  return std::ranges::count_if(status.processes(), [&](const v1::ProcessInfo& process) {
    return process.role() == "actor" &&
           (Path(process.address()).parent_path() == home) == supervised;
  });
}

}  // namespace

absl::Status Scale(const Arguments& arguments, const std::stop_token& stop) {
  const RunFolder folder(arguments.target);
  GR_RETURN_IF_ERROR(folder.Check());
  if (const auto config = Config::Load(folder.config(), {}); config.ok() && config->offline())
    return Invalid(config->algorithm_name, " learns from data alone, and has no actors");
  GR_ASSIGN_OR_RETURN(
      const v1::RunStatus before,
      Await(folder, stop, [](const v1::RunStatus& status) { return status.processes_size() > 0; }));
  const int64_t by_hand = CountActors(before, false);
  const int64_t own = arguments.actors - by_hand;
  if (own < 0) {
    return Invalid("the run has ", Actors(by_hand),
                   " that 'train' did not start, so it cannot go below ", by_hand);
  }
  if (own * kLeastActorBytes > AvailableMemory()) {
    return Invalid(Actors(own), " cannot fit in this machine's ",
                   FormatBytes(static_cast<double>(AvailableMemory())));
  }

  const std::string request = absl::StrCat(own);
  GR_RETURN_IF_ERROR(folder.files().WriteDurably(folder.actors_wanted(), request + "\n"));
  const auto superseded = [&] { return folder.ReadLine(folder.actors_wanted()) != request; };
  GR_ASSIGN_OR_RETURN(
      const v1::RunStatus after, Await(folder, stop, [&](const v1::RunStatus& status) {
        return superseded() || (status.processes_size() > 0 && CountActors(status, true) == own &&
                                status.actors() == own + CountActors(status, false));
      }));
  if (superseded()) return Failed("a later 'greenroom scale' has asked for another number");
  std::cout << "The run has " << Actors(after.actors()) << ".\n";
  if (after.has_useful_actors() && after.actors() > after.useful_actors()) {
    std::cout << "Only " << after.useful_actors()
              << " can work at once: one for each chunk of the batches that max_lag allows. To use "
                 "more, resume with a larger batch or max_lag.\n";
  }
  return absl::OkStatus();
}

}  // namespace greenroom
