#include "learner/algorithms/torch_trainer.h"

#include "ATen/ATen.h"
#include "ATen/Parallel.h"
#include "absl/cleanup/cleanup.h"
#include "c10/core/AutogradState.h"

#include "common/data/kernels.h"
#include "common/os/spinner.h"
#include "learner/algorithms/pipeline.h"
#include "learner/cuda/gpu.h"
#include "learner/nn/break_point.h"
#include "learner/nn/dead_units.h"
#include "learner/nn/fused/freed_memory.h"
#include "learner/nn/fused/partner.h"
#include "learner/nn/fused/threads.h"
#include "learner/report/warn.h"
#include "learner/route.h"

namespace greenroom {
namespace {

absl::Status OutOfMemory(const Config& config, std::string_view details) {
  const std::string& name = config.algorithm_name;
  return Failed("the learner's device ran out of memory, with ", name, ".batch_size at ",
                config.ToJson()[name]["batch_size"].dump(), ". Lower that, or ", name, ".",
                RouteOf(config).BatchOption(),
                "; or set precision: bf16, or more learners. LibTorch says: ", details);
}

template <typename Result, typename Body>
Result Guarded(const Config& config, Body body) {
  try {
    return body();
  } catch (const BrokenOff&) {
    return BrokenOffError();
  } catch (const c10::OutOfMemoryError& error) {
    return OutOfMemory(config, error.what_without_backtrace());
  } catch (const c10::Error& error) {
    return Failed("LibTorch: ", error.what_without_backtrace());
  } catch (const std::exception& error) {
    return Failed("LibTorch: ", error.what());
  }
}

// All are settings of each thread.
void SetUpThreads(const Config& config, int threads) {
  SetHasPartner(config.learner.threads != 1 && Spinner::SuitsMachine());
  // Backward passes then stay on this thread, which spares two wake-ups on a GPU.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  at::set_num_threads(threads);
  RunParts(threads, threads, [](const WorkPart& /*part*/) { kernels::FlushDenormals(); });
}

// The whole of each buffer that `tensors` are views of.
Tensors BuffersOf(const TensorMap& tensors) {
  Tensors buffers;
  for (const auto& [name, tensor] : tensors) {
    if (std::ranges::none_of(buffers, [&](const Tensor& x) { return x.is_alias_of(tensor); }))
      buffers.push_back(at::empty({0}, tensor.options()).set_(tensor.storage()));
  }
  return buffers;
}

TensorMap JoinOnHost(std::span<const Columns> parts) {
  TensorMap joined;
  for (const auto& [name, first] : parts.front()) {
    Tensors views;
    for (const Columns& part : parts) views.push_back(View(part.at(name)));
    joined[name] = views.size() == 1 ? views.front() : at::cat(views, 1);
  }
  return joined;
}

class TorchTrainer final : public Trainer {
 public:
  // Without an accelerator, it computes on the CPU.
  TorchTrainer(const Config& config, const Plan& plan, std::shared_ptr<Accelerator> accelerator,
               Peers* peers)
      : accelerator_(std::move(accelerator)),
        collective_(accelerator_ && peers != nullptr ? accelerator_->Join(*peers)
                                                     : std::make_unique<Collective>(peers)),
        workshop_{
            .config = config,
            .plan = plan,
            .device = accelerator_ ? accelerator_->device() : at::kCPU,
            .form = config.learner.fused ? Form::kFused : Form::kPlain,
            .collective = *collective_,
            .random = Random(DeriveSeed({static_cast<uint64_t>(config.seed), kSeedMinibatches}))} {
    MakeNetworks();
    const UpdateDefinition* definition = Registry<UpdateDefinition>::Find(config.algorithm_name);
    TORCH_CHECK(definition != nullptr, config.algorithm_name, " has a plan but no update");
    update_ = definition->make(workshop_);
    Nest("update", update_->State(), state_);
    buffers_ = BuffersOf(state_);
    dead_units_.emplace(plan.networks, state_);
    if (accelerator_) {
      pipeline_ =
          std::make_unique<Pipeline>(*accelerator_, workshop_, *update_, policy_weights_, buffers_);
    }
    // No tape holds a sum over several learners.
    const bool tapes =
        definition->replays == Replays::kEverywhere && config.learner.fused && peers == nullptr;
    if (config.learner.graphs && (accelerator_ || tapes)) StartCapturing();
  }

  std::string device() const override { return workshop_.device.str(); }

  absl::StatusOr<Learned> Learn(std::span<const Columns> parts, int64_t env_steps) override {
    return Guard<absl::StatusOr<Learned>>([&] {
      if (pipeline_) {
        pipeline_->Begin(parts, env_steps);
        return pipeline_->Collect().learned;
      }
      const BreakScope scope(breaks_off_);
      const auto [updates, priorities] = update_->Learn(JoinOnHost(parts), env_steps);
      const Column column = priorities.defined() ? ToColumn(priorities) : Column();
      return Learned{updates, {column.As<float>().begin(), column.As<float>().end()}};
    });
  }

  void BreakOffWhen(const std::function<bool()>& condition) override { breaks_off_ = condition; }

  void FollowChange(const Config& /*config*/) override { workshop_.steps.ForgetTapes(); }

  bool overlaps() const override { return pipeline_ != nullptr; }

  absl::Status Begin(std::span<const Columns> parts, int64_t env_steps) override {
    if (!pipeline_) return Trainer::Begin(parts, env_steps);
    return Guard<absl::Status>([&] {
      pipeline_->Begin(parts, env_steps);
      return absl::OkStatus();
    });
  }

  absl::StatusOr<Collected> Collect() override {
    if (!pipeline_) return Trainer::Collect();
    return Guard<absl::StatusOr<Collected>>([&] { return pipeline_->Collect(); });
  }

  absl::StatusOr<Columns> PolicyWeights() override { return Copy(policy_weights_); }

  absl::StatusOr<MetricValues> TakeMetrics() override {
    return Guard<absl::StatusOr<MetricValues>>([&] {
      // On a GPU it comes back with the next batch's results, so that nothing waits for it.
      if (const Tensor dead = dead_units_->Share(); dead.defined())
        workshop_.metrics.Add("dead_units", dead);
      if (!pipeline_) workshop_.metrics.Receive(workshop_.metrics.Drain());
      MetricValues metrics = workshop_.metrics.Take();
      if (const auto share = workshop_.steps.TakeReplayedShare())
        metrics["replayed_share"] = *share;
      return metrics;
    });
  }

  absl::StatusOr<bool> IsSound() override {
    return Guard<absl::StatusOr<bool>>([&] {
      return std::ranges::all_of(buffers_, [](const Tensor& buffer) {
        if (!buffer.is_cpu() || buffer.scalar_type() != at::kFloat)
          return IsFinite(ToColumn(buffer));
        return kernels::AllFinite({buffer.data_ptr<float>(), static_cast<size_t>(buffer.numel())});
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
    return Guard<absl::Status>([&] {
      const at::NoGradGuard no_gradients;
      for (const auto& [name, tensor] : state_) tensor.copy_(View(state.at(name)));
      return absl::OkStatus();
    });
  }

 private:
  template <typename Result, typename Body>
  Result Guard(Body body) const {
    collective_->SetBusy(true);
    const absl::Cleanup rest = [&] { collective_->SetBusy(false); };
    return Guarded<Result>(workshop_.config, std::move(body));
  }

  void MakeNetworks() {
    const Config& config = workshop_.config;
    const Plan& plan = workshop_.plan;
    Random random(DeriveSeed({static_cast<uint64_t>(config.seed), kSeedWeights}));
    for (const auto& [name, network] : plan.networks) {
      workshop_.networks.try_emplace(
          name, network, random, workshop_.device, accelerator_ ? Form::kPlain : workshop_.form,
          config.precision == "bf16" ? Precision::kBfloat16 : Precision::kFloat32);
      Nest("networks/" + name, workshop_.networks.at(name).parameters().named(), state_);
    }
    const absl::StatusOr<GraphTypes> types = InferTypes(plan.policy);
    TORCH_CHECK(types.ok(), types.status().message());
    for (const auto& [name, type] : types->weights)
      policy_weights_[name] =
          workshop_.networks.at(plan.policy_network).parameters().named().at(name);
  }

  void StartCapturing() {
    Tensors written = buffers_;
    written.push_back(workshop_.metrics.sums());
    for (const auto& [name, network] : workshop_.networks)
      written.push_back(network.parameters().gradients());
    workshop_.steps.StartCapturing(
        {accelerator_.get(), collective_.get(), &workshop_.form, std::move(written)});
  }

  absl::StatusOr<Columns> Copy(const TensorMap& tensors) const {
    return Guard<absl::StatusOr<Columns>>([&] {
      const at::NoGradGuard no_gradients;
      Columns columns;
      for (const auto& [name, tensor] : tensors) columns.emplace(name, ToColumn(tensor));
      return columns;
    });
  }

  std::shared_ptr<Accelerator> accelerator_;
  std::unique_ptr<Collective> collective_;
  Workshop workshop_;
  std::unique_ptr<Update> update_;
  TensorMap state_;
  Tensors buffers_;
  std::optional<DeadUnits> dead_units_;
  TensorMap policy_weights_;
  std::unique_ptr<Pipeline> pipeline_;
  std::function<bool()> breaks_off_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Trainer>> MakeTorchTrainer(const Config& config, const Plan& plan,
                                                          int threads, Peers* peers,
                                                          Accelerator* accelerator) {
  GR_ASSIGN_OR_RETURN(const std::optional<VisibleGpu> gpu,
                      ChooseGpu(config.device, FindCudaSupport));
  return Guarded<absl::StatusOr<std::unique_ptr<Trainer>>>(config, [&] {
    SetUpThreads(config, threads);
    if (config.learner.fused) KeepFreedMemory();
    std::shared_ptr<Accelerator> chosen;
    if (accelerator != nullptr) {
      chosen.reset(accelerator, [](Accelerator* /*borrowed*/) {});
    } else if (gpu) {
      chosen = OpenGpu(gpu->index, {.sizes_vary = config.inference == "learner",
                                    .nccl_timeout_seconds = config.learner.nccl_timeout_seconds});
      Inform(absl::StrCat("device: ", config.device, " is ", chosen->device().str(), ", ",
                          chosen->name()));
    } else if (config.device == "auto") {
      Inform("device: auto is the CPU, since " + (NvidiaDriver::Ask().gpus.empty()
                                                      ? "NVIDIA's driver shows no GPU"
                                                      : FindCudaSupport().fault));
    }
    return std::make_unique<TorchTrainer>(config, plan, std::move(chosen), peers);
  });
}

}  // namespace greenroom
