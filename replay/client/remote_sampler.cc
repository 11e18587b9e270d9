#include "replay/client/remote_sampler.h"

#include <deque>

#include "common/rpc/codec.h"
#include "replay/client/mixing.h"
#include "replay/client/shard_stream.h"

namespace greenroom {

// The streams to one shard, and what it last said of itself.
class RemoteSampler::Link {
 public:
  Link(const ShardDirectory::Shard& shard, const std::string& table)
      : shard_(shard), table_(table) {}

  double mass() const { return mass_; }
  bool is_empty() const { return mass_ == 0 && !retries_; }
  uint64_t table_boot() const { return table_boot_; }

  void Send(const Update& update) {
    v1::UpdateRequest request;
    request.set_table(table_);
    request.set_boot(table_boot_);
    request.mutable_keys()->Assign(update.keys.begin(), update.keys.end());
    request.mutable_priorities()->Assign(update.priorities.begin(), update.priorities.end());
    if (!updates_) updates_.emplace(shard_, &v1::Replay::Stub::UpdatePriorities);
    updates_->Write(request);
    // A priority that is lost only leaves the older one in place.
    if (v1::UpdateResponse response; !updates_->Read(response)) updates_.reset();
  }

  void Ask(int64_t count) {
    v1::SampleRequest request;
    request.set_table(table_);
    request.set_count(count);
    if (!samples_) samples_.emplace(shard_, &v1::Replay::Stub::Sample);
    samples_->Write(request);
    ++unanswered_;
  }

  // Once for each Ask, in their order. A shard that fails has no mass until it answers again.
  absl::StatusOr<Samples> Receive() {
    v1::SampleResponse response;
    mass_ = 0;
    if (lost_ > 0) {
      --lost_;
      return Samples();
    }
    --unanswered_;
    if (!samples_ || !samples_->Read(response)) {
      lost_ = std::exchange(unanswered_, 0);
      absl::Status failure = samples_ ? samples_->Finish() : absl::OkStatus();
      samples_.reset();
      if (absl::IsInvalidArgument(failure)) return failure;
      if (!retries_) retries_.emplace();
      retries_->Warn(shard_, failure);
      return Samples();
    }
    retries_.reset();
    mass_ = response.mass();
    table_boot_ = response.boot();
    GR_ASSIGN_OR_RETURN(Columns columns, Decode(std::move(*response.mutable_columns())));
    return Samples{
        .columns = std::move(columns),
        .keys = {response.keys().begin(), response.keys().end()},
        .probabilities = {response.probabilities().begin(), response.probabilities().end()},
        .boot = table_boot_};
  }

 private:
  const ShardDirectory::Shard shard_;
  const std::string& table_;
  std::optional<ShardStream<v1::SampleRequest, v1::SampleResponse>> samples_;
  std::optional<ShardStream<v1::UpdateRequest, v1::UpdateResponse>> updates_;
  std::optional<Retries> retries_;
  int unanswered_ = 0;  // Requests on the present stream.
  int lost_ = 0;        // Those before them, whose stream has failed.
  double mass_ = 0;
  uint64_t table_boot_ = 0;
};

// A draw that the shards are making.
struct RemoteSampler::Request {
  std::vector<std::shared_ptr<Link>> links;
  std::optional<Mix> mix;  // Unless no shard had any mass.
};

RemoteSampler::RemoteSampler(std::string table, ShardDirectory& shards, int64_t count,
                             uint64_t seed, bool sends_priorities, size_t in_flight)
    : table_(std::move(table)),
      shards_(shards),
      count_(count),
      sends_priorities_(sends_priorities),
      in_flight_(in_flight),
      random_(seed) {}

RemoteSampler::~RemoteSampler() {
  ready_.Close();
  shards_.Close();
}

absl::StatusOr<std::optional<Draw>> RemoteSampler::Sample(double seconds) {
  if (!drawer_.joinable()) drawer_ = std::jthread([this] { DrawAll(); });
  std::optional<absl::StatusOr<Draw>> draw = ready_.Pop(seconds);
  if (!draw) return std::nullopt;
  return *std::move(draw);
}

absl::Status RemoteSampler::UpdatePriorities(const Draw& draw, std::span<const float> priorities) {
  GR_RETURN_IF_ERROR(CheckPriorities(priorities));
  if (!sends_priorities_) return absl::OkStatus();
  const MutexLock lock(mutex_);
  for (size_t i = 0; i < priorities.size(); ++i) {
    Update& update = updates_[draw.boots[i]];
    update.keys.push_back(draw.keys[i]);
    update.priorities.push_back(priorities[i]);
  }
  return absl::OkStatus();
}

void RemoteSampler::DrawAll() {
  constexpr double kSecondsBetweenTries = 0.005;
  std::map<uint64_t, std::shared_ptr<Link>> links;  // By the shard's boot.
  std::deque<Request> requests;
  for (auto live = shards_.AwaitLive(); !live.empty(); live = shards_.AwaitLive()) {
    ForgetDeparted(live, links);
    std::vector<std::shared_ptr<Link>> in_order;
    in_order.reserve(live.size());
    for (const auto& shard : live) {
      std::shared_ptr<Link>& link = links[shard.boot];
      if (link == nullptr) link = std::make_shared<Link>(shard, table_);
      in_order.push_back(link);
    }
    while (requests.size() < in_flight_) requests.push_back(Ask(in_order));
    absl::StatusOr<Draw> draw = Receive(requests.front());
    requests.pop_front();
    if (absl::IsUnavailable(draw.status())) {
      Sleep(kSecondsBetweenTries, {});
      continue;
    }
    while (!ready_.Push(draw, 0, 60)) {
      if (ready_.closed()) return;
    }
  }
}

// Every shard is asked, if only for nothing, since its answer brings its mass up to date.
RemoteSampler::Request RemoteSampler::Ask(const std::vector<std::shared_ptr<Link>>& links) {
  MutexLock lock(mutex_);
  const std::map<uint64_t, Update> updates = std::exchange(updates_, {});
  lock.Unlock();
  std::vector<double> masses;
  for (const auto& link : links) {
    if (const auto own = updates.find(link->table_boot()); own != updates.end())
      link->Send(own->second);
    masses.push_back(link->mass());
  }
  std::optional<Mix> mix;
  if (std::ranges::max(masses) > 0) mix.emplace(masses, count_, random_);
  for (size_t i = 0; i < links.size(); ++i) links[i]->Ask(mix ? mix->CountFrom(i) : 0);
  return {links, std::move(mix)};
}

absl::StatusOr<Draw> RemoteSampler::Receive(const Request& request) {
  const auto& [links, mix] = request;
  std::vector<Samples> parts;
  bool whole = true;
  for (size_t i = 0; i < links.size(); ++i) {
    GR_ASSIGN_OR_RETURN(parts.emplace_back(), links[i]->Receive());
    const Samples& part = parts.back();
    whole = whole && mix && std::ssize(part.keys) == mix->CountFrom(i) &&
            part.probabilities.size() == part.keys.size();
  }
  empty_ = std::ranges::all_of(links, &Link::is_empty);
  if (!mix || !whole) return absl::UnavailableError("a shard is empty or down");
  return mix->Merge(std::move(parts));
}

}  // namespace greenroom
