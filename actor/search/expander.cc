#include "actor/search/expander.h"

#include <cmath>

#include "envs/env_config.h"
#include "policy/acting/actions.h"

namespace greenroom {
namespace {

// The part of `policy` that makes `outputs`. It has no heads, and so draws no actions.
std::shared_ptr<const PolicyFile> PartOf(const PolicyFile& policy,
                                         const std::vector<std::string>& outputs) {
  return std::make_shared<const PolicyFile>(
      PolicyFile{.description = {.spec = {.observations = policy.description.spec.observations},
                                 .graph = Slice(policy.description.graph, {}, outputs)},
                 .weights = policy.weights});
}

}  // namespace

absl::Status AsCrash(const absl::Status& status) {
  return absl::IsAborted(status) ? absl::UnavailableError(status.message()) : status;
}

Expander::Expander(const SearchPlan& plan, std::unique_ptr<Environment> environment)
    : plan_(plan),
      environment_(std::move(environment)),
      spec_(environment_->spec()),
      proposer_(environment_->size(), LocalPolicy::Mode::kLikeliest),
      critic_(environment_->size() * plan.search.actions, LocalPolicy::Mode::kLikeliest),
      leaf_observations_(AllocateBatch(spec_.observations, environment_->size())),
      result_observations_(
          AllocateBatch(spec_.observations, environment_->size() * plan.search.actions)),
      policy_actions_(AllocateBatch(spec_.actions, environment_->size())),
      actions_(policy_actions_),
      result_(spec_, environment_->size(), /*info_count=*/0) {}

absl::Status Expander::Load(const PolicyFile& policy) {
  GR_RETURN_IF_ERROR(CheckCompatible(policy.description.spec, spec_));
  GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(policy.description));
  heads_ = policy.description.heads;
  const auto is_number = [&](const std::string& name) {
    return types.values.contains(name) && types.values.at(name) == ColumnType{DType::kFloat32, {1}};
  };
  const auto is_gaussian = [](const Head& head) { return head.distribution == "gaussian"; };
  if (!is_number(plan_.value) || !is_number(kRewardScale) ||
      !std::ranges::all_of(heads_, is_gaussian)) {
    return Damaged("a search needs a Gaussian policy that has a value and a reward scale");
  }
  GR_RETURN_IF_ERROR(proposer_.Load(PartOf(policy, ParametersOf(heads_))));
  return critic_.Load(PartOf(policy, {plan_.value, kRewardScale}));
}

absl::Status Expander::Expand(std::span<Edge* const> leaves, Random& random, int64_t& steps) {
  for (int64_t i = 0; i < std::ssize(leaves); ++i) {
    if (leaves[i] != nullptr) PutObservation(spec_, leaves[i]->result, "", i, leaf_observations_);
  }
  GR_ASSIGN_OR_RETURN(const Columns* outputs, proposer_.Act(leaf_observations_, {}));
  for (int64_t i = 0; i < std::ssize(leaves); ++i) {
    if (leaves[i] != nullptr) DrawActions(*outputs, i, random, *leaves[i]);
  }
  for (int64_t choice = 0; choice < plan_.search.actions; ++choice) {
    GR_RETURN_IF_ERROR(TryAction(leaves, choice, steps));
  }
  return Evaluate(leaves);
}

void Expander::DrawActions(const Columns& outputs, int64_t index, Random& random,
                           Edge& leaf) const {
  leaf.edges.resize(plan_.search.actions);
  std::vector<double> densities(leaf.edges.size());  // At first their logarithms, less a constant.
  for (const Head& head : heads_) {
    const Column& means = outputs.at(head.parameters[0]);
    const std::span<const float> log_stds = outputs.at(head.parameters[1]).As<float>();
    const int64_t width = means.shape().back();
    for (int64_t i = index * width; i < (index + 1) * width; ++i) {
      const double mean = means.As<float>()[i];
      const double deviation = std::exp(log_stds[i]);
      for (size_t choice = 0; choice < leaf.edges.size(); ++choice) {
        const double noise = random.Normal();
        leaf.edges[choice].action.push_back(static_cast<float>(mean + deviation * noise));
        densities[choice] -= noise * noise / 2;
      }
    }
  }
  Softmax(densities);
  for (size_t choice = 0; choice < leaf.edges.size(); ++choice) {
    leaf.edges[choice].prior = densities[choice];
  }
}

// Takes one step from each leaf, with its action number `choice`.
absl::Status Expander::TryAction(std::span<Edge* const> leaves, int64_t choice, int64_t& steps) {
  std::vector<int64_t> busy;
  std::vector<std::string_view> starts;
  std::vector<Move> moves(leaves.size(), Move::kIdle);
  for (int64_t i = 0; i < std::ssize(leaves); ++i) {
    if (leaves[i] == nullptr) continue;
    busy.push_back(i);
    starts.emplace_back(leaves[i]->result.state);
    moves[i] = Move::kStep;
    PutAction(leaves[i]->edges[choice].action, i);
  }
  ToEnvironmentActions(spec_.actions, policy_actions_, actions_);
  GR_RETURN_IF_ERROR(AsCrash(environment_->LoadStates(busy, starts)));
  GR_RETURN_IF_ERROR(environment_->Step(moves, actions_, result_));
  if (std::ranges::count(result_.interrupted, 1) > 0) {
    return absl::UnavailableError("a simulator crashed");
  }
  steps += std::ssize(busy);
  if (!CheckFinite(result_, std::vector<int64_t>(leaves.size())).ok()) {
    return Failed("the environment returned a NaN or an infinity after its state was restored");
  }

  std::vector<std::string> states(busy.size());
  GR_RETURN_IF_ERROR(AsCrash(environment_->SaveStates(busy, states)));
  for (size_t k = 0; k < busy.size(); ++k) {
    const int64_t i = busy[k];
    Edge& edge = leaves[i]->edges[choice];
    edge.raw_reward = result_.rewards[i];
    edge.terminated = result_.terminated[i] != 0 || result_.life_lost[i] != 0;
    edge.ended = edge.terminated || result_.truncated[i] != 0;
    edge.result = {std::move(states[k]), ObservationAt(spec_, result_.observations, i)};
    PutObservation(spec_, edge.result, "", i * plan_.search.actions + choice, result_observations_);
  }
  return absl::OkStatus();
}

void Expander::PutAction(std::span<const float> action, int64_t index) {
  for (const Space& space : spec_.actions) {
    const int64_t width = HeadWidth(space);
    std::ranges::copy(action.first(width),
                      policy_actions_.at(space.name).As<float>().subspan(index * width).begin());
    action = action.subspan(width);
  }
}

absl::Status Expander::Evaluate(std::span<Edge* const> leaves) {
  GR_ASSIGN_OR_RETURN(const Columns* outputs, critic_.Act(result_observations_, {}));
  const float scale = outputs->at(kRewardScale).As<float>().front();
  const std::span<const float> values = outputs->at(plan_.value).As<float>();
  for (int64_t i = 0; i < std::ssize(leaves); ++i) {
    if (leaves[i] == nullptr) continue;
    int64_t row = i * plan_.search.actions;
    for (Edge& edge : leaves[i]->edges) {
      edge.reward = plan_.LearnedReward(edge.raw_reward, scale);
      edge.value = edge.terminated ? 0 : values[row];
      ++row;
    }
  }
  return absl::OkStatus();
}

}  // namespace greenroom
