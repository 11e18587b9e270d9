#include "cli/preflight.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"

#include "actor/search/searcher.h"
#include "common/core/machine.h"
#include "common/core/random.h"
#include "learner/group/hardware.h"
#include "learner/warm_start.h"

namespace greenroom {
namespace {

// It asks the driver, since only the learner links LibTorch.
absl::Status CheckGpu(const std::string& device) {
  std::string_view rest = device;
  if (!absl::ConsumePrefix(&rest, "cuda")) return absl::OkStatus();
  if (GREENROOM_HAS_CUDA == 0) {
    return Invalid(
        "device: ", device,
        " needs a LibTorch with CUDA, and this build's has none; ./run build --cuda makes one");
  }
  size_t index = 0;
  const size_t count = Hardware::Find(1, /*cuda=*/true).gpus.size();
  if ((rest.empty() || absl::SimpleAtoi(rest.substr(1), &index)) && index < count)
    return absl::OkStatus();
  return Invalid("device: ", device, " is not there, since NVIDIA's driver shows ", count,
                 count == 1 ? " GPU" : " GPUs",
                 "; see nvidia-smi and CUDA_VISIBLE_DEVICES, or set device: auto");
}

}  // namespace

absl::StatusOr<Preflight> RunPreflight(const Config& config, const std::stop_token& stop,
                                       Placement placement) {
  const bool here = placement == Placement::kHere;
  if (here) GR_RETURN_IF_ERROR(CheckGpu(config.device));
  // Two in one process show a simulator that allows only one.
  EnvConfig probe = config.env;
  probe.workers = 1;
  GR_ASSIGN_OR_RETURN(
      auto environment,
      MakeEnvironment(probe, config.envs_per_actor > config.env.workers ? 2 : 1, stop));
  Preflight result = {.spec = environment->spec()};
  GR_ASSIGN_OR_RETURN(const Plan plan, config.algorithm->MakePlan(config, result.spec));
  if (!plan.chunk.search.empty()) {
    GR_RETURN_IF_ERROR(CheckSearchable(*environment, std::ssize(probe.log_info)));
  }
  if (config.eval.every_steps > 0 && !config.eval.env_args.empty()) {
    environment = nullptr;  // A simulator may allow only one at a time.
    GR_ASSIGN_OR_RETURN(
        environment, Within("eval.env_args", MakeEnvironment(config.EvalEnvironment(), 1, stop)));
    GR_RETURN_IF_ERROR(Within("eval.env_args", CheckCompatible(result.spec, environment->spec())));
  }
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
