// A policy file on its way to actors: in pieces, and if it goes by a relay, with a digest.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "grpcpp/support/byte_buffer.h"

#include "greenroom/v1/learner.pb.h"

namespace greenroom {

// Its SHA-256.
std::string DigestOf(std::string_view policy);

// LearnerMessages, each with a PolicyPiece in its `field`. They are serialised once, however many
// members get them.
using PolicyPieces = std::vector<grpc::ByteBuffer>;
std::shared_ptr<const PolicyPieces> CutIntoPieces(
    std::string policy, int field = v1::LearnerMessage::kPolicyPieceFieldNumber);

}  // namespace greenroom
