#pragma once

#include <memory>
#include <string_view>

#include "common/core/random.h"
#include "learner/config.h"

namespace greenroom {

// A config's environments and plan, and a policy for them with small random weights.
struct Job {
  explicit Job(std::string_view yaml)
      : config(Config::FromSettings({ParseYaml(yaml, "the job").value()}).value()),
        environment(MakeEnvironment(config.env, config.envs_per_actor).value()),
        plan(config.algorithm->MakePlan(config, environment->spec()).value()) {
    Columns weights = Allocate(InferTypes(plan.policy).value().weights);
    Random random(1);
    for (auto& [name, column] : weights) {
      const double middle = name.ends_with(".variance") ? 1 : 0;
      for (float& weight : column.As<float>()) {
        weight = static_cast<float>(middle + random.Uniform(-0.2, 0.2));
      }
    }
    policy = std::make_shared<const PolicyFile>(
        PolicyFile{.description = plan.policy, .weights = std::move(weights)});
  }

  Config config;
  std::unique_ptr<Environment> environment;
  Plan plan;
  std::shared_ptr<const PolicyFile> policy;
};

}  // namespace greenroom
