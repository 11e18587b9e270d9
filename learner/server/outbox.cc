#include "learner/server/outbox.h"

#include <utility>

namespace greenroom {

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
