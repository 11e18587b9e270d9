#include "policy/recording/chunk_schema.h"

#include "policy/recording/search_plan.h"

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
  const int64_t rows = RepeatedRows(policy, plan) + plan.rows;
  Schema schema = Batched(std::move(row), {rows, environments});
  schema.merge(Batched(SchemaOf(policy.spec.observations), {rows + 1, environments}));
  if (policy.state_size > 0) {
    schema[kState] = {DType::kFloat32,
                      {plan.holds_items() ? rows : 1, environments, StatePiece(policy, plan)}};
  }
  if (policy.spec.critic_state > 0)
    schema[kCriticState] = {DType::kFloat32, {rows + 1, environments, policy.spec.critic_state}};
  if (plan.holds_items()) return schema;
  schema[kRunningReturn] = {DType::kFloat32, {1, environments}};
  if (!plan.search.empty()) {
    GR_ASSIGN_OR_RETURN(const SearchPlan search, SearchPlan::FromYaml(plan.search));
    schema.merge(SearchSchema(policy.spec, search.search, environments));
  }
  if (policy.frame_stack == 1) return schema;
  for (const Space& space : policy.spec.observations) {
    schema[kHistoryPrefix + space.name] =
        space.type.Batched({1, environments, policy.frame_stack - 1});
  }
  return schema;
}

}  // namespace greenroom
