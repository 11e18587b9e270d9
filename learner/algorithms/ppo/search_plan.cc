#include "learner/algorithms/ppo/search_plan.h"

#include "learner/loop/grant_book.h"

namespace greenroom {

void PpoSearch::Declare(Options options) {
  tree.Declare(options);
  options.Add("imitation_weight", imitation_weight, "Weight of the KL from the search's targets.")
      .AtLeast(0);
  options
      .Add("entropy_share", entropy_share,
           "How much of the policy's entropy is added to that KL. At 1, σ is driven to 0.")
      .Between(0, 1);
}

absl::Status PpoSearch::Check(const Config& config) const {
  if (!tree.end_step) {
    if (*this == PpoSearch()) return absl::OkStatus();
    return Invalid("ppo.search has options but is off; set ppo.search.end_step to turn it on");
  }
  if (*tree.end_step <= tree.start_step) {
    return Invalid("ppo.search.end_step (", *tree.end_step,
                   ") must be above ppo.search.start_step (", tree.start_step, ")");
  }
  if (config.inference != "actor") {
    return Invalid("ppo.search needs 'inference: actor', since each actor values its own leaves");
  }
  if (config.network.lstm > 0) {
    return Invalid("ppo.search cannot be used with network.lstm: a tree carries no memory");
  }
  if (config.FrameStack() > 1) {
    return Invalid("ppo.search needs a frame_stack of 1: a tree carries no older frames");
  }
  return absl::OkStatus();
}

absl::Status PpoSearch::AddTo(Plan& plan, const ActorCriticOptions& common) const {
  for (const Space& action : plan.policy.spec.actions) {
    if (action.kind == Space::Kind::kBox) continue;
    return Invalid("ppo.search is for continuous actions, and this environment has ",
                   action.ToString());
  }
  NetworkPlan& network = plan.networks.at(kActorCritic);
  NetworkBuilder builder = NetworkBuilder::After(network);
  builder.Add({"parameter", {kValue}, {kRewardScale}, {{"size", 1}}},
              {{"value", {WeightRule::Kind::kStatistic, 1}}});
  network = builder.plan();
  std::vector<std::string> outputs = ParametersOf(plan.policy.heads);
  outputs.insert(outputs.end(), {kValue, kRewardScale});
  plan.policy.graph = Slice(network.graph, {}, outputs);

  SearchPlan search = {.search = tree, .value = kValue, .reward_clipping = common.reward_clipping};
  if (common.normalize_rewards) search.reward_limit = kRewardLimit;
  plan.chunk.search = OptionsToYaml(search);
  return absl::OkStatus();
}

// An actor goes by the step at which its chunk was granted. With a lag, the chunks that were
// already under way when the window opened have no search in them.
bool PpoSearch::IsSearchBatch(const Config& config, const Plan& plan, int64_t env_steps) const {
  const int64_t under_way = GrantWindow(plan.grants, config.actors) - plan.grants.batch_chunks;
  return tree.Covers(env_steps) &&
         tree.Covers(env_steps - under_way * plan.chunk.rows * config.envs_per_actor);
}

}  // namespace greenroom
