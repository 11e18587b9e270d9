#include "learner/store/units.h"

#include <optional>

namespace greenroom {
namespace {

Column One(float number) { return Column::Of(std::array{number}); }

std::optional<float> ScaleIn(const PolicyFile& policy, const std::string& value) {
  for (const Node& node : policy.description.graph) {
    if (node.outputs.front() != value || (node.op != "image" && node.op != "flatten")) continue;
    return node.attributes.contains("scale")
               ? node.attributes.at("scale").get<float>()
               : policy.weights.at(node.WeightName("scale")).As<float>().front();
  }
  return std::nullopt;
}

}  // namespace

bool HasUnit(const Node& node) {
  return (node.op == "image" || node.op == "flatten") && !node.attributes.contains("scale") &&
         node.outputs.front() != kRawQ;
}

void CopyUnits(const Checkpoint& source, const Plan& plan, Columns& state) {
  const NetworkPlan& network = plan.networks.at(plan.policy_network);
  for (const Node& node : network.graph) {
    if (!HasUnit(node)) continue;
    const std::string weight = node.WeightName("scale");
    if (const auto theirs = ScaleIn(source.policy, node.outputs.front()); theirs && *theirs > 0)
      state.at(UnitStateName(weight)) =
          One(static_cast<float>(network.weights.at(weight).value) / *theirs);
  }
  const auto rewards = state.find(UnitStateName(kRewardUnit));
  if (rewards == state.end()) return;
  if (const auto theirs = source.trainer.find(rewards->first);
      theirs != source.trainer.end() && theirs->second.type() == rewards->second.type()) {
    rewards->second = theirs->second;
  } else if (const auto scale = ScaleIn(source.policy, kRawQ); scale && *scale > 0) {
    rewards->second = One(*scale);
  }
}

}  // namespace greenroom
