#include "common/rpc/wire.h"

#include "google/protobuf/io/coded_stream.h"
#include "grpcpp/impl/proto_utils.h"
#include "grpcpp/support/proto_buffer_reader.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "greenroom/v1/chunk.pb.h"

namespace greenroom {
namespace {

namespace protobuf = google::protobuf;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

absl::Status Malformed() { return Invalid("the message is not valid protobuf"); }

absl::Status TooMany(int64_t limit, std::string_view what) {
  return Invalid("the message has over ", FormatCount(limit), " ", what);
}

// Walks over a message's bytes without keeping any. No type of ours holds itself, which bounds the
// depth.
class FieldCounter {
 public:
  explicit FieldCounter(protobuf::io::ZeroCopyInputStream* stream) : input_(stream) {}

  absl::Status CountMessage(const protobuf::Descriptor& type, int size) {
    if (&type == v1::Column::descriptor() && ++columns_ > kMaxColumns) {
      return TooMany(kMaxColumns, "columns");
    }
    if (&type == v1::Episode::descriptor() && ++episodes_ > kMaxEpisodes) {
      return TooMany(kMaxEpisodes, "episodes");
    }
    const auto outer = input_.PushLimit(size);
    while (input_.BytesUntilLimit() > 0) {
      GR_RETURN_IF_ERROR(CountField(type));
      if (++fields_ > kMaxMessageFields) return TooMany(kMaxMessageFields, "fields");
    }
    input_.PopLimit(outer);
    return absl::OkStatus();
  }

 private:
  absl::Status CountField(const protobuf::Descriptor& type) {
    const uint32_t tag = input_.ReadTag();
    if (tag == 0) return Malformed();
    const auto skip = [&](int size) { return input_.Skip(size) ? absl::OkStatus() : Malformed(); };
    switch (tag & 7) {
      case kVarint: {
        uint64_t value = 0;
        return input_.ReadVarint64(&value) ? absl::OkStatus() : Malformed();
      }
      case kFixed64:
        return skip(8);
      case kFixed32:
        return skip(4);
      case kDelimited:
        break;
      default:
        return Malformed();
    }
    int size = 0;
    if (!input_.ReadVarintSizeAsInt(&size) || size > input_.BytesUntilLimit()) return Malformed();
    const protobuf::FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(tag >> 3));
    if (field == nullptr) return skip(size);
    if (field->message_type() != nullptr) return CountMessage(*field->message_type(), size);
    // Each byte of a list of integers may be one.
    if (field->is_repeated() && field->type() == protobuf::FieldDescriptor::TYPE_INT64) {
      fields_ += size;
    }
    return skip(size);
  }

  protobuf::io::CodedInputStream input_;
  int columns_ = 0;
  int episodes_ = 0;
  int64_t fields_ = 0;
};

absl::Status CheckLimits(grpc::ByteBuffer& bytes, const protobuf::Descriptor& type) {
  grpc::ProtoBufferReader reader(&bytes);
  if (!reader.status().ok()) return Malformed();
  return FieldCounter(&reader).CountMessage(type, static_cast<int>(bytes.Length()));
}

}  // namespace

absl::Status ParseWithinLimits(grpc::ByteBuffer& bytes, protobuf::Message& message) {
  GR_RETURN_IF_ERROR(CheckLimits(bytes, *message.GetDescriptor()));
  const bool parsed =
      grpc::SerializationTraits<protobuf::Message>::Deserialize(&bytes, &message).ok();
  return parsed ? absl::OkStatus() : Malformed();
}

}  // namespace greenroom
