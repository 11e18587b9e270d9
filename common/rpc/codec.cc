#include "common/rpc/codec.h"

#include "common/core/limits.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

absl::StatusOr<Column> TakeColumn(v1::Column& message) {
  if (message.name().size() > kMaxNameBytes) {
    return Invalid("its name is longer than ", kMaxNameBytes, " bytes");
  }
  GR_ASSIGN_OR_RETURN(const DType dtype, ParseDType(message.dtype()));
  return Column::Adopt({dtype, {message.shape().begin(), message.shape().end()}},
                       std::move(*message.mutable_data()));
}

// The learner adds these up and takes their differences.
absl::Status CheckCounts(const v1::Chunk& message) {
  constexpr int64_t kMaxCount = int64_t{1} << 48;
  const auto check = [](std::string_view what, int64_t count, int64_t most) {
    if (count >= 0 && count <= most) return absl::OkStatus();
    return Invalid("a chunk's ", what, " must be from 0 to ", most, ", not ", count);
  };
  GR_RETURN_IF_ERROR(check("incarnation", message.policy().incarnation(), kMaxCount));
  GR_RETURN_IF_ERROR(check("policy number", message.policy().number(), kMaxCount));
  GR_RETURN_IF_ERROR(check("steps", message.work().steps(), kMaxChunkBytes));
  GR_RETURN_IF_ERROR(check("search steps", message.work().search_steps(), kMaxCount));
  for (const v1::Episode& episode : message.work().episodes()) {
    GR_RETURN_IF_ERROR(check("episode length", episode.length(), kMaxCount));
  }
  return absl::OkStatus();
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
  message.set_env_steps(grant.standing.env_steps);
  message.set_rank(grant.standing.rank);
  message.set_actors(grant.standing.actors);
  message.set_opponent(grant.pairing.opponent);
  message.set_opponent_share(grant.pairing.share);
  message.set_oldest_opponent(grant.pairing.oldest);
  if (!grant.settings) return;
  v1::LiveSettings& settings = *message.mutable_settings();
  settings.set_task(grant.settings->task);
  settings.set_reset_options_json(grant.settings->reset_options);
  settings.set_exploration_yaml(grant.settings->exploration);
}

Grant Decode(const v1::Grant& message) {
  Grant grant = {message.id(),
                 Decode(message.oldest_policy()),
                 {message.env_steps(), message.rank(), message.actors()},
                 {message.opponent(), message.opponent_share(), message.oldest_opponent()}};
  if (const v1::LiveSettings& settings = message.settings(); message.has_settings()) {
    grant.settings = std::make_shared<const LiveSettings>(
        settings.task(), settings.reset_options_json(), settings.exploration_yaml());
  }
  return grant;
}

void Encode(const ChunkPlan& plan, v1::ChunkPlan& message) {
  message.set_table(plan.table);
  message.set_rows(plan.rows);
  message.set_gamma(plan.gamma);
  message.mutable_recorded()->Assign(plan.recorded.begin(), plan.recorded.end());
  message.set_n_step(plan.n_step);
  message.set_exploration_yaml(plan.exploration);
  message.set_max_seconds(plan.max_seconds);
  message.set_action_values(plan.action_values);
  message.set_clip_rewards(plan.clip_rewards);
  message.set_stride(plan.stride);
  message.set_search_yaml(plan.search);
  message.set_hindsight(plan.hindsight);
  for (const ChunkPlan& other : plan.others) Encode(other, *message.add_others());
}

ChunkPlan Decode(const v1::ChunkPlan& message) {
  std::vector<ChunkPlan> others;
  for (const v1::ChunkPlan& other : message.others()) others.push_back(Decode(other));
  return {.table = message.table(),
          .rows = message.rows(),
          .gamma = message.gamma(),
          .recorded = {message.recorded().begin(), message.recorded().end()},
          .n_step = message.n_step(),
          .exploration = message.exploration_yaml(),
          .max_seconds = message.max_seconds(),
          .action_values = message.action_values(),
          .clip_rewards = message.clip_rewards(),
          .stride = message.stride(),
          .search = message.search_yaml(),
          .hindsight = message.hindsight(),
          .others = std::move(others)};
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
  message.set_search_steps(work.search_steps);
  for (const Episode& episode : work.episodes) {
    v1::Episode& entry = *message.add_episodes();
    entry.set_total_reward(episode.total_reward);
    entry.set_length(episode.length);
    entry.mutable_info()->Assign(episode.info.begin(), episode.info.end());
    entry.mutable_returns()->Assign(episode.returns.begin(), episode.returns.end());
    if (episode.side >= 0) entry.set_side(episode.side);
    entry.set_opponent(episode.opponent);
    entry.set_outcome(episode.outcome);
    entry.set_task(episode.task);
  }
}

Work Decode(const v1::Work& message) {
  Work work = {
      .grant = message.grant(), .steps = message.steps(), .search_steps = message.search_steps()};
  for (const v1::Episode& entry : message.episodes()) {
    work.episodes.push_back({entry.total_reward(),
                             entry.length(),
                             {entry.info().begin(), entry.info().end()},
                             {entry.returns().begin(), entry.returns().end()},
                             entry.has_side() ? entry.side() : -1,
                             entry.opponent(),
                             entry.outcome(),
                             entry.task()});
  }
  return work;
}

void Encode(const std::string& name, const ColumnType& type, v1::Column& message) {
  message.set_name(name);
  message.set_dtype(NameOf(type.dtype));
  message.mutable_shape()->Assign(type.shape.begin(), type.shape.end());
}

void Encode(Columns columns, ColumnMessages& messages) {
  for (auto& [name, column] : columns) {
    v1::Column& entry = *messages.Add();
    Encode(name, column.type(), entry);
    entry.set_data(std::move(column).Release());
  }
}

absl::StatusOr<Columns> Decode(ColumnMessages&& messages) {
  if (messages.size() > kMaxColumns) {
    return Invalid("the message has over ", FormatCount(kMaxColumns), " columns");
  }
  Columns columns;
  for (v1::Column& entry : messages) {
    absl::StatusOr<Column> column = TakeColumn(entry);
    if (!column.ok())
      return Invalid("column '", Excerpt(entry.name()), "': ", column.status().message());
    if (!columns.emplace(entry.name(), *std::move(column)).second) {
      return Invalid("column '", Excerpt(entry.name()), "' comes twice");
    }
  }
  return columns;
}

void Encode(Chunk chunk, v1::Chunk& message) {
  message.set_actor_boot(chunk.actor_boot);
  message.set_sequence(chunk.sequence);
  Encode(chunk.policy, *message.mutable_policy());
  Encode(chunk.work, *message.mutable_work());
  Encode(std::move(chunk.columns), *message.mutable_columns());
}

absl::StatusOr<Chunk> Decode(v1::Chunk&& message) {
  GR_RETURN_IF_ERROR(CheckCounts(message));
  GR_ASSIGN_OR_RETURN(Columns columns, Decode(std::move(*message.mutable_columns())));
  return Chunk{message.actor_boot(), message.sequence(), Decode(message.policy()),
               Decode(message.work()), std::move(columns)};
}

}  // namespace greenroom
