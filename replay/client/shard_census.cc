#include "replay/client/shard_census.h"

#include <set>

#include "replay/client/shard_stream.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenLooks = 0.05;
constexpr double kSecondsBetweenTries = 0.5;

std::optional<int64_t> SizeAt(const ShardDirectory::Shard& shard, const std::string& table) {
  v1::SampleRequest request;
  request.set_table(table);
  ShardStream<v1::SampleRequest, v1::SampleResponse> stream(shard, &v1::Replay::Stub::Sample);
  stream.Write(request);
  v1::SampleResponse response;
  return stream.Read(response) ? std::optional(response.size()) : std::nullopt;
}

}  // namespace

ShardCensus::ShardCensus(std::string table, ShardDirectory& shards,
                         std::function<void(int64_t)> on_count)
    : table_(std::move(table)),
      shards_(shards),
      on_count_(std::move(on_count)),
      counter_([this](const std::stop_token& stop) { CountAll(stop); }) {}

void ShardCensus::CountAll(const std::stop_token& stop) {
  std::set<uint64_t> counted;  // The boots of those in the last total.
  for (auto live = shards_.AwaitLive(); !live.empty(); live = shards_.AwaitLive()) {
    const auto is_counted = [&](const auto& shard) { return counted.contains(shard.boot); };
    if (counted.size() != live.size() || !std::ranges::all_of(live, is_counted)) {
      std::set<uint64_t> answered;
      int64_t total = 0;
      for (const ShardDirectory::Shard& shard : live) {
        const std::optional<int64_t> size = SizeAt(shard, table_);
        if (size) answered.insert(shard.boot);
        total += size.value_or(0);
      }
      if (std::exchange(counted, answered) != answered) on_count_(total);
    }
    Sleep(counted.size() == live.size() ? kSecondsBetweenLooks : kSecondsBetweenTries, stop);
  }
}

}  // namespace greenroom
