#include "cli/preflight/preflight.h"

#include <sys/mman.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"

#include "actor/chunks/hindsight.h"
#include "actor/games/matches.h"
#include "actor/search/searcher.h"
#include "cli/program/program.h"
#include "common/core/random.h"
#include "common/core/text.h"
#include "common/os/descriptor.h"
#include "common/os/machine.h"
#include "common/os/process.h"
#include "learner/cuda/device.h"
#include "learner/data/demonstrations.h"
#include "learner/encoder.h"
#include "learner/preset.h"
#include "learner/run_plan.h"
#include "learner/stages.h"
#include "learner/store/checkpoints.h"
#include "learner/store/warm_start.h"

namespace greenroom {
namespace {

// Only the learner links LibTorch.
absl::StatusOr<CudaSupport> AskLearner() {
  constexpr double kSecondsToAnswer = 300;  // LibTorch may have to come from a slow disk.
  const Descriptor answer(memfd_create("greenroom", MFD_CLOEXEC));
  GR_ASSIGN_OR_RETURN(const auto learner,
                      Process::Start({.arguments = {RoleProgram("learner"), "--cuda-support"},
                                      .descriptors = {{answer.get(), STDOUT_FILENO}}}));
  const std::optional<Exit> exit = learner->Wait(kSecondsToAnswer);
  if (!exit || !exit->clean())
    return Failed("asked about the GPU, the learner ", exit ? exit->ToString() : "did not answer");
  GR_ASSIGN_OR_RETURN(const std::string text,
                      Disk().Read(absl::StrCat("/proc/self/fd/", answer.get()), 1 << 20));
  return ReadJson(text, [](const Json& json) -> absl::StatusOr<CudaSupport> {
    return CudaSupport{json.at("wanted").get<bool>(), json.at("fault").get<std::string>()};
  });
}

std::string DescribeNetworks(const Plan& plan) {
  if (!plan.lineup) return DescribeNetwork(plan);
  std::vector<std::string> parts;
  for (const Plan* own : plan.All()) {
    const auto& [name, agents] = plan.lineup->policies[parts.size()];
    parts.push_back(
        absl::StrCat("'", Excerpt(name), "', for ", agents.size(),
                     agents.size() == 1 ? " agent: " : " agents: ", DescribeNetwork(*own)));
  }
  return absl::StrJoin(parts, ". ");
}

absl::Status CheckHindsight(const Config& config, const Plan& plan, Environment& environment,
                            const std::stop_token& stop) {
  if (plan.chunk.hindsight == 0) return absl::OkStatus();
  if (environment.spec().goals) {
    const absl::Status status = CheckGoals(environment, config.env.info_count(), stop);
    return status.ok() || absl::IsCancelled(status) ? status : Invalid(status.message());
  }
  return Invalid(
      "replay.hindsight needs one agent in environments that are not a vector, with "
      "compute_reward, "
      "and with an achieved_goal and a desired_goal of one shape; the policy must see the latter");
}

// A mistake in a late stage should not wait for its turn to show.
absl::Status CheckResetOptions(const Config& config, Environment& environment) {
  GR_ASSIGN_OR_RETURN(const auto stages, ReadStages(config.curriculum, config.env));
  if (stages.empty() && config.EvalEnvironment().reset_options.empty()) return absl::OkStatus();
  const EnvSpec& spec = environment.spec();
  StepResult result(spec, environment.size(), config.env.info_count());
  const auto reset = [&](std::string_view key, const Json& options) {
    absl::Status status = environment.SetResetOptions(options);
    if (status.ok()) {
      status = environment.Step(std::vector(environment.size(), Move::kReset),
                                AllocateBatch(spec.actions, environment.size()), result);
    }
    return status.ok() || absl::IsCancelled(status) ? status : Invalid(key, ": ", status.message());
  };
  GR_RETURN_IF_ERROR(reset("reset_options", config.env.reset_options));
  for (size_t i = 0; i < stages.size(); ++i)
    GR_RETURN_IF_ERROR(reset(absl::StrCat("curriculum, stage ", i + 1), stages[i].reset_options));
  return reset("eval.reset_options", config.EvalEnvironment().reset_options);
}

struct Planned {
  EnvSpec spec;
  Plan plan;
};

absl::StatusOr<Planned> PlanForData(Config& config, const std::stop_token& stop,
                                    const PolicyFile* stored) {
  GR_ASSIGN_OR_RETURN(const EnvSpec spec, stored != nullptr ? stored->EnvironmentSpec()
                                                            : Demonstrations::Spaces(config, stop));
  GR_RETURN_IF_ERROR(SettlePreset(spec, config));
  GR_ASSIGN_OR_RETURN(Plan plan, PlanRun(config, spec, stored, stop));
  return Planned{spec, std::move(plan)};
}

absl::StatusOr<Planned> PlanForEnvironment(Config& config, const std::stop_token& stop, bool here,
                                           const PolicyFile* stored) {
  // Two in one process show a simulator that allows only one.
  EnvConfig probe = config.env;
  probe.workers = 1;
  probe.replace_workers = false;
  GR_ASSIGN_OR_RETURN(
      auto environment,
      MakeEnvironment(probe, config.envs_per_actor > config.env.workers ? 2 : 1, stop));
  const EnvSpec spec = environment->spec();
  if (stored != nullptr) GR_RETURN_IF_ERROR(CheckCompatible(stored->EnvironmentSpec(), spec));
  GR_RETURN_IF_ERROR(SuitEnvironment(*environment, stop, config));
  GR_ASSIGN_OR_RETURN(Plan plan, PlanRun(config, spec, stored, stop));
  GR_ASSIGN_OR_RETURN(const auto opponent,
                      Within("eval.against", LoadOpponent(here ? config.EvalOpponent() : "")));
  if (opponent) GR_RETURN_IF_ERROR(Within("eval.against", CheckCanOppose(*opponent, *plan.lineup)));
  if (!plan.chunk.search.empty()) {
    GR_RETURN_IF_ERROR(CheckSearchable(*environment, probe.info_count()));
  }
  GR_RETURN_IF_ERROR(CheckHindsight(config, plan, *environment, stop));
  GR_RETURN_IF_ERROR(CheckResetOptions(config, *environment));
  if (config.eval.every_steps > 0 && !config.eval.env_args.empty()) {
    environment = nullptr;  // A simulator may allow only one at a time.
    GR_ASSIGN_OR_RETURN(
        environment, Within("eval.env_args", MakeEnvironment(config.EvalEnvironment(), 1, stop)));
    GR_RETURN_IF_ERROR(Within("eval.env_args", CheckCompatible(spec, environment->spec())));
  }
  return Planned{spec, std::move(plan)};
}

}  // namespace

// Where sides compete, the mean of all returns is no measure of skill.
absl::Status SuitEnvironment(Environment& environment, const std::stop_token& stop,
                             Config& config) {
  GR_RETURN_IF_ERROR(SettlePreset(environment.spec(), config));
  if (!environment.spec().game || config.eval.against != "auto") return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const Lineup lineup, config.agents.LineupFor(*environment.spec().game));
  if (lineup.sides.size() < 2) return Amend("eval.against=self", config);
  if (lineup.game.constant_sum || !config.agents.teams.empty())
    return Amend("eval.against=random", config);
  GR_ASSIGN_OR_RETURN(const GameCheckup found,
                      RunGameCheckup(environment, config.env.info_count(), stop));
  return Amend(found.constant_sum ? "eval.against=random" : "eval.against=self", config);
}

absl::StatusOr<Preflight> RunPreflight(Config& config, const std::stop_token& stop,
                                       Placement placement, const PolicyFile* stored) {
  GR_RETURN_IF_ERROR(config.CheckKeepsLearning());
  const bool here = placement == Placement::kHere;
  GR_ASSIGN_OR_RETURN(const auto gpu, ChooseGpu(here ? config.device : "cpu", AskLearner));
  GR_ASSIGN_OR_RETURN(const Planned planned, config.env.name.empty()
                                                 ? PlanForData(config, stop, stored)
                                                 : PlanForEnvironment(config, stop, here, stored));
  const Plan& plan = planned.plan;
  Preflight result = {.spec = planned.spec, .network = DescribeNetworks(plan)};
  GR_ASSIGN_OR_RETURN(result.memory,
                      EstimateMemory(config, plan, gpu || config.device.starts_with("cuda")));
  if (here && !config.demonstrations.empty()) {
    GR_ASSIGN_OR_RETURN(const Demonstrations data, Demonstrations::Check(config, plan, stop));
    result.data = data.ToString();
    result.memory.learner += static_cast<double>(data.bytes);
  }
  const MemoryNeeds& memory = result.memory;
  result.total_memory =
      memory.learner + memory.replay + static_cast<double>(config.actors) * memory.actor;
  GR_RETURN_IF_ERROR(CheckFits(config, memory, result.total_memory,
                               here ? static_cast<double>(AvailableMemory()) : INFINITY));
  // Each of several learners has only its share of a batch, which the estimate does not know.
  if (gpu && config.learners == 1 && memory.gpu > static_cast<double>(gpu->bytes)) {
    return Invalid("the run needs ", FormatBytes(memory.gpu), " on the GPU, which has ",
                   FormatBytes(static_cast<double>(gpu->bytes)), "; lower network.hidden, or ",
                   config.algorithm_name, ".batch_size");
  }
  return result;
}

absl::Status CheckWarmStart(Config& config) {
  if (config.init_from.empty()) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const Checkpoint source, LoadWarmStart(config.init_from));
  SuitWarmStart(source, config);
  return PlanWarmUp(source, config);
}

RunFolder ChooseRunFolder(const Config& config) {
  if (!config.run_dir.empty()) return RunFolder(config.run_dir);
  std::string name =
      config.env.name.empty() ? "data" : config.env.name.substr(config.env.name.rfind(':') + 1);
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }, '-');
  // Runs that start in the same second differ in the last part.
  absl::StrAppend(&name, "-", config.algorithm_name,
                  absl::FormatTime("-%Y%m%d-%H%M%S-", absl::Now(), absl::LocalTimeZone()),
                  absl::Hex(UniqueId() >> 48, absl::kZeroPad4));
  return RunFolder(Path("runs") / name);
}

absl::Status CheckCanResume(const Config& config, const RunFolder& folder) {
  GR_RETURN_IF_ERROR(folder.Check());
  GR_RETURN_IF_ERROR(CheckpointStore(folder).CheckNotLost());
  GR_ASSIGN_OR_RETURN(const Config stored, Config::Load(folder.config(), {}, folder.files()));
  return Within(folder.path().string(), config.CheckCanResume(stored));
}

}  // namespace greenroom
