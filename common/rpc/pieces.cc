#include "common/rpc/pieces.h"

#include <array>

#include "google/protobuf/io/coded_stream.h"
#include "openssl/sha.h"

namespace greenroom {
namespace {

// What comes before the `size` bytes of a field of bytes, or of a message.
std::string FieldHead(int number, size_t size) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint32_t kHasLength = 2;
  std::array<uint8_t, 16> head{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(number << 3 | kHasLength, head.data());
  return {head.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

}  // namespace

std::string DigestOf(std::string_view policy) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const uint8_t*>(policy.data()), policy.size(), digest.data());
  return {digest.begin(), digest.end()};
}

// A policy may be tens of megabytes, and protobuf would copy it twice. So each message is only its
// fields' tags and lengths, followed by a slice that shares the policy's own bytes.
std::shared_ptr<const PolicyPieces> CutIntoPieces(std::string policy, int field) {
  constexpr size_t kPieceBytes = 1 << 20;
  auto* owner = new std::string(std::move(policy));
  const grpc::Slice whole(
      owner->data(), owner->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owner);
  auto pieces = std::make_shared<PolicyPieces>();
  for (size_t start = 0; start < whole.size(); start += kPieceBytes) {
    const size_t end = std::min(whole.size(), start + kPieceBytes);
    v1::PolicyPiece piece;
    piece.set_last(end == whole.size());
    const std::string fields =
        piece.SerializeAsString() + FieldHead(v1::PolicyPiece::kDataFieldNumber, end - start);
    const std::array slices = {grpc::Slice(FieldHead(field, fields.size() + end - start) + fields),
                               whole.sub(start, end)};
    pieces->emplace_back(slices.data(), slices.size());
  }
  return pieces;
}

}  // namespace greenroom
