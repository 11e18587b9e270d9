#include "learner/module/capture.h"

#include "common/core/random.h"
#include "envs/python/interpreter.h"
#include "policy/module/module.h"

namespace greenroom {
namespace {

constexpr Format kEncoderFormat = {"greenroom.encoder", 1};

Json Request(const Config& config, const EnvSpec& spec) {
  const EncoderOptions& options = config.network.images;
  EnvSpec seen = spec;
  std::erase_if(seen.observations, [](const Space& leaf) { return leaf.name == kMask; });
  std::vector<std::string> added;
  for (const Space& leaf : seen.observations) {
    if ((leaf.name == kAgentIndex && leaf.origin.contains("added")) ||
        (config.env.previous_action && leaf.name.starts_with("obs/previous_action")) ||
        (config.env.previous_reward && leaf.name == "obs/previous_reward"))
      added.push_back(leaf.name);
  }
  // numpy takes a seed of 32 bits.
  const uint64_t seed = DeriveSeed({static_cast<uint64_t>(config.seed), kSeedWeights}) >> 32;
  return {{"factory", options.encoder},
          {"arguments", options.encoder_args},
          {"python_path", config.env.python_path},
          {"pickles", config.env.pickles},
          {"seed", seed},
          {"leaves", ToJson(seen).at("observations")},
          {"added", added},
          {"normalized", InputsOfModule(config, spec).normalized},
          {"frame_stack", config.FrameStack()},
          {"channels", options.channels},
          {"is_screen", config.env.IsAtari()},
          {"operations", ModuleOperations()}};
}

absl::StatusOr<CapturedModule> Capture(const Config& config, const EnvSpec& spec,
                                       const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const auto python, Interpreter::Start(config.env.python, "encoder.capture"));
  const auto receive = [&](size_t parts) -> absl::StatusOr<std::string_view> {
    GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, python->Receive([&] {
      return stop.stop_requested() ? absl::CancelledError("stopped") : absl::OkStatus();
    }));
    if (reply.size() != parts) return Failed("the Python worker gave a reply of the wrong kind");
    return reply.back();
  };
  python->Send({DumpJson(Request(config, spec))});
  GR_ASSIGN_OR_RETURN(const std::string_view attributes, receive(1));
  CapturedModule module;
  GR_ASSIGN_OR_RETURN(const auto weights, ReadJson(attributes, [&](const Json& json) {
                        return WeightsOfModule(module.attributes = json);
                      }));
  for (const ModuleWeight& weight : weights) {
    GR_ASSIGN_OR_RETURN(const std::string_view bytes, receive(2));
    GR_ASSIGN_OR_RETURN(module.weights[weight.name], Column::FromBytes(weight.type, bytes));
  }
  return module;
}

}  // namespace

ModuleInputs InputsOfModule(const Config& config, const EnvSpec& spec) {
  const Json own = config.ToJson().value(config.algorithm_name, Json::object());
  const bool normalizes = own.value("normalize_observations", false);
  ModuleInputs inputs;
  for (const Space& leaf : spec.observations) {
    if (leaf.name == kMask) continue;
    // Whole numbers may be indices.
    const bool real = leaf.type.dtype == DType::kFloat32 && !leaf.origin.contains("dtype");
    (normalizes && real ? inputs.normalized : inputs.raw).push_back(leaf.name);
  }
  return inputs;
}

absl::Status CaptureModule(const EnvSpec& spec, const std::stop_token& stop, Config& config) {
  EncoderOptions& options = config.network.images;
  if (!options.NamesModule() || options.module) return absl::OkStatus();
  absl::StatusOr<CapturedModule> module =
      Within("network.encoder " + options.encoder, Capture(config, spec, stop));
  if (absl::IsFailedPrecondition(module.status())) return Invalid(module.status().message());
  GR_RETURN_IF_ERROR(module.status());
  options.module = std::make_shared<const CapturedModule>(*std::move(module));
  return absl::OkStatus();
}

absl::Status LeaveCapture(const Config& config, const RunFolder& folder) {
  const auto& module = config.network.images.module;
  if (!module || module->weights.empty()) return absl::OkStatus();
  const ArchivePieces file(kEncoderFormat, {{"attributes", DumpJson(module->attributes)}},
                           module->weights);
  return folder.files().WriteDurably(folder.encoder(), file.pieces());
}

absl::Status TakeCapture(const RunFolder& folder, Config& config) {
  EncoderOptions& options = config.network.images;
  if (!options.NamesModule() || !folder.files().Exists(folder.encoder())) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const std::string bytes,
                      folder.files().Read(folder.encoder(), kMaxPolicyBytes));
  GR_ASSIGN_OR_RETURN(Archive archive,
                      Within(folder.encoder().string(), DecodeArchive(kEncoderFormat, bytes)));
  return ReadJson(archive.metadata["attributes"], [&](const Json& attributes) {
    options.module = std::make_shared<const CapturedModule>(attributes, std::move(archive.columns));
    return absl::OkStatus();
  });
}

}  // namespace greenroom
