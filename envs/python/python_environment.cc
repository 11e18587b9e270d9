#include "envs/python/python_environment.h"

#include <algorithm>

#include "absl/log/log.h"

#include "common/core/clock.h"
#include "common/core/random.h"
#include "envs/python/worker.h"
#include "envs/python/worker_source.h"

namespace greenroom {
namespace {

constexpr int64_t kNoSeed = -1;

// Each discrete part of the action must be left a choice.
bool AllowsAnAction(const std::vector<Space>& actions, std::span<const uint8_t> mask) {
  for (const Space& leaf : actions) {
    for (const int64_t count :
         leaf.discrete() ? std::span(&leaf.count, 1) : std::span(leaf.counts)) {
      if (std::ranges::count(mask.first(count), 0) == count) return false;
      mask = mask.subspan(count);
    }
  }
  return true;
}

class PythonEnvironment final : public Environment {
 public:
  PythonEnvironment(EnvConfig config, int64_t size, std::stop_token stop)
      : config_(std::move(config)),
        stop_(std::move(stop)),
        seeds_(size, kNoSeed),
        last_seeds_(size) {
    const int64_t workers = std::min(config_.workers, size);
    for (int64_t i = 0; i < workers; ++i) {
      const int64_t first = size * i / workers;
      slots_.push_back({.first = first, .size = size * (i + 1) / workers - first});
    }
  }

  // Lets the workers close side by side.
  ~PythonEnvironment() override {
    for (const Slot& slot : slots_) {
      if (slot.worker) slot.worker->Dismiss();
    }
  }

  absl::Status Start() {
    for (Slot& slot : slots_) GR_RETURN_IF_ERROR(Launch(slot));
    for (const Slot& slot : slots_) GR_RETURN_IF_ERROR(AwaitSpec(slot));
    return absl::OkStatus();
  }

  const EnvSpec& spec() const override { return spec_; }
  int64_t size() const override { return std::ssize(seeds_); }

  // Many simulators hand their seed to code that takes a 32-bit signed integer.
  void Seed(int64_t index, uint64_t seed) override {
    last_seeds_[index] = seed;
    seeds_[index] = static_cast<int64_t>(DeriveSeed({seed}) >> 33);
  }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    std::ranges::fill(result.interrupted, 0);
    for (const Slot& slot : slots_) slot.worker->BeginStep(moves, seeds_, actions);
    for (Slot& slot : slots_) {
      absl::Status status = slot.worker->AwaitStep(result);
      while (!status.ok()) {
        if (absl::IsCancelled(status)) return status;
        if (!slot.budget.Allows(slot.last_worked - slot.launched)) {
          return Failed(config_.name, " failed ", RestartBudget::kMaxDeaths,
                        " times in a row; the last time, ", status.message());
        }
        LOG(WARNING) << config_.name << ": replacing a Python worker, because " << status.message();
        status = Replace(slot, actions, result);
      }
      slot.last_worked = Now();
    }
    for (int64_t i = 0; i < size(); ++i) {
      if (moves[i] == Move::kReset || result.interrupted[i] != 0) seeds_[i] = kNoSeed;
    }
    return spec_.masked() ? CheckMasks(moves, result) : absl::OkStatus();
  }

 private:
  struct Slot {
    int64_t first = 0;
    int64_t size = 0;
    std::unique_ptr<PythonWorker> worker;
    RestartBudget budget;
    double launched = 0;
    double last_worked = 0;
  };

  absl::Status CheckMasks(std::span<const Move> moves, const StepResult& result) const {
    const Column& masks = result.observations.at(kMask);
    const int64_t width = masks.shape()[1];
    for (int64_t i = 0; i < size(); ++i) {
      const bool live =
          moves[i] != Move::kIdle && result.terminated[i] == 0 && result.truncated[i] == 0;
      if (live && !AllowsAnAction(spec_.actions, masks.As<uint8_t>().subspan(i * width, width))) {
        return Failed("the action mask of environment ", i,
                      " allows no action, and its episode has not ended");
      }
    }
    return absl::OkStatus();
  }

  absl::Status Launch(Slot& slot) {
    slot.worker.reset();  // First, for simulators that hold a port or a licence.
    slot.launched = slot.last_worked = Now();
    GR_ASSIGN_OR_RETURN(slot.worker, PythonWorker::Start(config_, slot.first, slot.size, stop_));
    return absl::OkStatus();
  }

  absl::Status AwaitSpec(const Slot& slot) {
    GR_ASSIGN_OR_RETURN(const EnvSpec spec, slot.worker->AwaitSpec());
    if (spec_.actions.empty()) spec_ = spec;
    return CheckCompatible(spec_, spec);
  }

  // Starts new episodes in a new process.
  absl::Status Replace(Slot& slot, const Columns& actions, StepResult& result) {
    GR_RETURN_IF_ERROR(Launch(slot));
    GR_RETURN_IF_ERROR(AwaitSpec(slot));
    for (int64_t i = slot.first; i < slot.first + slot.size; ++i) {
      Seed(i, DeriveSeed({last_seeds_[i]}));
      result.interrupted[i] = 1;
    }
    slot.worker->BeginStep(std::vector(size(), Move::kReset), seeds_, actions);
    return slot.worker->AwaitStep(result);
  }

  const EnvConfig config_;
  const std::stop_token stop_;
  EnvSpec spec_;
  std::vector<Slot> slots_;
  std::vector<int64_t> seeds_;  // For each environment's next reset.
  std::vector<uint64_t> last_seeds_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakePythonEnvironment(const EnvConfig& config,
                                                                   int64_t size,
                                                                   const std::stop_token& stop) {
  // With no interpreter named, the first one that has gymnasium will do.
  std::vector<std::string> interpreters = {config.python};
  if (config.python == EnvConfig().python) {
    interpreters.insert(interpreters.end(), {"python3", kBundledPython});
  }
  absl::Status first_failure;
  for (const std::string& python : interpreters) {
    EnvConfig chosen = config;
    chosen.python = python;
    auto environment = std::make_unique<PythonEnvironment>(std::move(chosen), size, stop);
    absl::Status status = environment->Start();
    if (status.ok()) return environment;
    if (absl::IsCancelled(status)) return status;
    if (!absl::IsNotFound(status) && !absl::IsFailedPrecondition(status)) {
      return Invalid("env ", config.name, ": ", status.message());
    }
    first_failure.Update(status);
  }
  return Invalid("python: ", first_failure.message());
}

}  // namespace greenroom
