#include "replay/server/relay.h"

#include "common/os/clock.h"
#include "common/rpc/wire.h"

namespace greenroom {
namespace {

// An actor asks as soon as it hears of a policy. One that comes too late turns to the learner.
constexpr size_t kLeastHeld = 4;
constexpr size_t kMostBytesHeld = size_t{128} << 20;
constexpr double kMostSecondsHeld = 10;

}  // namespace

class RelayService::Stream final : public Answerer {
 public:
  explicit Stream(RelayService& relay) : relay_(relay) { Reply(); }

 private:
  void OnRequest(grpc::ByteBuffer& bytes) override {
    v1::RelayedPolicy request;
    if (const absl::Status parsed = ParseWithinLimits(bytes, request); !parsed.ok()) {
      Fail(parsed);
    } else if (const auto pieces = relay_.Find(request.digest())) {
      Reply(*pieces);
    } else {
      Fail(absl::NotFoundError("it no longer holds that policy"));
    }
  }

  RelayService& relay_;
};

std::string RelayService::Hold(std::string policy) {
  Held fresh = {.digest = DigestOf(policy), .bytes = policy.size(), .since = Now()};
  fresh.pieces = CutIntoPieces(std::move(policy));
  const MutexLock lock(mutex_);
  bytes_ += held_.emplace_front(fresh).bytes;
  while (held_.size() > kLeastHeld &&
         (bytes_ > kMostBytesHeld || fresh.since - held_.back().since > kMostSecondsHeld)) {
    bytes_ -= held_.back().bytes;
    held_.pop_back();
  }
  return fresh.digest;
}

void RelayService::Collect(MetricSink& sink) const {
  const MutexLock lock(mutex_);
  sink.Counter("relayed_policies_total", "Copies of policies passed on to actors.", served_, {});
}

ByteReactor* RelayService::Fetch(grpc::CallbackServerContext* /*context*/) {
  return new Stream(*this);
}

std::shared_ptr<const PolicyPieces> RelayService::Find(const std::string& digest) {
  const MutexLock lock(mutex_);
  const auto found = std::ranges::find(held_, digest, &Held::digest);
  if (found == held_.end()) return nullptr;
  ++served_;
  return found->pieces;
}

}  // namespace greenroom
