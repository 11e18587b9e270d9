#include "learner/group/placement.h"

#include <numeric>
#include <set>

namespace greenroom {
namespace {

int ThreadsFor(const Config& config, const Hardware& own, std::span<const Hardware> ranks) {
  const Hardware& first = ranks.front();
  const int64_t spare = own.host == first.host ? std::min(own.cores, first.cores) : own.cores;
  const int64_t sharing = std::ranges::count(ranks, own.host, &Hardware::host);
  return static_cast<int>(config.learner.threads.value_or(std::max<int64_t>(1, spare / sharing)));
}

absl::Status TooFewGpus(const Config& config, const Hardware& own) {
  return Invalid(
      "device: each of the ", config.learners, " learners needs a GPU of its own, and ", own.Name(),
      " sees ",
      own.gpus.empty() ? "none" : absl::StrCat("only ", own.gpus.size(), ", which others have"),
      "; lower learners, see to CUDA_VISIBLE_DEVICES, or set device=cpu");
}

absl::Status CheckNetworkIsTrusted(const Config& config, std::span<const Hardware> ranks) {
  for (const Hardware& own : ranks) {
    if (config.learner.nccl_trusted_network || own.host == ranks.front().host) continue;
    return Invalid("the learners on ", ranks.front().host, " and ", own.host,
                   " would sum their gradients through NCCL, which has no TLS or token; if you "
                   "trust the network between them, set learner.nccl_trusted_network=true");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Place>> PlaceRanks(const Config& config,
                                              std::span<const Hardware> ranks) {
  std::vector<Place> places;
  places.reserve(ranks.size());
  for (const Hardware& own : ranks) places.push_back({"cpu", ThreadsFor(config, own, ranks)});
  if (config.device == "cpu" || (config.device == "auto" && ranks.front().gpus.empty()))
    return places;

  // Those with the least choice go first.
  std::vector<size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t rank) { return ranks[rank].gpus.size(); });
  std::set<std::string> taken;
  for (const size_t rank : order) {
    const std::vector<std::string>& gpus = ranks[rank].gpus;
    const auto free = std::ranges::find_if(gpus, [&](auto& gpu) { return !taken.contains(gpu); });
    if (free == gpus.end()) return TooFewGpus(config, ranks[rank]);
    taken.insert(*free);
    places[rank].device = absl::StrCat("cuda:", free - gpus.begin());
  }
  GR_RETURN_IF_ERROR(CheckNetworkIsTrusted(config, ranks));
  return places;
}

}  // namespace greenroom
