// Between the loops' plain structs and the wire's messages.
#pragma once

#include "common/data/chunk.h"
#include "common/rpc/address.h"
#include "greenroom/v1/learner.pb.h"

namespace greenroom {

using ColumnMessages = google::protobuf::RepeatedPtrField<v1::Column>;

void Encode(const PolicyVersion& version, v1::PolicyVersion& message);
void Encode(const Grant& grant, v1::Grant& message);
void Encode(const ChunkPlan& plan, v1::ChunkPlan& message);
void Encode(const Work& work, v1::Work& message);
void Encode(const std::string& name, const ColumnType& type, v1::Column& message);  // With no data.
void Encode(Columns columns, ColumnMessages& messages);
void Encode(Chunk chunk, v1::Chunk& message);

PolicyVersion Decode(const v1::PolicyVersion& message);
Grant Decode(const v1::Grant& message);
ChunkPlan Decode(const v1::ChunkPlan& message);
std::vector<ShardAddress> Decode(const v1::Shards& message);  // Skips a malformed address.
Work Decode(const v1::Work& message);
// These take the bytes without copying them, and fail with kInvalidArgument.
absl::StatusOr<Columns> Decode(ColumnMessages&& messages);
absl::StatusOr<Chunk> Decode(v1::Chunk&& message);

}  // namespace greenroom
