// Small runs that between them take every path through every algorithm's update.
#pragma once

#include "tests/learner/algorithms/rig.h"
#include "tests/support/tensors.h"

namespace greenroom {

struct RunCase {
  // Adam magnifies the rounding in a gradient near 0, unless its epsilon is large.
  Overrides With(const Overrides& more) const {
    Overrides all = {"network.hidden=[16]", algorithm + ".adam_epsilon=1e-3",
                     algorithm + ".learning_rate={start: 0.003, end: 0, steps: 2000}"};
    if (!IsOffline(algorithm)) all.push_back(algorithm + ".rollout_steps=12");
    all.insert(all.end(), overrides.begin(), overrides.end());
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }

  std::string name;
  std::string algorithm;
  Overrides overrides;
};

inline std::vector<RunCase> RunCases() {
  return {
      {"ppo", "ppo", {"ppo.epochs=2", "ppo.kl_target=0.001", "ppo.value_clip=0.1"}},
      {"ppo_gaussian", "ppo", {"env=pendulum", "ppo.epochs=2", "frame_stack=2"}},
      {"ppo_memory", "ppo", {"env=recall", "network.lstm=8", "ppo.epochs=2"}},
      {"ppo_structured", "ppo", {"env=sorter", "ppo.epochs=2"}},
      {"ppo_module", "ppo", {kHandmadeEncoder, "ppo.epochs=2"}},
      {"ppo_search",
       "ppo",
       {"env=pendulum", "ppo.epochs=2",
        "ppo.search={end_step: 500, stretch_steps: 4, simulations: 8, actions: 4}"}},
      {"pqn", "pqn", {"pqn.epochs=2", "pqn.batch_size=32"}},
      {"pqn_images",
       "pqn",
       {"env=catch", "frame_stack=2", "preset=images", "network.image_features=8"}},
      {"impala", "impala", {}},
      {"a3c", "a3c", {}},
      {"dqn", "dqn", {"dqn.batch_size=16", "dqn.updates_per_policy=4", "dqn.target_period=3"}},
      {"c51", "dqn", {"dqn.batch_size=16", "dqn.updates_per_policy=2", "dqn.atoms=11"}},
      {"r2d2",
       "r2d2",
       {"env=recall", "network.lstm=8", "r2d2.batch_size=4", "r2d2.updates_per_policy=2",
        "r2d2.rollout_steps=40"}},
      {"d4pg", "d4pg", {"env=pendulum", "d4pg.batch_size=16", "d4pg.updates_per_policy=2"}},
      {"td3",
       "td3",
       {"env=pendulum", "td3.batch_size=16", "td3.updates_per_policy=3", "td3.target_period=3"}},
      {"sac", "sac", {"env=pendulum", "sac.batch_size=16", "sac.updates_per_policy=2"}},
      {"sac_atoms",
       "sac",
       {"env=pendulum", "network.layer_norm=true",
        "sac={batch_size: 16, updates_per_policy: 3, atoms: 11, policy_delay: 2}"}},
      {"bc", "bc", {"env=sorter", "bc={batch_size: 16, updates_per_policy: 2}"}},
      {"bc_memory",
       "bc",
       {"env=pendulum", "network.lstm=8",
        "bc={batch_size: 4, updates_per_policy: 2, sequence_length: 4, burn_in: 2}"}},
      {"iql", "iql", {"env=pendulum", "iql={batch_size: 16, updates_per_policy: 2}"}},
      {"iql_discrete", "iql", {"iql={batch_size: 16, updates_per_policy: 2}"}},
      {"sac_memory",
       "sac",
       {"env=pendulum", "network.lstm=8", "sac.batch_size=4", "sac.updates_per_policy=2",
        "sac.rollout_steps=40", "sac.n_step=2"}},
      {"sac_module",
       "sac",
       {kHandmadeEncoder, "env=pendulum", "sac.batch_size=16", "sac.updates_per_policy=2"}}};
}

class EachRun : public testing::TestWithParam<RunCase> {};

// Of all that two trainers have saved.
inline void ExpectCloseStates(const Columns& actual, const Columns& expected, double tolerance) {
  for (const auto& [name, column] : expected) {
    EXPECT_TRUE(
        Close(View(actual.at(name)), View(column), column.dtype() == DType::kInt64 ? 0 : tolerance))
        << name;
  }
}

}  // namespace greenroom

#define RUN_ON_EACH_CASE(Suite)                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(RunCases()), \
                           [](const auto& run) { return run.param.name; })
