#include "learner/group/linked_peers.h"

namespace greenroom {
namespace {

constexpr const char* kValues = "values";

// NCCL may hear of a death a moment before the link does.
constexpr double kSecondsToHearOfALoss = 1;

GroupMessage Exchange(Column values) {
  GroupMessage message(v1::GroupNote::EXCHANGE);
  message.columns[kValues] = std::move(values);
  return message;
}

absl::StatusOr<Column> ReceiveValues(Link& link) {
  GR_ASSIGN_OR_RETURN(GroupMessage message, link.Receive(v1::GroupNote::EXCHANGE));
  return std::move(message.columns[kValues]);
}

}  // namespace

// Rank 0 adds them in the order of rank, and sends the sums back. Two learners save that trip by
// swapping their values, since a + b has the bits of b + a.
template <typename T>
absl::Status LinkedPeers::Sum(std::span<T> values) {
  const bool swap = size_ == 2;
  const bool adds = swap || rank_ == 0;
  if (swap || rank_ != 0) SendToAll(Exchange(Column::Of(values)));
  const ColumnType type = {DTypeOf<T>(), {std::ssize(values)}};
  for (const auto& link : links_) {
    GR_ASSIGN_OR_RETURN(const Column theirs, ReceiveValues(*link));
    if (theirs.type() != type) {
      link->Close(Failed("the learners are out of step: one sums ", type.ToString(),
                         ", and another ", theirs.type().ToString()));
      return link->status();
    }
    if (adds) {
      std::ranges::transform(values, theirs.As<T>(), values.begin(), std::plus());
    } else {
      std::ranges::copy(theirs.As<T>(), values.begin());
    }
  }
  if (!swap && rank_ == 0) SendToAll(Exchange(Column::Of(values)));
  return Health();
}

template absl::Status LinkedPeers::Sum(std::span<float> values);
template absl::Status LinkedPeers::Sum(std::span<double> values);

absl::StatusOr<std::string> LinkedPeers::Broadcast(std::string bytes) {
  if (rank_ != 0) {
    GR_ASSIGN_OR_RETURN(Column sent, ReceiveValues(*links_.front()));
    return std::move(sent).Release();
  }
  SendToAll(Exchange(Column::OfText(bytes)));
  GR_RETURN_IF_ERROR(Health());
  return bytes;
}

absl::Status LinkedPeers::Health() const {
  for (const auto& link : links_) GR_RETURN_IF_ERROR(link->status());
  return absl::OkStatus();
}

void LinkedPeers::SendToAll(GroupMessage message) {
  const auto shared = std::make_shared<const GroupMessage>(std::move(message));
  for (const auto& link : links_) link->Send(shared);
}

// When one of rank 0's links ends, all do.
absl::Status LinkedPeers::CauseOf(const absl::Status& error) const {
  if (error.ok() || Sleep(kSecondsToHearOfALoss, links_.front()->ended())) return error;
  return links_.front()->status();
}

}  // namespace greenroom
