#include "learner/group/share_drawer.h"

#include "common/rpc/codec.h"
#include "learner/group/shares.h"
#include "learner/plan.h"

namespace greenroom {
namespace {

// A shard that has had no part in so many has probably gone.
constexpr int64_t kDrawsToKeepAStream = 1000;

absl::StatusOr<Schema> SchemaIn(const v1::GroupDraw& draw) {
  Schema schema;
  for (const v1::Column& entry : draw.schema()) {
    GR_ASSIGN_OR_RETURN(const DType dtype, ParseDType(entry.dtype()));
    schema[entry.name()] = {dtype, {entry.shape().begin(), entry.shape().end()}};
  }
  return schema;
}

}  // namespace

v1::GroupDraw MakeDraw(std::span<const Ticket> chunks, const Schema& schema) {
  v1::GroupDraw draw;
  v1::Shards& shards = *draw.mutable_shards();
  for (const Ticket& chunk : chunks) {
    v1::GroupDraw::Ticket& ticket = *draw.add_tickets();
    ticket.set_shard(chunk.shard_boot);
    ticket.set_number(chunk.number);
    if (std::ranges::count(shards.live(), chunk.shard_boot, &v1::Shard::boot) > 0) continue;
    v1::Shard& shard = *shards.add_live();
    shard.set_boot(chunk.shard_boot);
    shard.set_address(chunk.shard_address);
  }
  for (const auto& [name, type] : schema) Encode(name, type, *draw.add_schema());
  return draw;
}

absl::StatusOr<Columns> ShareDrawer::Draw(const v1::GroupDraw& draw) {
  // A chunk that straddles two shares is fetched for both.
  const int64_t chunks = draw.tickets_size();
  const auto first = static_cast<int>(rank_ * chunks / size_);
  const auto end = static_cast<int>(((rank_ + 1) * chunks + size_ - 1) / size_);
  const absl::StatusOr<std::vector<Columns>> parts = Claim(draw, first, end);
  if (!parts.ok()) {
    sources_.clear();  // They may have answers left.
    return parts.status();
  }
  GR_ASSIGN_OR_RETURN(const Schema schema, SchemaIn(draw));
  for (const Columns& part : *parts)
    GR_RETURN_IF_ERROR(Within("an actor's chunk", CheckColumns(part, schema)));
  return ShareOf(*parts, rank_, size_, first, chunks - end);
}

absl::StatusOr<std::vector<Columns>> ShareDrawer::Claim(const v1::GroupDraw& draw, int first,
                                                        int end) {
  std::map<uint64_t, v1::ClaimRequest> requests;  // By boot.
  for (int i = first; i < end; ++i)
    requests[draw.tickets(i).shard()].add_tickets(draw.tickets(i).number());
  ++draws_;
  for (const ShardAddress& shard : Decode(draw.shards())) {
    const auto request = requests.find(shard.boot);
    if (request == requests.end()) continue;
    const ShardDirectory::Shard place = {shard.boot, shard.address, stop_, credentials_};
    Source& source = sources_.try_emplace(shard.boot, place).first->second;
    source.last_draw = draws_;
    request->second.set_table(kQueueTable);
    source.stream.Write(request->second);
  }
  std::erase_if(sources_, [&](const auto& entry) {
    return draws_ - entry.second.last_draw > kDrawsToKeepAStream;
  });
  std::vector<Columns> parts;
  for (int i = first; i < end; ++i) {
    Source& source = sources_.at(draw.tickets(i).shard());
    v1::TakeResponse response;
    if (!source.stream.Read(response)) {
      return absl::UnavailableError(
          absl::StrCat("learner ", rank_, " got no chunk from the shard at ",
                       source.address.ToString(), ": ", source.stream.Finish().message()));
    }
    GR_ASSIGN_OR_RETURN(parts.emplace_back(),
                        Decode(std::move(*response.mutable_chunk()->mutable_columns())));
  }
  return parts;
}

}  // namespace greenroom
