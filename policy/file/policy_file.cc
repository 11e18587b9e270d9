#include "policy/file/policy_file.h"

#include "absl/strings/str_join.h"

#include "common/core/text.h"
#include "common/data/json_numbers.h"
#include "policy/file/description.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::Status CheckHead(const Head& head, const Space& space, const Schema& values) {
  const HeadDefinition* definition = Registry<HeadDefinition>::Find(head.distribution);
  if (definition == nullptr) return absl::UnimplementedError("this head needs a newer Greenroom");
  if (definition->kind != space.kind || definition->parameters != head.parameters.size()) {
    return Damaged("it does not fit ", space.ToString());
  }
  for (const std::string& name : head.parameters) {
    if (!values.contains(name) || values.at(name) != FloatVector(HeadWidth(space))) {
      return Damaged("'", Excerpt(name), "' does not fit ", space.ToString());
    }
  }
  return absl::OkStatus();
}

// The first policy's keys in the metadata have no suffix.
std::string KeyOf(std::string_view key, size_t index) {
  return index == 0 ? std::string(key) : absl::StrCat(key, "/", index);
}

absl::Status ReadPolicy(Metadata& metadata, size_t index, PolicyVersion& version,
                        PolicyDescription& description) {
  GR_ASSIGN_OR_RETURN(description.spec, ParseEnvSpec(metadata[KeyOf("spaces", index)]));
  if (description.spec.game) return Damaged("its spaces are those of a whole game");
  return ReadJson(metadata[KeyOf("policy", index)], [&](const Json& json) -> absl::Status {
    GR_ASSIGN_OR_RETURN(version.incarnation, IntegerAt(json, "incarnation"));
    GR_ASSIGN_OR_RETURN(version.number, IntegerAt(json, "number"));
    return ReadDescription(json, description);
  });
}

absl::Status CheckRuns(const PolicyDescription& description, const Columns& weights) {
  GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(description));
  GR_RETURN_IF_ERROR(CheckColumns(weights, types.weights));
  return CheckMemory(types);
}

absl::Status ReadGame(Metadata& metadata, PolicyFile& file) {
  GR_ASSIGN_OR_RETURN(const Lineup lineup, ParseLineup(metadata["lineup"]));
  file.lineup = std::make_shared<const Lineup>(lineup);
  for (size_t i = 1; i < lineup.policies.size(); ++i)
    GR_RETURN_IF_ERROR(ReadPolicy(metadata, i, file.version, file.others.emplace_back()));
  int64_t index = 0;
  for (const PolicyFile& part : SplitPolicies(file)) {
    GR_RETURN_IF_ERROR(CheckRuns(part.description, part.weights));
    if (!CheckCompatible(part.description.spec, lineup.SpacesOf(index++)).ok())
      return Damaged("a policy does not fit its agents");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GraphTypes> InferTypes(const PolicyDescription& description) {
  const std::vector<Space>& actions = description.spec.actions;
  GR_ASSIGN_OR_RETURN(GraphTypes types, InferTypes(description.graph, description.Inputs()));
  if (description.state_size > 0 && (!types.values.contains(kNextState) ||
                                     types.values.at(kNextState) != types.values.at(kState))) {
    return Damaged("it has a state, and makes no '", kNextState, "' like it");
  }
  if (description.heads.size() != actions.size()) return Damaged("each action needs one head");
  for (size_t i = 0; i < actions.size(); ++i) {
    const Head& head = description.heads[i];
    GR_RETURN_IF_ERROR(Within(absl::StrCat("head '", Excerpt(head.distribution), "'"),
                              CheckHead(head, actions[i], types.values)));
    if (!types.values.emplace(actions[i].name, actions[i].type).second) {
      return Damaged("'", actions[i].name, "' is made twice");
    }
  }
  if (!types.values.emplace(kLogProb, ColumnType{}).second) {
    return Damaged("'", kLogProb, "' is made twice");
  }
  return types;
}

// Each value takes memory for every environment, and some have no weights to bound them. In a real
// network all pass through a layer sooner or later, so a small file has no need of much memory.
absl::Status CheckMemory(const GraphTypes& types) {
  constexpr size_t kFreeBytes = size_t{16} << 20;
  constexpr size_t kBytesPerWeightByte = 8;
  constexpr size_t kMaxBytes = size_t{1} << 30;
  const size_t needed = ByteCount(types.values);
  const size_t allowed =
      std::min(kMaxBytes, kFreeBytes + kBytesPerWeightByte * ByteCount(types.weights));
  if (needed <= allowed) return absl::OkStatus();
  return Damaged("its values are too large: ", FormatBytes(static_cast<double>(needed)),
                 " for each environment, where its weights allow ",
                 FormatBytes(static_cast<double>(allowed)));
}

std::vector<PolicyFile> SplitPolicies(const PolicyFile& file) {
  std::vector<PolicyFile> parts;
  for (Columns& weights : SplitByPolicy(file.weights, 1 + file.others.size())) {
    parts.push_back({file.version, parts.empty() ? file.description : file.others[parts.size() - 1],
                     std::move(weights), file.environment, file.wrapper_statistics});
  }
  return parts;
}

std::string EncodePolicy(const PolicyFile& policy) {
  return absl::StrJoin(PiecesOf(policy).pieces(), "");
}

ArchivePieces PiecesOf(const PolicyFile& policy, Metadata metadata) {
  for (size_t i = 0; i <= policy.others.size(); ++i) {
    const PolicyDescription& description = i == 0 ? policy.description : policy.others[i - 1];
    Json json = {{"incarnation", policy.version.incarnation}, {"number", policy.version.number}};
    WriteDescription(description, json);
    metadata[KeyOf("policy", i)] = DumpJson(json);
    metadata[KeyOf("spaces", i)] = DumpJson(ToJson(description.spec));
  }
  metadata["environment"] = policy.environment;
  if (policy.lineup) metadata["lineup"] = DumpJson(ToJson(*policy.lineup));
  if (!policy.wrapper_statistics.empty())
    metadata["wrapper_statistics"] = policy.wrapper_statistics;
  return {{kPolicyFormat.name, policy.lineup ? 2 : 1}, std::move(metadata), policy.weights};
}

absl::StatusOr<PolicyFile> DecodePolicy(std::string_view bytes) {
  GR_ASSIGN_OR_RETURN(Archive archive, DecodeArchive(kPolicyFormat, bytes));
  PolicyFile policy = {.weights = std::move(archive.columns),
                       .environment = archive.metadata["environment"],
                       .wrapper_statistics = archive.metadata["wrapper_statistics"]};
  GR_RETURN_IF_ERROR(ReadPolicy(archive.metadata, 0, policy.version, policy.description));
  GR_RETURN_IF_ERROR(archive.metadata.contains("lineup")
                         ? ReadGame(archive.metadata, policy)
                         : CheckRuns(policy.description, policy.weights));
  for (const auto& [name, column] : policy.weights) {
    if (!IsFinite(column)) return Damaged("'", Excerpt(name), "' is not finite");
  }
  return policy;
}

}  // namespace greenroom
