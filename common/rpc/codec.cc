#include "common/rpc/codec.h"

namespace greenroom {
namespace {

absl::StatusOr<Column> Decode(const v1::Column& message) {
  GR_ASSIGN_OR_RETURN(const DType dtype, ParseDType(message.dtype()));
  return Column::FromBytes({dtype, {message.shape().begin(), message.shape().end()}},
                           message.data());
}

}  // namespace

void Encode(const PolicyVersion& version, v1::PolicyVersion& message) {
  message.set_incarnation(version.incarnation);
  message.set_number(version.number);
}

PolicyVersion Decode(const v1::PolicyVersion& message) {
  return {message.incarnation(), message.number()};
}

void Encode(const Grant& grant, v1::Grant& message) {
  message.set_id(grant.id);
  Encode(grant.oldest_policy, *message.mutable_oldest_policy());
}

Grant Decode(const v1::Grant& message) { return {message.id(), Decode(message.oldest_policy())}; }

void Encode(const ChunkPlan& plan, v1::ChunkPlan& message) {
  message.set_table(plan.table);
  message.set_rows(plan.rows);
  message.set_gamma(plan.gamma);
  message.mutable_recorded()->Assign(plan.recorded.begin(), plan.recorded.end());
}

ChunkPlan Decode(const v1::ChunkPlan& message) {
  return {.table = message.table(),
          .rows = message.rows(),
          .gamma = message.gamma(),
          .recorded = {message.recorded().begin(), message.recorded().end()}};
}

std::vector<ShardAddress> Decode(const v1::Shards& message) {
  std::vector<ShardAddress> shards;
  for (const v1::Shard& shard : message.live()) {
    if (const auto address = Address::Parse(shard.address()); address.ok()) {
      shards.push_back({shard.boot(), *address});
    }
  }
  return shards;
}

void Encode(const Work& work, v1::Work& message) {
  message.set_grant(work.grant);
  message.set_steps(work.steps);
  for (const Episode& episode : work.episodes) {
    v1::Episode& entry = *message.add_episodes();
    entry.set_total_reward(episode.total_reward);
    entry.set_length(episode.length);
    entry.mutable_info()->Assign(episode.info.begin(), episode.info.end());
  }
}

Work Decode(const v1::Work& message) {
  Work work = {.grant = message.grant(), .steps = message.steps()};
  for (const v1::Episode& entry : message.episodes()) {
    work.episodes.push_back(
        {entry.total_reward(), entry.length(), {entry.info().begin(), entry.info().end()}});
  }
  return work;
}

void Encode(const Chunk& chunk, v1::Chunk& message) {
  message.set_actor_boot(chunk.actor_boot);
  message.set_sequence(chunk.sequence);
  Encode(chunk.policy, *message.mutable_policy());
  Encode(chunk.work, *message.mutable_work());
  for (const auto& [name, column] : chunk.columns) {
    v1::Column& entry = *message.add_columns();
    entry.set_name(name);
    entry.set_dtype(NameOf(column.dtype()));
    entry.mutable_shape()->Assign(column.shape().begin(), column.shape().end());
    entry.set_data(column.bytes());
  }
}

absl::StatusOr<Chunk> Decode(const v1::Chunk& message) {
  Chunk chunk = {.actor_boot = message.actor_boot(),
                 .sequence = message.sequence(),
                 .policy = Decode(message.policy()),
                 .work = Decode(message.work())};
  for (const v1::Column& entry : message.columns()) {
    absl::StatusOr<Column> column = Decode(entry);
    if (!column.ok()) return Invalid("column '", entry.name(), "': ", column.status().message());
    if (!chunk.columns.emplace(entry.name(), *std::move(column)).second) {
      return Invalid("column '", entry.name(), "' comes twice");
    }
  }
  return chunk;
}

}  // namespace greenroom
