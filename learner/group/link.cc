#include "learner/group/link.h"

#include <thread>

#include "common/core/text.h"
#include "common/data/chunk.h"
#include "common/rpc/codec.h"
#include "common/rpc/wire.h"

namespace greenroom {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr size_t kMaxGroupMessageBytes = size_t{64} << 30;  // As for a checkpoint.

constexpr double kSecondsBetweenHeartbeats = 0.5;
constexpr int kTicksPerSecond = 4;
constexpr int kMaxSilentSecondsAtEase = 12;
constexpr int kMaxSilentSecondsInAHurry = 3;

absl::Status HungUp() { return absl::CancelledError("has gone"); }

absl::Status Silent(int seconds) {
  return absl::CancelledError(absl::StrCat("has said nothing for ", seconds, " s"));
}

bool WriteMessage(const GroupMessage& message, const Link::Stream& stream) {
  v1::GroupNote note = message.note;
  for (const auto& [name, column] : message.columns)
    Encode(name, column.type(), *note.add_columns());
  v1::GroupPiece piece;
  piece.set_note(note.SerializeAsString());
  for (const auto& [name, column] : message.columns) {
    for (std::string_view rest = column.bytes(); !rest.empty();) {
      if (piece.data().size() == kPieceBytes) {
        if (!stream.write(piece)) return false;
        piece.Clear();
      }
      const std::string_view next = rest.substr(0, kPieceBytes - piece.data().size());
      piece.mutable_data()->append(next);
      rest.remove_prefix(next.size());
    }
  }
  return stream.write(piece);
}

// `piece` is its first. Memory is taken only as the bytes come.
absl::StatusOr<GroupMessage> ReadMessage(v1::GroupPiece& piece,
                                         const std::function<bool()>& read_next) {
  GroupMessage message(v1::GroupNote::UNSET);
  const grpc::Slice slice(piece.note());
  grpc::ByteBuffer bytes(&slice, 1);
  GR_RETURN_IF_ERROR(ParseWithinLimits(bytes, message.note));

  size_t total = 0;
  std::string_view rest = piece.data();
  for (v1::Column& entry : *message.note.mutable_columns()) {
    GR_ASSIGN_OR_RETURN(const DType dtype, ParseDType(entry.dtype()));
    const ColumnType type = {dtype, {entry.shape().begin(), entry.shape().end()}};
    GR_RETURN_IF_ERROR(CheckShape(type.shape));
    total += type.bytes();
    if (total > kMaxGroupMessageBytes)
      return Damaged("it has over ", FormatBytes(kMaxGroupMessageBytes));
    std::string& data = *entry.mutable_data();
    data.reserve(std::min(type.bytes(), kMaxChunkBytes));
    while (data.size() < type.bytes()) {
      if (rest.empty()) {
        if (!read_next()) return HungUp();
        rest = piece.data();
      }
      const std::string_view next = rest.substr(0, type.bytes() - data.size());
      data.append(next);
      rest.remove_prefix(next.size());
    }
  }
  if (!rest.empty()) return Damaged("it has more bytes than its columns take");
  GR_ASSIGN_OR_RETURN(message.columns, Decode(std::move(*message.note.mutable_columns())));
  message.note.clear_columns();
  return message;
}

}  // namespace

void Link::Serve(const Stream& stream, const std::stop_token& hurry) {
  const std::jthread reader([&] { Close(ReadAll(stream)); });
  const std::jthread writer([&] { WriteAll(stream); });
  while (Sleep(1.0 / kTicksPerSecond, ended())) {
    const int limit = hurry.stop_requested() ? kMaxSilentSecondsInAHurry : kMaxSilentSecondsAtEase;
    if (++silent_ticks_ >= limit * kTicksPerSecond) Close(Silent(limit));
  }
  stream.cancel();
}

void Link::Send(std::shared_ptr<const GroupMessage> message) {
  if (!outbox_.Push(message, 0, 0)) Close(Failed("too many messages wait for another learner"));
}

absl::StatusOr<GroupMessage> Link::Receive() {
  while (true) {
    std::optional<GroupMessage> message = inbox_.Pop(60);
    GR_RETURN_IF_ERROR(status());
    if (message) return *std::move(message);
  }
}

absl::StatusOr<GroupMessage> Link::Receive(v1::GroupNote::Kind kind) {
  GR_ASSIGN_OR_RETURN(GroupMessage message, Receive());
  if (message.note.kind() == kind) return message;
  Close(Failed("the learners are out of step: one said ",
               v1::GroupNote::Kind_Name(message.note.kind()), " where ",
               v1::GroupNote::Kind_Name(kind), " was due"));
  return status();
}

void Link::Close(const absl::Status& cause) {
  {
    const MutexLock lock(mutex_);
    status_.Update(cause);
  }
  inbox_.Close();
  outbox_.Close();
  ended_.request_stop();
}

absl::Status Link::status() const {
  const MutexLock lock(mutex_);
  return status_;
}

absl::Status Link::ReadAll(const Stream& stream) {
  v1::GroupPiece piece;
  const auto read_next = [&] {
    const bool read = stream.read(piece);
    if (read) silent_ticks_ = 0;
    return read;
  };
  while (read_next()) {
    if (piece.note().empty()) continue;
    absl::StatusOr<GroupMessage> message = ReadMessage(piece, read_next);
    if (absl::IsCancelled(message.status())) break;
    if (!message.ok())
      return Damaged("a message from another learner: ", message.status().message());
    if (message->note.kind() == v1::GroupNote::FAIL) return Failed(message->note.failure());
    if (message->note.kind() == v1::GroupNote::LEAVE) {
      leaving_.request_stop();
    } else if (!inbox_.Push(*message, 0, 0)) {
      return Failed("another learner has sent too many messages");
    }
  }
  // gRPC's own pings may notice a silence first.
  const int seconds = silent_ticks_ / kTicksPerSecond;
  return seconds >= kMaxSilentSecondsInAHurry ? Silent(seconds) : HungUp();
}

// If a write fails, so does the next read.
void Link::WriteAll(const Stream& stream) {
  for (bool written = true; written;) {
    const auto message = outbox_.Pop(kSecondsBetweenHeartbeats);
    written = status().ok() && (message ? WriteMessage(**message, stream) : stream.write({}));
  }
}

}  // namespace greenroom
