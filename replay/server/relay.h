#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/monitoring/metrics.h"
#include "common/os/mutex.h"
#include "common/rpc/answerer.h"
#include "common/rpc/pieces.h"
#include "greenroom/v1/learner.grpc.pb.h"

namespace greenroom {

// Holds the learner's last few policies, for actors to fetch. It never looks inside one.
// Thread-safe.
class RelayService final : public v1::Relay::WithRawCallbackMethod_Fetch<v1::Relay::Service> {
 public:
  // Returns its digest.
  std::string Hold(std::string policy);

  void Collect(MetricSink& sink) const;

  ByteReactor* Fetch(grpc::CallbackServerContext* context) override;

 private:
  class Stream;
  struct Held {
    std::string digest;
    std::shared_ptr<const PolicyPieces> pieces;
    size_t bytes = 0;
    double since = 0;
  };

  std::shared_ptr<const PolicyPieces> Find(const std::string& digest);

  mutable Mutex mutex_;
  std::deque<Held> held_ GR_GUARDED_BY(mutex_);  // Newest first.
  size_t bytes_ GR_GUARDED_BY(mutex_) = 0;
  int64_t served_ GR_GUARDED_BY(mutex_) = 0;
};

}  // namespace greenroom
