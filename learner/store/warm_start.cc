#include "learner/store/warm_start.h"

#include <cstring>
#include <set>

#include "learner/encoder.h"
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

// The statistics of one kind make sense only together.
void CopyStatistics(const Columns& offered, Columns& state) {
  for (const char* kind : {"update/observations", "update/returns", "update/support"}) {
    const Columns theirs = Part(kind, offered);
    if (SchemaOf(theirs) != SchemaOf(Part(kind, state))) continue;
    for (const auto& [name, column] : theirs) state.at(absl::StrCat(kind, "/", name)) = column;
  }
}

}  // namespace

absl::StatusOr<Checkpoint> LoadWarmStart(const Path& source, FileSystem& files) {
  const auto load = [&]() -> absl::StatusOr<Checkpoint> {
    if (const RunFolder folder(source, files); folder.HoldsRun())
      return CheckpointStore(folder).Newest();
    GR_ASSIGN_OR_RETURN(PolicyFile policy, ReadPolicyFile(source, files));
    Columns statistics = StatisticsOf(policy);
    return Checkpoint{.policy = std::move(policy), .trainer = std::move(statistics)};
  };
  absl::StatusOr<Checkpoint> loaded = load();
  if (!loaded.ok()) return Invalid("init_from: ", loaded.status().message());
  return loaded;
}

void SuitWarmStart(const Checkpoint& source, Config& config) {
  config.network.images.style = StyleIn(source.policy.description.graph);
}

absl::StatusOr<std::vector<std::string>> WarmStart(const Checkpoint& source, const Plan& plan,
                                                   Trainer& trainer) {
  GR_ASSIGN_OR_RETURN(Columns state, trainer.Save());
  std::set<std::string> mismatches;
  std::set<std::string> known;
  bool matched = false;
  for (auto& [name, column] : state) {
    if (!name.starts_with(kNetworks)) continue;
    const std::string& weight = *known.insert(WeightName(name)).first;
    const Column* offered = Find(source.trainer, name);
    if (offered == nullptr) offered = Find(source.policy.weights, weight);
    if (offered == nullptr) {
      // There it may be an attribute.
      if (!weight.ends_with(".scale")) mismatches.insert(weight + " is not in the source");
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
  GR_RETURN_IF_ERROR(trainer.Restore(state));
  return std::vector(mismatches.begin(), mismatches.end());
}

}  // namespace greenroom
