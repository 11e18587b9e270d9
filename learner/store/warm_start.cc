#include "learner/store/warm_start.h"

#include <cstring>
#include <set>

#include "learner/algorithms/actor_critic_plan.h"
#include "learner/encoder.h"
#include "learner/preset.h"
#include "learner/store/units.h"

namespace greenroom {
namespace {

// A policy file does not say how many observations its normaliser has seen.
constexpr double kAssumedObservations = 1e5;

constexpr std::string_view kNetworks = "networks/";

// `floats`, repeated to fill `size`.
Column Doubles(const Column& floats, size_t size) {
  const std::span<const float> given = floats.As<float>();
  std::vector<double> doubles(size);
  for (size_t i = 0; i < size; ++i) doubles[i] = given[i % given.size()];
  return Column::Of(doubles);
}

// What a policy alone tells of the trainer's statistics.
Columns StatisticsOf(const PolicyFile& policy) {
  Columns statistics;
  for (const Node& node : policy.description.graph) {
    if (node.op == "normalize" || node.op == "normalize_image") {
      const Column& mean = policy.weights.at(node.WeightName("mean"));
      const size_t size = mean.As<float>().size();
      const std::string leaf =
          node.op == "normalize" ? "" : "/" + node.inputs[0].substr(std::strlen(kImagePrefix));
      Nest("update/observations" + leaf,
           {{"count", Column::Of(std::array{kAssumedObservations})},
            {"mean", Doubles(mean, size)},
            {"variance", Doubles(policy.weights.at(node.WeightName("variance")), size)}},
           statistics);
    } else if (node.op == "expectation") {
      const std::span<const float> atoms =
          policy.weights.at(node.WeightName("support")).As<float>();
      statistics["update/support/bounds"] = Column::Of(std::array{atoms.front(), atoms.back()});
    }
  }
  return statistics;
}

const Column* Find(const Columns& columns, std::string_view name) {
  const auto found = columns.find(name);
  return found == columns.end() ? nullptr : &found->second;
}

// Of "networks/NETWORK/WEIGHT". Networks give a weight that they share the same name.
std::string WeightName(std::string_view name) {
  return std::string(name.substr(name.find('/', kNetworks.size()) + 1));
}

// Whether it has the value function of an on-policy actor and critic.
bool HasValues(const Checkpoint& source) {
  const std::string weight = absl::StrCat(kNetworks, kActorCritic, "/", kValue, ".weight");
  return source.trainer.contains(weight);
}

// The statistics of one kind make sense only together.
void CopyStatistics(const Columns& offered, Columns& state) {
  for (const char* kind :
       {"update/observations", "update/returns", "update/support", "update/critic_state"}) {
    const Columns theirs = Part(kind, offered);
    if (SchemaOf(theirs) != SchemaOf(Part(kind, state))) continue;
    for (const auto& [name, column] : theirs) state.at(absl::StrCat(kind, "/", name)) = column;
  }
}

// Puts what fits of one policy's `source` in its trainer's `state`, and returns what does not.
absl::StatusOr<std::set<std::string>> Fill(const Checkpoint& source, const Plan& plan,
                                           Columns& state) {
  std::set<std::string> mismatches;
  std::set<std::string> known;
  bool matched = false;
  GR_ASSIGN_OR_RETURN(const GraphTypes published, InferTypes(plan.policy));
  const std::string of_policy = absl::StrCat(kNetworks, plan.policy_network, "/");
  const bool is_clone = source.trainer.contains("update/adam/steps") && !HasValues(source);
  for (auto& [name, column] : state) {
    if (!name.starts_with(kNetworks)) continue;
    const std::string& weight = *known.insert(WeightName(name)).first;
    // The source's policy may be an average, and is what earned its scores.
    const Column* played = Find(source.policy.weights, weight);
    const Column* offered = Find(source.trainer, name);
    if (offered == nullptr || (played != nullptr && name.starts_with(of_policy))) offered = played;
    if (offered == nullptr) {
      // A scale may be an attribute there. A clone's run has no values to miss.
      const bool is_missed = !is_clone || published.weights.contains(weight);
      if (is_missed && !weight.ends_with(".scale"))
        mismatches.insert(weight + " is not in the source");
    } else if (offered->type() != column.type()) {
      mismatches.insert(absl::StrCat(weight, " is ", column.type().ToString(), " here and ",
                                     offered->type().ToString(), " there"));
    } else {
      column = *offered;
      matched = true;
    }
  }
  if (!matched) {
    return Invalid("init_from: none of its weights fits this run's networks; it is for ",
                   source.policy.description.spec.ToString());
  }
  for (const auto& [weight, column] : source.policy.weights) {
    if (!known.contains(weight)) mismatches.insert(weight + " has no place here");
  }
  if (!CheckCompatible(source.policy.description.spec, plan.policy.spec).ok()) {
    mismatches.insert("the source is for " + source.policy.description.spec.ToString());
  }
  for (const Node& theirs : source.policy.description.graph) {
    const auto ours = std::ranges::find(plan.policy.graph, theirs.outputs, &Node::outputs);
    if (ours != plan.policy.graph.end() && theirs.attributes.contains("activation") &&
        ours->attributes.value("activation", Json()) != theirs.attributes.at("activation")) {
      mismatches.insert(theirs.outputs.front() + " has another activation there");
    }
  }
  CopyStatistics(source.trainer, state);
  CopyUnits(source, plan, state);
  return mismatches;
}

// The source's policy that played the first agent of our policy `index`, or else the nearest.
size_t CounterpartOf(size_t index, const Plan& plan, const PolicyFile& source) {
  if (!plan.lineup || !source.lineup) return 0;
  const std::string& name = plan.lineup->game.agents[plan.lineup->policies[index].agents[0]].name;
  const std::vector<GameSpec::Agent>& agents = source.lineup->game.agents;
  const std::optional<Lineup::Place> place = source.lineup->PlaceOf(
      std::ranges::find(agents, name, &GameSpec::Agent::name) - agents.begin());
  return place ? static_cast<size_t>(place->policy) : std::min(index, source.others.size());
}

}  // namespace

absl::StatusOr<Checkpoint> LoadWarmStart(const Path& source, FileSystem& files) {
  const auto load = [&]() -> absl::StatusOr<Checkpoint> {
    if (const RunFolder folder(source, files); folder.HoldsRun())
      return CheckpointStore(folder).Newest();
    GR_ASSIGN_OR_RETURN(PolicyFile policy, ReadPolicyFile(source, files));
    Columns statistics;
    size_t index = 0;
    for (const PolicyFile& part : SplitPolicies(policy))
      AddPolicyPart(index++, StatisticsOf(part), statistics);
    return Checkpoint{.policy = std::move(policy), .trainer = std::move(statistics)};
  };
  absl::StatusOr<Checkpoint> loaded = load();
  if (!loaded.ok()) return Invalid("init_from: ", loaded.status().message());
  return loaded;
}

void SuitWarmStart(const Checkpoint& source, Config& config) {
  config.network.images.style = StyleIn(source.policy.description.graph);
}

absl::Status PlanWarmUp(const Checkpoint& source, Config& config) {
  constexpr int64_t kSteps = 100'000;
  constexpr int64_t kWarmUpsInARun = 4;  // At least.
  const Json options = config.ToJson().value(config.algorithm_name, Json::object());
  if (!options.value("warm_up_steps", Json(0)).is_null() || HasValues(source))
    return absl::OkStatus();
  const int64_t steps = std::min(kSteps, config.stop.steps.value_or(INT64_MAX) / kWarmUpsInARun);
  // Young values also miss what seldom happens, such as a fall, so advantages must not lean on
  // them. This goes beneath the run's own keys.
  GR_ASSIGN_OR_RETURN(Setting unbiased, ParseOverride(config.algorithm_name + ".lambda=1"));
  config.settings.insert(config.settings.begin(), std::move(unbiased));
  return Amend(absl::StrCat(config.algorithm_name, ".warm_up_steps=", steps), config);
}

absl::StatusOr<std::vector<std::string>> WarmStart(const Checkpoint& source, const Plan& plan,
                                                   Trainer& trainer) {
  GR_ASSIGN_OR_RETURN(Columns state, trainer.Save());
  const std::vector<const Plan*> plans = plan.All();
  std::vector<Columns> parts = SplitByPolicy(std::exchange(state, {}), plans.size());
  const std::vector<PolicyFile> policies = SplitPolicies(source.policy);
  const std::vector<Columns> trainers = SplitByPolicy(source.trainer, policies.size());
  std::vector<std::string> mismatches;
  for (size_t i = 0; i < plans.size(); ++i) {
    const size_t theirs = CounterpartOf(i, plan, source.policy);
    GR_ASSIGN_OR_RETURN(
        const std::set<std::string> own,
        Fill({.policy = policies[theirs], .trainer = trainers[theirs]}, *plans[i], parts[i]));
    const std::string whose = plans.size() > 1 ? plan.lineup->policies[i].name + "'s " : "";
    for (const std::string& mismatch : own) mismatches.push_back(whose + mismatch);
    AddPolicyPart(i, std::move(parts[i]), state);
  }
  GR_RETURN_IF_ERROR(trainer.Restore(state));
  return mismatches;
}

}  // namespace greenroom
