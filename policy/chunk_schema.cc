#include "policy/chunk_schema.h"

namespace greenroom {

absl::StatusOr<Schema> ChunkSchema(const PolicyDescription& policy, const ChunkPlan& plan,
                                   int64_t environments) {
  GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(policy));
  Schema row = SchemaOf(policy.spec.actions);
  row[kReward] = {DType::kFloat32};
  row[kTerminated] = row[kTruncated] = row[kValid] = {DType::kUint8};
  for (const std::string& name : plan.recorded) {
    if (!types.values.contains(name)) return Damaged("the policy has no output '", name, "'");
    row[name] = types.values.at(name);
  }
  const int64_t rows = plan.repeated_rows() + plan.rows;
  Schema schema = Batched(std::move(row), {rows, environments});
  schema.merge(Batched(SchemaOf(policy.spec.observations), {rows + 1, environments}));
  if (!plan.off_policy()) schema[kRunningReturn] = {DType::kFloat32, {1, environments}};
  return schema;
}

}  // namespace greenroom
