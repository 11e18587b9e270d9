// `greenroom sweep` has a `greenroom train` for each trial. The folders are all its state.
#include <fcntl.h>

#include <iostream>
#include <list>

#include "absl/crc/crc32c.h"

#include "cli/commands/commands.h"
#include "cli/preflight/config_name.h"
#include "cli/program/program.h"
#include "cli/status/run_status.h"
#include "cli/sweep/table.h"
#include "common/os/descriptor.h"
#include "common/os/folders.h"
#include "common/os/machine.h"
#include "common/os/process.h"

namespace greenroom {
namespace {

struct SweepPlan {
  std::string config;  // Empty if the assignments say all.
  std::vector<Trial> trials;
  std::vector<Config> configs;  // Of each.
  Path folder;
  int64_t jobs = 1;
};

int64_t CoresFor(const Config& config, const Arguments& arguments) {
  return arguments.run_inline ? 1 : config.actors * config.env.workers + config.learners;
}

absl::StatusOr<SweepPlan> PlanSweep(const Arguments& arguments) {
  SweepPlan plan;
  std::vector<std::string> words = arguments.overrides;
  if (IsAssignment(arguments.target)) {
    words.insert(words.begin(), arguments.target);
  } else {
    plan.config = arguments.target;
  }
  GR_ASSIGN_OR_RETURN(plan.trials, ExpandGrid(words));
  absl::crc32c_t fingerprint{};
  int64_t cores = 1;
  for (const Trial& trial : plan.trials) {
    Arguments own = arguments;
    own.overrides = trial.assignments;
    if (plan.config.empty()) own.target = trial.assignments.front();
    GR_ASSIGN_OR_RETURN(const Config config, Within(trial.name, LoadConfig(own)));
    const auto& stop = config.stop;
    if (!stop.steps && !stop.updates && !stop.seconds && !stop.mean_return && !stop.human_score)
      return Invalid("a sweep's runs must end; set stop.steps, stop.updates or stop.seconds");
    plan.configs.push_back(config);
    if (config.run_dir != plan.configs.front().run_dir)
      return Invalid("run_dir is the folder of the whole sweep, so it takes one value");
    fingerprint = absl::ExtendCrc32c(fingerprint, config.ToYaml());
    cores = std::max(cores, CoresFor(config, arguments));
  }
  plan.folder = plan.configs.front().run_dir;
  if (plan.folder.empty())
    plan.folder = absl::StrCat("runs/sweep-", absl::Hex(uint32_t{fingerprint}, absl::kZeroPad8));
  plan.jobs = arguments.jobs > 0 ? arguments.jobs : std::max<int64_t>(1, AvailableCores() / cores);
  plan.jobs = std::min(plan.jobs, std::ssize(plan.trials));
  return plan;
}

// A run's own config.yaml has more filled in, and may have been changed by `greenroom set`.
absl::Status NoteRequests(const SweepPlan& plan) {
  for (size_t i = 0; i < plan.trials.size(); ++i) {
    const Path run = plan.folder / plan.trials[i].name;
    const Path file = run.string() + ".yaml";
    if (!RunFolder(run).HoldsRun()) {
      GR_RETURN_IF_ERROR(Disk().WriteDurably(file, plan.configs[i].ToYaml()));
      continue;
    }
    GR_ASSIGN_OR_RETURN(Config before, Config::Load(file, {}));
    before.run_dir = plan.configs[i].run_dir;
    if (const Json changes = plan.configs[i].ChangesFrom(before); !changes.empty()) {
      return Invalid(run.string(), " was begun with another ", changes.begin().key(),
                     "; give this sweep another run_dir");
    }
  }
  return absl::OkStatus();
}

Path LogOf(const SweepPlan& plan, const Trial& trial) {
  return plan.folder / (trial.name + ".log");
}

absl::StatusOr<std::unique_ptr<Process>> Launch(const SweepPlan& plan, size_t index,
                                                const Arguments& arguments) {
  const Trial& trial = plan.trials[index];
  const Config& config = plan.configs[index];
  const Path folder = std::filesystem::absolute(plan.folder / trial.name);
  std::vector<std::string> words = {MainProgram(), "train"};
  if (arguments.run_inline) words.emplace_back("--inline");
  if (arguments.trust_code) words.emplace_back("--trust-code");
  if (RunFolder(folder).HoldsRun()) {
    words.insert(words.end(), {"--resume", folder});
  } else {
    if (!plan.config.empty()) words.push_back(plan.config);
    words.insert(words.end(), trial.assignments.begin(), trial.assignments.end());
    words.push_back("run_dir=" + folder.string());
    // A learner would take all the cores that its own actors leave.
    const int64_t spare = AvailableCores() / plan.jobs - config.actors;
    if (plan.jobs > 1 && !config.learner.threads)
      words.push_back(absl::StrCat("learner.threads=", std::max<int64_t>(1, spare)));
  }
  const Path log = LogOf(plan, trial);
  const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (output.get() < 0) return SystemError("cannot write " + log.string());
  return Process::Start(
      {.arguments = std::move(words),
       .descriptors = {{output.get(), STDOUT_FILENO}, {output.get(), STDERR_FILENO}},
       .orphan_signal = SIGTERM});
}

void SayHowItWent(const SweepPlan& plan, const Trial& trial, const Exit& exit) {
  const absl::StatusOr<v1::RunStatus> status =
      ReadStoredStatus(RunFolder(plan.folder / trial.name));
  if (exit.clean() && status.ok()) {
    std::cout << trial.name << ": " << Describe(*status) << "\n" << std::flush;
  } else {
    std::cerr << trial.name << " " << exit.ToString() << "; see " << LogOf(plan, trial).string()
              << "\n";
  }
}

absl::Status RunAll(const SweepPlan& plan, const Arguments& arguments,
                    const std::stop_token& stop) {
  std::list<std::pair<size_t, std::unique_ptr<Process>>> running;
  absl::Status status;
  bool stopping = false;
  for (size_t next = 0; !running.empty() || (next < plan.trials.size() && !stopping);) {
    if ((stop.stop_requested() || !status.ok()) && !std::exchange(stopping, true)) {
      for (const auto& [index, process] : running) process->Signal(SIGTERM);
    }
    if (!stopping && next < plan.trials.size() && std::ssize(running) < plan.jobs) {
      const size_t index = next++;
      if (IsComplete(plan.folder / plan.trials[index].name)) continue;
      auto process = Launch(plan, index, arguments);
      status.Update(process.status());
      if (process.ok()) running.emplace_back(index, *std::move(process));
      continue;
    }
    running.remove_if([&](const auto& job) {
      const std::optional<Exit> exit = job.second->Wait(0.05 / static_cast<double>(plan.jobs));
      if (exit && !stopping) SayHowItWent(plan, plan.trials[job.first], *exit);
      return exit.has_value();
    });
  }
  return status;
}

}  // namespace

absl::Status Sweep(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const SweepPlan plan, PlanSweep(arguments));
  GR_RETURN_IF_ERROR(Within("run_dir", MakeFoldersDurably(Disk(), plan.folder)));
  const auto lock = Disk().TryLock(plan.folder / "sweep.lock");
  if (absl::IsAlreadyExists(lock.status()))
    return Invalid("a sweep is already running in ", plan.folder.string());
  GR_RETURN_IF_ERROR(lock.status());
  GR_RETURN_IF_ERROR(NoteRequests(plan));
  const auto left = [&] {
    return std::ranges::count_if(
        plan.trials, [&](const Trial& trial) { return !IsComplete(plan.folder / trial.name); });
  };
  std::cout << "Training " << left() << " of " << plan.trials.size() << " runs, " << plan.jobs
            << " at a time, in " << plan.folder.string() << "\n"
            << std::flush;
  GR_RETURN_IF_ERROR(RunAll(plan, arguments, stop));
  std::cout << "\n" << SweepTable(plan.trials, plan.folder) << "\n";
  if (left() == 0) {
    std::cout << "'greenroom dashboard' draws the runs of a folder.\n";
  } else if (stop.stop_requested()) {
    std::cout << "The same command goes on from here.\n";
  } else {
    return Failed(left(), " of the runs failed; the same command tries them again");
  }
  return absl::OkStatus();
}

}  // namespace greenroom
