#include "learner/run_plan.h"

#include "common/core/limits.h"
#include "learner/module/capture.h"
#include "learner/store/migration.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

// An actor has no values for what it relabels, so all items then come with the highest priority.
void PlanHindsight(const Config& config, const EnvSpec& spec, ChunkPlan& chunk) {
  constexpr double kUsualShare = 0.8;
  if (!chunk.holds_items() || config.offline()) return;
  chunk.hindsight = config.replay.hindsight.value_or(spec.goals ? kUsualShare : 0);
  if (chunk.hindsight > 0) std::erase(chunk.recorded, std::exchange(chunk.action_values, ""));
}

bool HasInformedCritic(const Plan& plan) {
  return std::ranges::any_of(plan.networks, [](const auto& network) {
    return network.second.inputs.contains(kCriticState);
  });
}

absl::Status CheckCriticOnly(const Config& config, const Plan& plan) {
  if (plan.policy.spec.critic_state == 0) return absl::OkStatus();
  if (plan.clones) {
    return Invalid("network.critic_only: ", config.algorithm_name,
                   " has no critic; use network.ignore, which hides the same leaves");
  }
  if (!HasInformedCritic(plan)) {
    return Invalid("network.critic_only needs a critic beside the policy, and ",
                   config.algorithm_name,
                   " acts on its values; use ppo, impala, a3c, sac, td3 or d4pg");
  }
  if (plan.chunk.search.empty()) return absl::OkStatus();
  return Invalid("tree search acts on the critic's values; leave out network.critic_only");
}

absl::StatusOr<Plan> PlanPolicy(Config& config, const EnvSpec& spec, const PolicyFile* stored,
                                const std::stop_token& stop) {
  if (stored != nullptr) KeepStoredChoices(*stored, config);
  GR_RETURN_IF_ERROR(CaptureModule(spec, stop, config));
  GR_ASSIGN_OR_RETURN(Plan plan, config.algorithm->MakePlan(config, spec));
  PlanHindsight(config, spec, plan.chunk);
  return plan;
}

absl::Status CheckSuitsOneAgent(const Config& config) {
  const char* key = config.agents != AgentOptions()                                   ? "agents"
                    : config.self_play.pool > 0 || config.self_play.average_steps > 0 ? "self_play"
                    : config.eval.against != "auto" ? "eval.against"
                                                    : nullptr;
  if (key == nullptr) return absl::OkStatus();
  return Invalid("'", key, "' is for a game of several agents, and ", config.env.name, " has one");
}

absl::Status CheckSuitsGame(const Config& config, const Lineup& lineup) {
  if (!config.demonstrations.empty()) {
    return Invalid(
        "demonstrations hold one agent's episodes, and this is a game; use ppo or dqn without "
        "them, or clone one agent with bc and no env, and name that run in init_from");
  }
  if (config.inference == "learner") {
    return Invalid(
        "inference: learner steps every environment's memory at once, and the agents of a game act "
        "apart; use inference: actor");
  }
  if (config.learners > 1 && lineup.policies.size() > 1) {
    return Invalid("several learners share one policy, and this game has ", lineup.policies.size(),
                   "; use learners: 1");
  }
  if (lineup.sides.size() < 2 && (config.self_play.pool > 0 || config.EvaluatesOneSide())) {
    return Invalid(config.self_play.pool > 0 ? "self_play.pool" : "eval.against",
                   " needs two sides, and all this game's agents are on one; see agents.teams");
  }
  return absl::OkStatus();
}

absl::Status CheckPlayable(const Config& config, const Plan& plan) {
  if (!plan.chunk.search.empty())
    return Invalid("tree search plans for one agent; in a game, leave ppo.search out");
  if (plan.policy.spec.critic_state > 0 && (plan.chunk.holds_items() || !HasInformedCritic(plan))) {
    return Invalid("agents.critic: central needs a value beside the policy, unlike ",
                   config.algorithm_name, "'s; use ppo, impala or a3c");
  }
  return absl::OkStatus();
}

// One book of grants paces all the policies, and each draw takes a batch for every one.
absl::StatusOr<Plan> Join(std::vector<Plan> plans, Lineup lineup) {
  size_t columns = 0;
  for (const Plan& plan : plans) {
    GR_ASSIGN_OR_RETURN(const Schema chunk, ChunkSchema(plan.policy, plan.chunk, 1));
    columns += chunk.size();
  }
  if (columns > kMaxColumns) {
    return Invalid("the policies' chunks have ", columns, " columns in all, and the limit is ",
                   kMaxColumns, "; let more agents share a policy");
  }
  Plan first = std::move(plans.front());
  first.others.assign(std::move_iterator(plans.begin() + 1), std::move_iterator(plans.end()));
  for (Plan& other : first.others) {
    if (other.chunk.holds_items()) other.chunk.table = TableOfPolicy(1 + first.chunk.others.size());
    first.chunk.others.push_back(other.chunk);
  }
  if (std::optional<LimiterRules>& limiter = first.grants.limiter) {
    limiter->chunk_items *= std::ssize(lineup.game.agents);
    limiter->batch_items *= std::ssize(plans);
  }
  first.lineup = std::make_shared<const Lineup>(std::move(lineup));
  return first;
}

}  // namespace

absl::StatusOr<Plan> PlanRun(Config& config, const EnvSpec& spec, const PolicyFile* stored,
                             const std::stop_token& stop) {
  if (!spec.game) {
    GR_RETURN_IF_ERROR(CheckSuitsOneAgent(config));
    GR_ASSIGN_OR_RETURN(Plan plan, PlanPolicy(config, spec, stored, stop));
    GR_RETURN_IF_ERROR(CheckCriticOnly(config, plan));
    return plan;
  }
  GR_ASSIGN_OR_RETURN(Lineup lineup, config.agents.LineupFor(*spec.game));
  GR_RETURN_IF_ERROR(CheckSuitsGame(config, lineup));
  std::vector<PolicyFile> parts;
  if (stored != nullptr) {
    if (!stored->lineup || stored->lineup->policies != lineup.policies)
      return Invalid("the run's stored policies are not for these agents");
    parts = SplitPolicies(*stored);
  }
  std::vector<Plan> plans;
  for (int64_t i = 0; i < std::ssize(lineup.policies); ++i) {
    Config copy = config;
    absl::StatusOr<Plan> plan = PlanPolicy(lineup.policies.size() == 1 ? config : copy,
                                           lineup.SpacesOf(i), stored ? &parts[i] : nullptr, stop);
    if (!plan.ok()) return Within("policy '" + lineup.policies[i].name + "'", plan.status());
    GR_RETURN_IF_ERROR(CheckPlayable(config, *plan));
    plan->policy.samples = config.self_play.pool > 0;
    plan->agents = std::ssize(lineup.policies[i].agents);
    plans.push_back(*std::move(plan));
  }
  return Join(std::move(plans), std::move(lineup));
}

PolicyFile OutlineOf(const Plan& plan) {
  PolicyFile file = {.description = plan.policy, .lineup = plan.lineup};
  for (const Plan& other : plan.others) file.others.push_back(other.policy);
  return file;
}

}  // namespace greenroom
