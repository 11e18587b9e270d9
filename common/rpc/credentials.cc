#include "common/rpc/credentials.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "openssl/crypto.h"
#include "openssl/rand.h"

#include "common/rpc/certificates.h"

namespace greenroom {
namespace {

constexpr size_t kMaxFileBytes = 1 << 16;
constexpr int kTokenBytes = 32;
constexpr size_t kLeastTokenLength = 16;
constexpr size_t kMaxTokenLength = 4096;

absl::StatusOr<std::string> NewToken() {
  std::string bytes(kTokenBytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), kTokenBytes) != 1) {
    return Failed("the system has no random numbers for a token");
  }
  return absl::BytesToHexString(bytes);
}

absl::StatusOr<std::string> ReadPart(const Path& file) {
  absl::StatusOr<std::string> text = Disk().Read(file, kMaxFileBytes);
  if (!text.ok()) return Invalid("credentials: ", text.status().message());
  return text;
}

}  // namespace

absl::Status Credentials::Make(const Path& folder) {
  GR_ASSIGN_OR_RETURN(const Certificates issued, IssueCertificates());
  GR_ASSIGN_OR_RETURN(const std::string token, NewToken());
  const std::vector<std::pair<Path, std::string>> files = {{folder / "ca.pem", issued.authority},
                                                           {folder / "learner.pem", issued.learner},
                                                           {folder / "member.pem", issued.member},
                                                           {folder / "token", token + "\n"}};
  for (const auto& [file, text] : files) {
    if (Disk().Exists(file)) return Invalid(file.string(), " exists; choose another folder");
  }
  GR_RETURN_IF_ERROR(Disk().MakeFolders(folder));
  for (const auto& [file, text] : files) GR_RETURN_IF_ERROR(Disk().WriteDurably(file, text));
  return absl::OkStatus();
}

absl::StatusOr<SharedCredentials> Credentials::Load(const Path& folder, Holder holder) {
  if (folder.empty()) return nullptr;
  std::error_code ignored;
  Credentials loaded = {.folder = std::filesystem::absolute(folder, ignored)};
  GR_ASSIGN_OR_RETURN(loaded.authority, ReadPart(folder / "ca.pem"));
  GR_RETURN_IF_ERROR(Within((folder / "ca.pem").string(), CheckAuthority(loaded.authority)));

  GR_ASSIGN_OR_RETURN(loaded.token, ReadPart(folder / "token"));
  absl::StripAsciiWhitespace(&loaded.token);
  if (loaded.token.size() < kLeastTokenLength || loaded.token.size() > kMaxTokenLength ||
      !std::ranges::all_of(loaded.token, absl::ascii_isgraph)) {
    return Invalid((folder / "token").string(), " must hold one word of ", kLeastTokenLength,
                   " to ", kMaxTokenLength, " ASCII characters");
  }

  if (holder != Holder::kClient) {
    const Path file = folder / (holder == Holder::kLearner ? "learner.pem" : "member.pem");
    GR_ASSIGN_OR_RETURN(loaded.identity, ReadPart(file));
    GR_RETURN_IF_ERROR(Within(file.string(), CheckIdentity(loaded.identity)));
  }
  return std::make_shared<const Credentials>(std::move(loaded));
}

bool Credentials::Admits(std::string_view authorization) const {
  const std::string_view scheme = authorization.substr(0, authorization.find(' '));
  std::string offered(absl::StripAsciiWhitespace(authorization.substr(scheme.size())));
  if (absl::EqualsIgnoreCase(scheme, "Basic")) {
    std::string pair;
    if (!absl::Base64Unescape(offered, &pair)) return false;
    offered = pair.substr(pair.find(':') + 1);
  } else if (!absl::EqualsIgnoreCase(scheme, "Bearer")) {
    return false;
  }
  return offered.size() == token.size() &&
         CRYPTO_memcmp(offered.data(), token.data(), token.size()) == 0;
}

}  // namespace greenroom
