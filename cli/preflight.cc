#include "cli/preflight.h"

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"

#include "common/core/machine.h"
#include "common/core/random.h"
#include "learner/warm_start.h"

namespace greenroom {

absl::StatusOr<Preflight> RunPreflight(const Config& config, const std::stop_token& stop,
                                       Placement placement) {
  const bool here = placement == Placement::kHere;
  if (here && config.device.starts_with("cuda") && GREENROOM_HAS_CUDA == 0) {
    return Invalid(
        "device: ", config.device,
        " needs a LibTorch with CUDA, and this build's has none; ./run build --cuda makes one");
  }
  // Two in one process show a simulator that allows only one.
  EnvConfig probe = config.env;
  probe.workers = 1;
  GR_ASSIGN_OR_RETURN(
      auto environment,
      MakeEnvironment(probe, config.envs_per_actor > config.env.workers ? 2 : 1, stop));
  Preflight result = {.spec = environment->spec()};
  if (config.eval.every_steps > 0 && !config.eval.env_args.empty()) {
    environment = nullptr;  // A simulator may allow only one at a time.
    GR_ASSIGN_OR_RETURN(
        environment, Within("eval.env_args", MakeEnvironment(config.EvalEnvironment(), 1, stop)));
    GR_RETURN_IF_ERROR(Within("eval.env_args", CheckCompatible(result.spec, environment->spec())));
  }
  GR_ASSIGN_OR_RETURN(const Plan plan, config.algorithm->MakePlan(config, result.spec));
  GR_ASSIGN_OR_RETURN(result.memory, EstimateMemory(config, plan));
  const MemoryNeeds& memory = result.memory;
  result.total_memory =
      memory.learner + memory.replay + static_cast<double>(config.actors) * memory.actor;
  GR_RETURN_IF_ERROR(CheckFits(config, memory, result.total_memory,
                               here ? static_cast<double>(AvailableMemory()) : INFINITY));
  return result;
}

absl::Status CheckWarmStart(const Config& config) {
  return config.init_from.empty() ? absl::OkStatus() : LoadWarmStart(config.init_from).status();
}

RunFolder ChooseRunFolder(const Config& config) {
  if (!config.run_dir.empty()) return RunFolder(config.run_dir);
  std::string name = config.env.name.substr(config.env.name.rfind(':') + 1);
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }, '-');
  // Runs that start in the same second differ in the last part.
  absl::StrAppend(&name, "-", config.algorithm_name,
                  absl::FormatTime("-%Y%m%d-%H%M%S-", absl::Now(), absl::LocalTimeZone()),
                  absl::Hex(UniqueId() >> 48, absl::kZeroPad4));
  return RunFolder(Path("runs") / name);
}

absl::Status CheckCanResume(const Config& config, const RunFolder& folder) {
  GR_RETURN_IF_ERROR(folder.Check());
  GR_ASSIGN_OR_RETURN(const Config stored, Config::Load(folder.config(), {}, folder.files()));
  return Within(folder.path().string(), config.CheckCanResume(stored));
}

}  // namespace greenroom
