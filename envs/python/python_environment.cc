#include "envs/python/python_environment.h"

#include <algorithm>

#include "absl/log/log.h"

#include "common/core/random.h"
#include "common/os/clock.h"
#include "envs/python/worker.h"

namespace greenroom {
namespace {

constexpr int64_t kNoSeed = -1;

class PythonEnvironment final : public Environment {
 public:
  PythonEnvironment(EnvConfig config, int64_t size, std::stop_token stop)
      : config_(std::move(config)), stop_(std::move(stop)) {
    const int64_t workers = std::min(config_.workers, size);
    for (int64_t i = 0; i < workers; ++i)
      slots_.push_back({.share = size * (i + 1) / workers - size * i / workers});
  }

  // Lets the workers close side by side.
  ~PythonEnvironment() override {
    for (const Slot& slot : slots_) {
      if (slot.worker) slot.worker->Dismiss();
    }
  }

  absl::Status Start() {
    for (Slot& slot : slots_) GR_RETURN_IF_ERROR(Launch(slot));
    for (Slot& slot : slots_) {
      slot.first = size();
      GR_RETURN_IF_ERROR(AwaitSpec(slot));
      slot.size = slot.worker->size();
      coupling_ = std::max(coupling_, slot.worker->coupling());
      seeds_.resize(slot.first + slot.size, kNoSeed);
    }
    last_seeds_.resize(size());
    return absl::OkStatus();
  }

  const EnvSpec& spec() const override { return spec_; }
  int64_t size() const override { return std::ssize(seeds_); }
  Coupling coupling() const override { return coupling_; }

  // Many simulators hand their seed to code that takes a 32-bit signed integer.
  void Seed(int64_t index, uint64_t seed) override {
    last_seeds_[index] = seed;
    seeds_[index] = static_cast<int64_t>(DeriveSeed({seed}) >> 33);
  }

  // A worker that has died is replaced in the next Step, by one that has the new options.
  absl::Status SetResetOptions(const Json& options) override {
    if (options == config_.reset_options) return absl::OkStatus();
    config_.reset_options = options;
    for (const Slot& slot : slots_) {
      const absl::Status status = slot.worker->SetResetOptions(options);
      if (absl::IsInvalidArgument(status)) return Within(config_.name, status);
    }
    return absl::OkStatus();
  }

  void KeepGoals() override {
    keeps_goals_ = true;
    for (const Slot& slot : slots_) slot.worker->KeepGoals().IgnoreError();
  }

  absl::StatusOr<Relabelled> Relabel(int64_t index, std::span<const Stretch> all) override {
    return Within(config_.name, slots_[SlotOf(index)].worker->Relabel(index, all, spec_));
  }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    ++rounds_;
    std::ranges::fill(result.interrupted, 0);
    for (const Slot& slot : slots_) slot.worker->BeginStep(moves, seeds_, actions);
    for (Slot& slot : slots_) {
      absl::Status status = slot.worker->AwaitStep(result);
      while (!status.ok()) {
        if (absl::IsCancelled(status) || !config_.replace_workers) return status;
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
    return CheckMasks(spec_, moves, result);  // The worker checks those of a game.
  }

  absl::Status SaveStates(std::span<const int64_t> indices,
                          std::span<std::string> states) override {
    return Exchange(
        indices,
        [&](PythonWorker& worker, const auto& places) { worker.BeginSave(indices, places); },
        [&](PythonWorker& worker, const auto& places) { return worker.AwaitSave(places, states); });
  }

  absl::Status LoadStates(std::span<const int64_t> indices,
                          std::span<const std::string_view> states) override {
    return Exchange(
        indices,
        [&](PythonWorker& worker, const auto& places) {
          worker.BeginLoad(indices, places, states);
        },
        [](PythonWorker& worker, const auto& /*places*/) { return worker.AwaitLoad(); });
  }

  absl::StatusOr<Frame> Render(int64_t index) override {
    return Within(config_.name, slots_[SlotOf(index)].worker->Render(index));
  }

  // The first worker's stand for all. They are means over all steps so far, so they are read again
  // only when there have been enough more to move them.
  std::string WrapperStatistics() override {
    if (rounds_ < next_reading_) return statistics_;
    if (auto read = slots_.front().worker->WrapperStatistics(); read.ok()) {
      statistics_ = *std::move(read);
      next_reading_ = statistics_.empty() ? INT64_MAX : rounds_ + rounds_ / 100 + 1;
    }
    return statistics_;
  }

  void SetWrapperStatistics(const std::string& statistics, bool frozen) override {
    statistics_ = statistics;
    frozen_ = frozen;
    for (const Slot& slot : slots_) GiveStatistics(slot).IgnoreError();
  }

 private:
  struct Slot {
    int64_t share = 0;  // How many environments it is asked for.
    int64_t first = 0;
    int64_t size = 0;
    std::unique_ptr<PythonWorker> worker;
    RestartBudget budget;
    double launched = 0;
    double last_worked = 0;
  };

  // Gives each worker that holds some of `indices` its places in that list, all side by side.
  template <typename Begin, typename Await>
  absl::Status Exchange(std::span<const int64_t> indices, Begin begin, Await await) {
    if (!why_no_states_.empty()) {
      return absl::UnimplementedError(absl::StrCat(config_.name, ": ", why_no_states_));
    }
    std::vector<std::vector<size_t>> places(slots_.size());
    for (size_t k = 0; k < indices.size(); ++k) places[SlotOf(indices[k])].push_back(k);
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (!places[i].empty()) begin(*slots_[i].worker, places[i]);
    }
    absl::Status status;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (!places[i].empty()) status.Update(await(*slots_[i].worker, places[i]));
    }
    return status;
  }

  size_t SlotOf(int64_t index) const {
    CHECK(index >= 0 && index < size());
    return std::ranges::upper_bound(slots_, index, {}, &Slot::first) - slots_.begin() - 1;
  }

  absl::Status Launch(Slot& slot) {
    slot.worker.reset();  // First, for simulators that hold a port or a licence.
    slot.launched = slot.last_worked = Now();
    GR_ASSIGN_OR_RETURN(slot.worker, PythonWorker::Start(config_, slot.share, stop_));
    return absl::OkStatus();
  }

  absl::Status AwaitSpec(const Slot& slot) {
    GR_ASSIGN_OR_RETURN(const EnvSpec spec, slot.worker->AwaitSpec(slot.first));
    if (spec_.actions.empty()) spec_ = spec;
    if (why_no_states_.empty()) why_no_states_ = slot.worker->why_no_states();
    return CheckCompatible(spec_, spec);
  }

  absl::Status GiveStatistics(const Slot& slot) {
    if (statistics_.empty()) return absl::OkStatus();
    return slot.worker->SetWrapperStatistics(statistics_, frozen_);
  }

  // Starts new episodes in a new process.
  absl::Status Replace(Slot& slot, const Columns& actions, StepResult& result) {
    GR_RETURN_IF_ERROR(Launch(slot));
    GR_RETURN_IF_ERROR(AwaitSpec(slot));
    if (slot.worker->size() != slot.size) {
      return Failed("the factory made ", slot.worker->size(), " environments in place of ",
                    slot.size);
    }
    GR_RETURN_IF_ERROR(GiveStatistics(slot));
    if (keeps_goals_) GR_RETURN_IF_ERROR(slot.worker->KeepGoals());
    for (int64_t i = slot.first; i < slot.first + slot.size; ++i) {
      Seed(i, DeriveSeed({last_seeds_[i]}));
      result.interrupted[i] = 1;
    }
    slot.worker->BeginStep(std::vector(size(), Move::kReset), seeds_, actions);
    return slot.worker->AwaitStep(result);
  }

  EnvConfig config_;
  const std::stop_token stop_;
  EnvSpec spec_;
  Coupling coupling_ = Coupling::kNone;
  std::string why_no_states_;
  std::vector<Slot> slots_;
  std::vector<int64_t> seeds_;  // For each environment's next reset.
  std::vector<uint64_t> last_seeds_;
  bool keeps_goals_ = false;

  std::string statistics_;  // Of the wrappers, as last read or set. A new worker starts from them.
  bool frozen_ = false;
  int64_t rounds_ = 0;
  int64_t next_reading_ = 1;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakePythonEnvironment(const EnvConfig& config,
                                                                   int64_t size,
                                                                   const std::stop_token& stop) {
  auto environment = std::make_unique<PythonEnvironment>(config, size, stop);
  absl::Status status = environment->Start();
  if (status.ok()) return environment;
  if (absl::IsCancelled(status)) return status;
  return Invalid(absl::IsFailedPrecondition(status) ? "python" : "env " + config.name, ": ",
                 status.message());
}

}  // namespace greenroom
