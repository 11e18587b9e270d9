#include "learner/algorithms/torch_trainer.h"

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include "ATen/ATen.h"
#include "ATen/Parallel.h"

#include "common/core/kernels.h"
#include "learner/algorithms/update.h"

namespace greenroom {
namespace {

template <typename Result, typename Body>
Result Guarded(Body body) {
  try {
    return body();
  } catch (const c10::Error& error) {
    return Failed("LibTorch: ", error.what_without_backtrace());
  } catch (const std::exception& error) {
    return Failed("LibTorch: ", error.what());
  }
}

int GpuCount() { return at::hasCUDA() ? static_cast<int>(at::getNumGPUs()) : 0; }

at::Device ChooseDevice(const std::string& name) {
  if (name != "auto") return {name};
  return GpuCount() > 0 ? at::kCUDA : at::kCPU;
}

// Both are settings of each thread.
void SetUpThreads(int threads) {
  at::set_num_threads(threads);
  at::parallel_for(0, threads, 1,
                   [](int64_t /*begin*/, int64_t /*end*/) { kernels::FlushDenormals(); });
}

// Each update frees and allocates the same large tensors. Left to itself, glibc returns their pages
// to the kernel every time, and then faults them in again.
void KeepFreedMemory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
}

class TorchTrainer final : public Trainer {
 public:
  TorchTrainer(const Config& config, const Plan& plan, at::Device device, Peers* peers)
      : collective_(peers),
        workshop_{
            .config = config,
            .plan = plan,
            .device = device,
            .form = config.learner.fused && device.is_cpu() ? Form::kFused : Form::kPlain,
            .collective = collective_,
            .random = Random(DeriveSeed({static_cast<uint64_t>(config.seed), kSeedMinibatches}))} {
    Random random(DeriveSeed({static_cast<uint64_t>(config.seed), kSeedWeights}));
    for (const auto& [name, network_plan] : plan.networks) {
      const Network& network =
          workshop_.networks.try_emplace(name, network_plan, random, device, workshop_.form)
              .first->second;
      Nest("networks/" + name, network.parameters().named(), state_);
    }
    const absl::StatusOr<GraphTypes> types = InferTypes(plan.policy);
    TORCH_CHECK(types.ok(), types.status().message());
    for (const auto& [name, type] : types->weights) {
      policy_weights_[name] =
          workshop_.networks.at(plan.policy_network).parameters().named().at(name);
    }
    const UpdateDefinition* definition = Registry<UpdateDefinition>::Find(config.algorithm_name);
    TORCH_CHECK(definition != nullptr, config.algorithm_name, " has a plan but no update");
    update_ = definition->make(workshop_);
    Nest("update", update_->State(), state_);
  }

  std::string device() const override { return workshop_.device.str(); }

  absl::StatusOr<Learned> Learn(std::span<const Columns> parts, int64_t env_steps) override {
    return Guarded<absl::StatusOr<Learned>>([&] {
      TensorMap joined;
      for (const auto& [name, first] : parts.front()) {
        Tensors views;
        for (const Columns& part : parts) views.push_back(View(part.at(name)));
        joined[name] = (views.size() == 1 ? views.front() : at::cat(views, 1)).to(workshop_.device);
      }
      const auto [updates, priorities] = update_->Learn(joined, env_steps);
      const Column column = priorities.defined() ? ToColumn(priorities) : Column();
      return Learned{updates, {column.As<float>().begin(), column.As<float>().end()}};
    });
  }

  absl::StatusOr<Columns> PolicyWeights() override { return Copy(policy_weights_); }

  absl::StatusOr<MetricValues> TakeMetrics() override {
    return Guarded<absl::StatusOr<MetricValues>>([&] { return workshop_.metrics.Take(); });
  }

  absl::StatusOr<bool> IsSound() override {
    return Guarded<absl::StatusOr<bool>>([&] {
      return std::ranges::all_of(state_, [](const auto& named) {
        const Tensor& tensor = named.second;
        if (tensor.is_cpu() && tensor.scalar_type() == at::kFloat && tensor.is_contiguous()) {
          return kernels::AllFinite(
              {tensor.data_ptr<float>(), static_cast<size_t>(tensor.numel())});
        }
        return IsFinite(ToColumn(tensor));
      });
    });
  }

  absl::StatusOr<Columns> Save() override {
    GR_ASSIGN_OR_RETURN(Columns state, Copy(state_));
    state["random"] = SaveRandom({&workshop_.random, 1});
    return state;
  }

  absl::Status Restore(const Columns& state) override {
    GR_ASSIGN_OR_RETURN(const Columns present, Save());
    GR_RETURN_IF_ERROR(CheckColumns(state, SchemaOf(present)));
    RestoreRandom(state.at("random"), {&workshop_.random, 1});
    return Guarded<absl::Status>([&] {
      const at::NoGradGuard no_gradients;
      for (const auto& [name, tensor] : state_) tensor.copy_(View(state.at(name)));
      return absl::OkStatus();
    });
  }

 private:
  static absl::StatusOr<Columns> Copy(const TensorMap& tensors) {
    return Guarded<absl::StatusOr<Columns>>([&] {
      const at::NoGradGuard no_gradients;
      Columns columns;
      for (const auto& [name, tensor] : tensors) columns.emplace(name, ToColumn(tensor));
      return columns;
    });
  }

  Collective collective_;
  Workshop workshop_;
  std::unique_ptr<Update> update_;
  TensorMap state_;
  TensorMap policy_weights_;
};

}  // namespace

absl::Status CheckDeviceExists(const std::string& device) {
  return Guarded<absl::Status>([&] {
    const at::Device chosen = ChooseDevice(device);
    if (chosen.is_cpu() || std::max<int>(chosen.index(), 0) < GpuCount()) return absl::OkStatus();
    return Invalid("device: there is no ", device, "; LibTorch finds ", GpuCount(), " GPUs here");
  });
}

absl::StatusOr<std::unique_ptr<Trainer>> MakeTorchTrainer(const Config& config, const Plan& plan,
                                                          int threads, Peers* peers) {
  GR_RETURN_IF_ERROR(CheckDeviceExists(config.device));
  return Guarded<absl::StatusOr<std::unique_ptr<Trainer>>>([&] {
    SetUpThreads(threads);
    KeepFreedMemory();
    return std::make_unique<TorchTrainer>(config, plan, ChooseDevice(config.device), peers);
  });
}

}  // namespace greenroom
