#include "policy/file/policy_update.h"

#include "common/data/json_numbers.h"

namespace greenroom {
namespace {

constexpr Format kFormat = {"greenroom.policy_update", 1};

}  // namespace

std::string EncodeUpdate(const PolicyFile& base, const PolicyFile& policy) {
  Columns changed;
  for (const auto& [name, weight] : policy.weights) {
    if (weight != base.weights.at(name)) changed.emplace(name, weight);
  }
  const Json version = {{"incarnation", policy.version.incarnation},
                        {"number", policy.version.number}};
  return EncodeArchive(
      kFormat, {{"version", DumpJson(version)}, {"wrapper_statistics", policy.wrapper_statistics}},
      changed);
}

absl::StatusOr<PolicyFile> DecodeUpdate(const PolicyFile& base, std::string_view bytes) {
  GR_ASSIGN_OR_RETURN(Archive archive, DecodeArchive(kFormat, bytes));
  GR_RETURN_IF_ERROR(CheckColumns(base.weights, SchemaOf(archive.columns)));
  PolicyFile policy = {.description = base.description,
                       .weights = std::move(archive.columns),
                       .environment = base.environment,
                       .wrapper_statistics = archive.metadata["wrapper_statistics"],
                       .lineup = base.lineup,
                       .others = base.others};
  for (const auto& [name, weight] : base.weights) policy.weights.try_emplace(name, weight);
  GR_RETURN_IF_ERROR(ReadJson(archive.metadata["version"], [&](const Json& json) -> absl::Status {
    GR_ASSIGN_OR_RETURN(policy.version.incarnation, IntegerAt(json, "incarnation"));
    GR_ASSIGN_OR_RETURN(policy.version.number, IntegerAt(json, "number"));
    return absl::OkStatus();
  }));
  return policy;
}

}  // namespace greenroom
