#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "common/rpc/pieces.h"

namespace greenroom {

// One member's unsent messages. It holds at most one policy besides the one on its way, so a member
// that does not read costs little, and goes straight to the newest when it does. Not thread-safe.
class Outbox {
 public:
  void Add(const grpc::ByteBuffer& message) { messages_.push_back(message); }

  // Replaces any policy that has not begun to leave, and ignores one that it has had.
  void Offer(std::shared_ptr<const PolicyPieces> policy);

  // A small policy goes before the messages that wait, so that it comes with its grant. A large one
  // lets them pass, and begins only if `may_begin_large`.
  std::optional<grpc::ByteBuffer> Next(bool may_begin_large);

  bool sending_large() const { return sending_ != nullptr; }
  bool has_offer() const { return offered_ != nullptr; }
  bool has_message() const { return !messages_.empty(); }
  void DropPolicies() { offered_ = sending_ = nullptr; }

 private:
  std::deque<grpc::ByteBuffer> messages_;
  std::weak_ptr<const PolicyPieces> last_offered_;
  std::shared_ptr<const PolicyPieces> offered_;
  std::shared_ptr<const PolicyPieces> sending_;
  size_t next_piece_ = 0;
};

}  // namespace greenroom
