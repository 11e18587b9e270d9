#include "tests/support/fakes.h"

#include <cmath>

#include "common/core/registry.h"
#include "tests/support/matchers.h"

namespace greenroom {

absl::Status CountingEnvironment::Step(std::span<const Move> moves, const Columns& actions,
                                       StepResult& result) {
  const int64_t call = std::ssize(actions_seen);
  actions_seen.push_back(actions);
  const std::span<float> observations = result.observations.at(kObservation).As<float>();
  for (int64_t i = 0; i < size(); ++i) {
    result.interrupted[i] = call == crash_at_call;
    const bool steps = moves[i] == Move::kStep && call != crash_at_call;
    if (moves[i] != Move::kIdle) positions_[i] = steps ? positions_[i] + 1 : 0;
    observations[i] = static_cast<float>(positions_[i]);
    result.rewards[i] = steps ? observations[i] : 0;
    result.terminated[i] = steps && positions_[i] == length_ && !truncates;
    result.truncated[i] = steps && positions_[i] == length_ && truncates;
  }
  if (call == nan_at_call) observations.back() = NAN;
  return absl::OkStatus();
}

absl::StatusOr<Config> ParseConfig(std::string_view yaml,
                                   const std::vector<std::string>& overrides) {
  std::vector<Setting> layers;
  GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseYaml(yaml, "test.yaml"));
  for (const std::string& assignment : overrides) {
    GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(assignment));
  }
  return Config::FromSettings(layers);
}

bool IsOffline(const std::string& algorithm) {
  return Registry<AlgorithmDefinition>::Find(algorithm)->make()->offline();
}

std::vector<std::string> Choosing(const std::string& algorithm) {
  return {"algorithm=" + algorithm,
          IsOffline(algorithm) ? "demonstrations=unread" : "demonstrations="};
}

std::shared_ptr<PolicyFile> RandomPolicy(const EnvSpec& spec,
                                         const std::vector<std::string>& overrides) {
  const Config config =
      Must(ParseConfig("{env: cartpole, algorithm: ppo, network: {hidden: [3]}}", overrides));
  auto file = std::make_shared<PolicyFile>();
  file->description = Must(config.algorithm->MakePlan(config, spec)).policy;
  file->weights = Allocate(Must(InferTypes(file->description)).weights);
  Random random(1);
  for (auto& [name, column] : file->weights) {
    for (float& weight : column.As<float>()) weight = static_cast<float>(random.Uniform(0.1, 0.5));
  }
  return file;
}

Column FloatColumn(Shape shape, const std::vector<float>& values) {
  return Must(Column::FromBytes({DType::kFloat32, std::move(shape)}, Column::Of(values).bytes()));
}

}  // namespace greenroom
