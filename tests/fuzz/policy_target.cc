// The input is a policy file. Chance cannot get a change past its checksum, so an input that starts
// with '{' is instead the file's "spaces", "policy" and "environment", a line each, and then any
// "lineup". It is given weights that fit, and a checksum.
#include "absl/log/check.h"
#include "absl/strings/str_split.h"

#include "common/data/json_numbers.h"
#include "common/data/safetensors.h"
#include "learner/config.h"
#include "policy/acting/actions.h"
#include "policy/acting/local_policy.h"
#include "policy/file/one_agent.h"
#include "policy/module/module.h"
#include "tests/fuzz/target.h"

namespace greenroom {
namespace {

constexpr Format kFormat = {"greenroom.policy", 1};
constexpr size_t kMaxBytesWorthRunning = 1 << 15;

constexpr std::string_view kModule =
    R"({"incarnation": 1, "number": 0, "heads": [{"distribution": "categorical", )"
    R"("parameters": ["y"]}], "graph": [{"op": "module", "inputs": ["obs"], "outputs": ["y"], )"
    R"("attributes": {"source": "python:a:B", "inputs": 1, "features": 3, "row_bytes": 12, )"
    R"("dropouts": ["c"], "weights": [{"name": "w", "dtype": "float32", "shape": [3, 2], )"
    R"("learned": true}], "calls": [{"op": "aten::linear", "results": 1, "arguments": )"
    R"({"input": {"value": 0}, "weight": {"value": 1}}}], "result": 2, "onnx": ""}}]})";

void Fill(Columns& columns) {
  Random random(1);
  for (auto& [name, column] : columns) {
    if (column.dtype() != DType::kFloat32) continue;
    for (float& value : column.As<float>()) value = static_cast<float>(random.Uniform(0.1, 0.5));
  }
}

absl::StatusOr<Columns> FittingWeights(const Metadata& metadata) {
  GR_ASSIGN_OR_RETURN(const EnvSpec spec, ParseEnvSpec(metadata.at("spaces")));
  return ReadJson(metadata.at("policy"), [&](const Json& json) -> absl::StatusOr<Columns> {
    Graph graph;
    for (const Json& node : json.at("graph")) {
      graph.push_back(
          {node.at("op"), node.at("inputs"), node.at("outputs"), node.at("attributes")});
    }
    const auto within = [&](const char* key, int64_t low, int64_t high) {
      return json.contains(key) ? std::clamp(IntegerAt(json, key).value_or(low), low, high) : low;
    };
    const PolicyDescription shape = {.spec = spec,
                                     .frame_stack = within("frame_stack", 1, kMaxFrameStack),
                                     .state_size = within("state_size", 0, 1 << 20)};
    GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(graph, shape.Inputs()));
    Columns weights =
        Allocate(ByteCount(types.weights) <= kMaxBytesWorthRunning ? types.weights : Schema());
    Fill(weights);
    return weights;
  });
}

std::string Assemble(std::string_view input) {
  std::vector<std::string> lines = absl::StrSplit(input, absl::MaxSplits('\n', 3));
  lines.resize(4);
  Metadata metadata = {{"spaces", lines[0]}, {"policy", lines[1]}, {"environment", lines[2]}};
  if (lines[3].starts_with('{')) metadata["lineup"] = lines[3];
  return EncodeArchive(kFormat, metadata, FittingWeights(metadata).value_or(Columns()));
}

void Act(const std::shared_ptr<const PolicyFile>& file, LocalPolicy::Mode mode) {
  constexpr int64_t kBatch = 3;
  const EnvSpec& spec = file->description.spec;
  LocalPolicy policy(kBatch, mode);
  CHECK_OK(policy.Load(file));
  Columns observations = Allocate(Batched(SchemaOf(spec.observations), {kBatch}));
  Fill(observations);
  Columns actions = Allocate(Batched(SchemaOf(spec.actions), {kBatch}));
  CHECK_OK(policy.Act(observations, {}));
  ToEnvironmentActions(spec.actions,
                       *policy.Act(observations, std::array<uint8_t, kBatch>{0, 1, 0}).value(),
                       actions);
  for (const Space& space : spec.actions) {
    if (!space.discrete()) continue;
    for (const int64_t action : actions.at(space.name).As<int64_t>()) {
      CHECK(action >= space.start && action < space.start + space.count) << action;
    }
  }
}

absl::Status Run(std::string_view input) {
  GR_ASSIGN_OR_RETURN(PolicyFile decoded,
                      DecodePolicy(input.starts_with('{') ? Assemble(input) : input));
  const auto file = std::make_shared<const PolicyFile>(std::move(decoded));
  CHECK_OK(DecodePolicy(EncodePolicy(*file)));
  if (file->lineup) {
    const int64_t agent = file->lineup->policies.back().agents.back();
    CHECK_OK(PolicyOfAgent(*file, file->lineup->game.agents[agent].name));
  }
  // What a module does is ONNX Runtime's to check.
  if (FindModule(file->description.graph) == nullptr &&
      ByteCount(InferTypes(file->description).value().values) <= kMaxBytesWorthRunning) {
    Act(file, LocalPolicy::Mode::kSample);
    Act(file, LocalPolicy::Mode::kLikeliest);
  }
  return EnvConfig::FromYaml(file->environment).status();
}

// Adds the policy that a run of `yaml` would publish, in both forms.
void AddSeeds(const std::string& name, const std::string& yaml, const EnvSpec& spec, Seeds& seeds) {
  const Setting small = ParseYaml("{env: cartpole, network: {hidden: [3]}}", name).value();
  const Config config = Config::FromSettings({small, ParseYaml(yaml, name).value()}).value();
  PolicyFile file = {.description = config.algorithm->MakePlan(config, spec).value().policy,
                     .environment = config.env.ToYaml()};
  if (name == "residual") {  // Only critics have this op, but a file may.
    const std::string output = file.description.heads.front().parameters.front();
    file.description.graph.push_back({"add_relu", {output, output}, {"sum"}});
  }
  file.weights = Allocate(InferTypes(file.description).value().weights);
  Fill(file.weights);
  seeds[name] = EncodePolicy(file);
  Metadata metadata = DecodeArchive(kFormat, seeds[name]).value().metadata;
  seeds[name + "-parts"] = absl::StrCat(metadata["spaces"], "\n", metadata["policy"], "\nenv: a\n");
}

Seeds MakeSeeds() {
  const Space vector = Space::Box(kObservation, {-1, -INFINITY}, {1, INFINITY});
  const Space cell = Space::Discrete(kObservation, 5, -1);
  const Space image = {
      .name = kObservation, .type = {DType::kUint8, {2, 3}}, .low = {0}, .high = {255}};
  const Space choice = Space::Discrete(kAction, 3, 1);
  const Space torque = Space::Box(kAction, {-2, 0}, {2, 1});
  Seeds seeds = {{"stored", FilesUnder("tests/data/run-v1").at("policy.safetensors")}};
  AddSeeds("categorical", "algorithm: ppo", {{cell}, {choice}}, seeds);
  const Lineup lineup = {
      {{{{cell}, {choice}}}, {{"a", 0}, {"b", 0}}}, {{"all", {0, 1}}}, {{"a", {0}}, {"b", {1}}}};
  AddSeeds("game", "algorithm: ppo", lineup.SpacesOf(0), seeds);
  seeds["game-parts"] += DumpJson(ToJson(lineup));
  AddSeeds("gaussian", "algorithm: impala", {{vector}, {torque}}, seeds);
  AddSeeds("greedy", "{algorithm: dqn, dqn: {atoms: 3, dueling: true}}", {{image}, {choice}},
           seeds);
  AddSeeds("residual", "algorithm: td3", {{vector}, {torque}}, seeds);
  AddSeeds("squashed", "algorithm: sac", {{vector}, {torque}}, seeds);
  const Space dials = Space::MultiDiscrete("obs/dials", {2, 3});
  AddSeeds("memory", "{algorithm: r2d2, frame_stack: 2, network: {lstm: 2}}",
           {{vector, dials, Space::Bytes(kMask, {3}, 1)}, {choice}}, seeds);
  AddSeeds("images",
           "{algorithm: ppo, network: {image_features: 2, convolutions: [{channels: 2, padding: 1, "
           "pool: true, blocks: 1}]}}",
           {{Space::Bytes(kObservation, {5, 6, 2})}, {Space::MultiDiscrete(kAction, {2, 3})}},
           seeds);
  seeds["module-parts"] =
      absl::StrCat(DumpJson(ToJson(EnvSpec{{vector}, {choice}})), "\n", kModule, "\nenv: a\n");
  return seeds;
}

const bool kRegistered = Registry<FuzzTarget>::Add("policy", {Run, MakeSeeds});

}  // namespace
}  // namespace greenroom
