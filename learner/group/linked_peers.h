#pragma once

#include <memory>
#include <vector>

#include "learner/group/link.h"
#include "learner/group/peers.h"

namespace greenroom {

// Learners that each have a link to rank 0.
class LinkedPeers final : public Peers {
 public:
  // Rank 0 has a link for each other rank, in order, and they have one.
  LinkedPeers(int64_t rank, int64_t size, std::vector<std::shared_ptr<Link>> links)
      : rank_(rank), size_(size), links_(std::move(links)) {}

  int64_t rank() const override { return rank_; }
  int64_t size() const override { return size_; }
  absl::Status AllReduce(std::span<float> values) override { return Sum(values); }
  absl::Status AllReduce(std::span<double> values) override { return Sum(values); }
  absl::StatusOr<std::string> Broadcast(std::string bytes) override;
  absl::Status Health() const override;

  const std::vector<std::shared_ptr<Link>>& links() const { return links_; }
  void SendToAll(GroupMessage message);

  // The true cause of a trainer's `error`, which may be only that another learner is lost.
  absl::Status CauseOf(const absl::Status& error) const;

 private:
  template <typename T>
  absl::Status Sum(std::span<T> values);

  const int64_t rank_;
  const int64_t size_;
  const std::vector<std::shared_ptr<Link>> links_;
};

}  // namespace greenroom
