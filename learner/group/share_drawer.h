#pragma once

#include <map>
#include <span>

#include "common/data/chunk.h"
#include "greenroom/v1/group.pb.h"
#include "replay/client/shard_stream.h"

namespace greenroom {

v1::GroupDraw MakeDraw(std::span<const Ticket> chunks, const Schema& schema);

// Fetches one learner's share of each on-policy batch from the shards.
class ShareDrawer {
 public:
  ShareDrawer(int64_t rank, int64_t size, SharedCredentials credentials, std::stop_token stop)
      : rank_(rank), size_(size), credentials_(std::move(credentials)), stop_(std::move(stop)) {}

  // Fails with kUnavailable if a shard does not give what is asked of it.
  absl::StatusOr<Columns> Draw(const v1::GroupDraw& draw);

 private:
  struct Source {
    explicit Source(const ShardDirectory::Shard& shard)
        : address(shard.address), stream(shard, &v1::Replay::Stub::Claim) {}

    Address address;
    ShardStream<v1::ClaimRequest, v1::TakeResponse> stream;
    int64_t last_draw = 0;
  };

  absl::StatusOr<std::vector<Columns>> Claim(const v1::GroupDraw& draw, int first, int end);

  const int64_t rank_;
  const int64_t size_;
  const SharedCredentials credentials_;
  const std::stop_token stop_;
  std::map<uint64_t, Source> sources_;  // By boot.
  int64_t draws_ = 0;
};

}  // namespace greenroom
