#include "learner/inference/torch_engine.h"

#include "ATen/ATen.h"
#include "c10/core/StreamGuard.h"

#include "learner/cuda/gpu.h"
#include "learner/nn/network.h"

namespace greenroom {
namespace {

std::vector<std::string> NamesOf(const Schema& schema) {
  const auto names = std::views::keys(schema);
  return {names.begin(), names.end()};
}

// Its weights are not learned, and start as zeros.
NetworkPlan PlanOf(const PolicyDescription& policy) {
  const absl::StatusOr<GraphTypes> types = InferTypes(policy);
  TORCH_CHECK(types.ok(), types.status().message());
  NetworkPlan plan = {.inputs = policy.Inputs(), .graph = policy.graph};
  for (const auto& [name, type] : types->weights) {
    plan.weights[name] = {WeightRule::Kind::kStatistic, 0};
  }
  return plan;
}

// Actors stand still while they wait, so it has priority over the update's.
std::optional<c10::Stream> OwnStream(at::Device device) {
  if (device.is_cpu()) return std::nullopt;
  return PriorityStream(device);
}

template <typename Result, typename Body>
Result Guarded(Body body) {
  try {
    return body();
  } catch (const c10::OutOfMemoryError& error) {
    return Failed("the device is out of memory; lower learner.inference_batch or envs_per_actor: ",
                  error.what_without_backtrace());
  } catch (const c10::Error& error) {
    return Failed("LibTorch: ", error.what_without_backtrace());
  } catch (const std::exception& error) {
    return Failed("LibTorch: ", error.what());
  }
}

class TorchEngine final : public InferenceEngine {
 public:
  TorchEngine(const PolicyDescription& policy, const Schema& outputs, at::Device device, Form form)
      : device_(device),
        stream_(OwnStream(device)),
        inputs_(NamesOf(policy.Inputs())),
        outputs_(NamesOf(outputs)) {
    const c10::OptionalStreamGuard on_stream(stream_);
    Random unused;
    const Network network(PlanOf(policy), unused, device, form);
    weights_ = network.parameters().named();
    forward_ = network.Compile(inputs_, outputs_, Network::Weights::kFrozen);
  }

  absl::Status Load(const Columns& weights) override {
    return OnStream<absl::Status>([&] {
      for (const auto& [name, tensor] : weights_) tensor.copy_(View(weights.at(name)));
      return absl::OkStatus();
    });
  }

  absl::StatusOr<Columns> Run(std::span<const Columns* const> parts) override {
    return OnStream<absl::StatusOr<Columns>>([&] {
      Tensors inputs;
      inputs.reserve(inputs_.size());
      for (const std::string& name : inputs_) inputs.push_back(Join(parts, name));
      const Tensors results = forward_(inputs);
      Columns outputs;
      for (size_t i = 0; i < results.size(); ++i)
        outputs.emplace(outputs_[i], ToColumn(results[i]));
      return outputs;
    });
  }

 private:
  template <typename Result, typename Body>
  Result OnStream(Body body) const {
    return Guarded<Result>([&] {
      const at::NoGradGuard no_gradients;
      const c10::OptionalStreamGuard on_stream(stream_);
      return body();
    });
  }

  // Images cross to a GPU as bytes, from pinned memory.
  Tensor Join(std::span<const Columns* const> parts, const std::string& name) const {
    Tensors views;
    views.reserve(parts.size());
    for (const Columns* part : parts) views.push_back(View(part->at(name)));
    if (device_.is_cpu()) return views.size() == 1 ? views.front() : at::cat(views);
    Shape shape = views.front().sizes().vec();
    shape.front() = 0;
    for (const Tensor& view : views) shape.front() += view.size(0);
    Tensor pinned = at::empty(shape, views.front().options().pinned_memory(true));
    return at::cat_out(pinned, views).to(device_, pinned.scalar_type(), /*non_blocking=*/true);
  }

  const at::Device device_;
  const std::optional<c10::Stream> stream_;
  const std::vector<std::string> inputs_;
  const std::vector<std::string> outputs_;
  TensorMap weights_;
  Function forward_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<InferenceEngine>> MakeTorchEngine(bool fused,
                                                                 const PolicyDescription& policy,
                                                                 const Schema& outputs,
                                                                 const std::string& device) {
  return Guarded<absl::StatusOr<std::unique_ptr<InferenceEngine>>>([&] {
    const at::Device chosen(device);
    return std::make_unique<TorchEngine>(policy, outputs, chosen,
                                         fused && chosen.is_cpu() ? Form::kFused : Form::kPlain);
  });
}

}  // namespace greenroom
