#include "learner/outbox.h"

#include <utility>

namespace greenroom {

grpc::ByteBuffer Serialize(const v1::LearnerMessage& message) {
  grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

std::shared_ptr<const PolicyPieces> CutIntoPieces(std::string_view policy) {
  constexpr size_t kPieceBytes = 1 << 20;
  auto pieces = std::make_shared<PolicyPieces>();
  for (size_t start = 0; start < policy.size(); start += kPieceBytes) {
    v1::LearnerMessage message;
    message.mutable_policy_piece()->set_data(policy.substr(start, kPieceBytes));
    message.mutable_policy_piece()->set_last(start + kPieceBytes >= policy.size());
    pieces->push_back(Serialize(message));
  }
  return pieces;
}

void Outbox::Offer(std::shared_ptr<const PolicyPieces> policy) {
  if (policy == last_offered_.lock()) return;
  last_offered_ = policy;
  offered_ = std::move(policy);
}

std::optional<grpc::ByteBuffer> Outbox::Next(bool may_begin_large) {
  if (sending_ == nullptr && offered_ != nullptr && offered_->size() == 1) {
    return std::exchange(offered_, nullptr)->front();
  }
  if (!messages_.empty()) {
    grpc::ByteBuffer message = messages_.front();
    messages_.pop_front();
    return message;
  }
  if (sending_ == nullptr && may_begin_large) {
    sending_ = std::exchange(offered_, nullptr);
    next_piece_ = 0;
  }
  if (sending_ == nullptr) return std::nullopt;
  grpc::ByteBuffer piece = (*sending_)[next_piece_++];
  if (next_piece_ == sending_->size()) sending_ = nullptr;
  return piece;
}

}  // namespace greenroom
