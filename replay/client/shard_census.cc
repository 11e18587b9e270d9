#include "replay/client/shard_census.h"

#include <set>

#include "replay/client/shard_stream.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenLooks = 0.05;
constexpr double kSecondsBetweenTries = 0.5;

std::optional<int64_t> SizeAt(const ShardDirectory::Shard& shard,
                              const std::vector<std::string>& tables) {
  ShardStream<v1::SampleRequest, v1::SampleResponse> stream(shard, &v1::Replay::Stub::Sample);
  int64_t size = 0;
  for (const std::string& table : tables) {
    v1::SampleRequest request;
    request.set_table(table);
    stream.Write(request);
    v1::SampleResponse response;
    if (!stream.Read(response)) return std::nullopt;
    size += response.size();
  }
  return size;
}

}  // namespace

ShardCensus::ShardCensus(std::vector<std::string> tables, ShardDirectory& shards,
                         std::function<void(int64_t)> on_count)
    : tables_(std::move(tables)),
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
        const std::optional<int64_t> size = SizeAt(shard, tables_);
        if (size) answered.insert(shard.boot);
        total += size.value_or(0);
      }
      if (std::exchange(counted, answered) != answered) on_count_(total);
    }
    Sleep(counted.size() == live.size() ? kSecondsBetweenLooks : kSecondsBetweenTries, stop);
  }
}

}  // namespace greenroom
