#include "cli/supervisor/local_processes.h"

#include "cli/program/program.h"
#include "common/os/clock.h"
#include "envs/python/interpreter.h"

namespace greenroom {
namespace {

using Role = Child::Role;

// An actor that is dismissed first sends what it holds. At the end of a run it holds nothing.
constexpr double kSecondsToLeave = 5;
constexpr double kSecondsToExit = 3;

bool Saves(Role role) { return role == Role::kLearner || role == Role::kShard; }

void AskToStop(Child& child) {
  child.Signal(SIGTERM);
  child.Signal(SIGCONT);
}

}  // namespace

LocalProcesses::LocalProcesses(const RunFolder& folder, const Config& config,
                               const Arguments& train, Path sockets)
    : folder_(std::filesystem::absolute(folder.path())),
      sockets_(std::move(sockets)),
      inline_(train.run_inline),
      seconds_to_close_(config.env.IsPython() ? Interpreter::kSecondsToClose : 0) {
  std::vector<std::string> words = {folder_.config(), "run_dir=" + folder_.path().string(),
                                    "--metrics", train.metrics,
                                    "--trust-code"};  // `train` has seen to that.
  if (train.insecure) words.emplace_back("--insecure");
  if (!train.credentials.empty()) words.push_back("--credentials=" + train.credentials);
  if (!train.advertise.empty()) words.push_back("--advertise=" + train.advertise);
  if (inline_) words.emplace_back("--inline");
  Add(Role::kLearner, "learner", "learner", std::move(words));
  if (inline_) return;
  for (int64_t i = 1; i < config.learners; ++i) {
    Add(Role::kLearner, absl::StrCat("follower-", i), "learner",
        {"--follow", Socket("learner"), "--patience", "0"});
  }
  for (int64_t i = 0; i < config.replay.shards; ++i) {
    AddMember(Role::kShard, absl::StrCat("replay-", i), "replay",
              {"--dir", folder_.path() / "replay" / std::to_string(i)});
  }
  if (config.eval.every_steps > 0) AddMember(Role::kActor, "evaluator", "actor", {"--evaluate"});
  while (actors_ < config.actors) AddActor();
}

absl::Status LocalProcesses::Start() {
  for (Child& child : children_) GR_RETURN_IF_ERROR(child.Start());
  return absl::OkStatus();
}

absl::Status LocalProcesses::SetActors(int64_t count) {
  if (inline_) return absl::OkStatus();
  absl::Status started;
  while (actors_ < count && started.ok()) started = AddActor().Start();
  for (const int64_t kept = started.ok() ? count : actors_ - 1; actors_ > kept; --actors_) {
    AskToStop(children_.back());
    dismissed_.emplace_back(std::move(children_.back()),
                            Now() + kSecondsToLeave + seconds_to_close_);
    children_.pop_back();
  }
  return started;
}

void LocalProcesses::Sweep() {
  dismissed_.remove_if([](auto& entry) { return entry.first.Wait(0) || Now() > entry.second; });
}

// Whoever is late is killed with its Child.
void LocalProcesses::Stop(const std::function<void(const Child&)>& waiting) {
  const double deadline = Now() + kSecondsToExit + seconds_to_close_;
  for (Child& child : children_) AskToStop(child);
  for (Child& child : children_) {
    while (Saves(child.role()) && !child.Wait(kSecondsToExit)) waiting(child);
    child.Wait(deadline - Now());
  }
}

Child& LocalProcesses::Add(Role role, const std::string& name, std::string_view program,
                           std::vector<std::string> words) {
  words.insert(words.begin(), RoleProgram(program));
  // An actor's number may come round again before its last holder has left.
  const std::string socket = role == Role::kActor ? absl::StrCat("actor-", ++sockets_made_) : name;
  words.insert(words.end(), {"--listen", Socket(socket)});
  // Left without its supervisor, a role still saves.
  Command command = {.arguments = std::move(words),
                     .orphan_signal = Saves(role) ? SIGTERM : kKillGroupSignal};
  return children_.emplace_back(role, name, std::move(command), folder_.logs() / (name + ".log"));
}

Child& LocalProcesses::AddMember(Role role, const std::string& name, std::string_view program,
                                 std::vector<std::string> words) {
  words.insert(words.end(), {"--learner", Socket("learner"), "--patience", "0"});
  return Add(role, name, program, std::move(words));
}

Child& LocalProcesses::AddActor() {
  return AddMember(Role::kActor, absl::StrCat("actor-", actors_++), "actor");
}

std::string LocalProcesses::Socket(const std::string& name) const {
  return "unix:" + (sockets_ / name).string();
}

}  // namespace greenroom
