// How experience reaches the learner: through a queue of fresh chunks, a table behind a limiter, or
// a dataset. All that differs between those is behind this interface, and its forms are in
// learner/routes/.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "learner/config.h"
#include "replay/table/queue_table.h"

namespace greenroom {

class Cluster;
class Feed;
class GrantBook;
struct FeedParts;
struct MemoryNeeds;

// It has no state.
class Route {
 public:
  struct ShardContents {
    std::vector<QueueConfig> queues;
    TableSet tables;
  };

  virtual ~Route() = default;

  // Moves the options that it has no use for out of a config's `values`, and returns them by dotted
  // name.
  virtual Json TakeUnusedOptions(const Config& /*config*/, Json& /*values*/) const {
    return Json::object();
  }
  virtual std::string WhyUnused(const Config& config, const std::string& key) const {
    return absl::StrCat(key, " is for off-policy algorithms, and ", config.algorithm_name,
                        " is on-policy");
  }
  // Whether it can do with those that the config names, or without any.
  virtual absl::Status CheckDemonstrations(const Config& /*config*/) const {
    return absl::OkStatus();
  }

  // For advice: the algorithm's option that, with batch_size, sets how much a batch holds; and how
  // to have the learner do less for each step.
  virtual std::string BatchOption() const = 0;
  virtual std::string LessWork(const Config& config) const = 0;

  // The most that all the shards may hold.
  virtual int64_t MaxBytes(const Config& config) const = 0;
  // Adds the experience that is on its way to `needs`, which has the size of a chunk. Returns how
  // many observations a batch holds.
  virtual double AddNeeds(const Config& config, const Plan& plan, MemoryNeeds& needs) const = 0;

  // What each of the run's shards is to serve.
  virtual ShardContents ForShard(const Config& config, int64_t incarnation,
                                 int64_t policies) const = 0;
  // Nothing if it keeps no items.
  virtual std::optional<int64_t> ItemsHeld(const GrantBook& /*grants*/) const { return {}; }

  // The spaces of a new run. It waits up to `seconds` if they are a member's to report.
  virtual absl::StatusOr<std::optional<EnvSpec>> AwaitSpec(const Config& config, Cluster& cluster,
                                                           double seconds,
                                                           const std::stop_token& stop) const;

  // The learner's end.
  virtual absl::StatusOr<std::unique_ptr<Feed>> Open(const FeedParts& parts) const = 0;

 protected:
  // For TakeUnusedOptions.
  static Json TakeSection(const std::string& section, const std::set<std::string>& kept,
                          Json& values);
};

const Route& QueueRoute();
const Route& TableRoute();
const Route& DatasetRoute();

const Route& RouteOf(const Config& config);

}  // namespace greenroom
