#include "common/rpc/certificates.h"

#include <memory>
#include <utility>
#include <vector>

#include "openssl/pem.h"
#include "openssl/x509v3.h"

#include "common/core/random.h"
#include "common/rpc/credentials.h"

namespace greenroom {
namespace {

constexpr int kDaysValid = 3650;
constexpr int kDaysOfClockError = 1;

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;
using Buffer = Owned<BIO, BIO_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;
using Extensions = std::vector<std::pair<int, std::string>>;

struct Identity {
  Key key;
  Certificate certificate;
};

bool Extend(X509* certificate, X509* issuer, const Extensions& extensions) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    if (!extension || X509_add_ext(certificate, extension.get(), -1) == 0) return false;
  }
  return true;
}

// With no `authority`, it signs itself.
absl::StatusOr<Identity> Issue(const std::string& name, const Identity* authority,
                               const Extensions& extensions) {
  Identity made = {Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")),
                   Certificate(X509_new())};
  X509* const own = made.certificate.get();
  const Identity& signer = authority != nullptr ? *authority : made;
  const bool issued =
      made.key && own != nullptr && X509_set_version(own, X509_VERSION_3) != 0 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(own), UniqueId()) != 0 &&
      X509_time_adj_ex(X509_getm_notBefore(own), -kDaysOfClockError, 0, nullptr) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(own), kDaysValid, 0, nullptr) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(own), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                 0) != 0 &&
      X509_set_issuer_name(own, X509_get_subject_name(signer.certificate.get())) != 0 &&
      X509_set_pubkey(own, made.key.get()) != 0 &&
      Extend(own, signer.certificate.get(), extensions) &&
      X509_sign(own, signer.key.get(), EVP_sha256()) != 0;
  if (!issued) return Failed("OpenSSL could not make the certificate of ", name);
  return made;
}

// `key` may be null.
absl::StatusOr<std::string> ToPem(EVP_PKEY* key, X509* certificate) {
  const Buffer out(BIO_new(BIO_s_mem()));
  if (!out ||
      (key != nullptr &&
       PEM_write_bio_PrivateKey(out.get(), key, nullptr, nullptr, 0, nullptr, nullptr) == 0) ||
      PEM_write_bio_X509(out.get(), certificate) == 0) {
    return Failed("OpenSSL could not write a certificate");
  }
  std::string text(BIO_ctrl_pending(out.get()), '\0');
  BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

absl::StatusOr<std::string> IssueForServer(const std::string& name, const std::string& names,
                                           const Identity& authority) {
  GR_ASSIGN_OR_RETURN(const Identity made, Issue(name, &authority,
                                                 {{NID_basic_constraints, "critical,CA:FALSE"},
                                                  {NID_key_usage, "critical,digitalSignature"},
                                                  {NID_ext_key_usage, "serverAuth"},
                                                  {NID_subject_key_identifier, "hash"},
                                                  {NID_authority_key_identifier, "keyid"},
                                                  {NID_subject_alt_name, names}}));
  return ToPem(made.key.get(), made.certificate.get());
}

Buffer Reading(std::string_view pem) {
  return Buffer(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// OpenSSL would otherwise ask at the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

absl::StatusOr<Certificate> ReadCertificate(std::string_view pem) {
  Certificate certificate(PEM_read_bio_X509(Reading(pem).get(), nullptr, NoPassword, nullptr));
  if (!certificate) return Invalid("it holds no PEM certificate");
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    return Invalid("its certificate has expired");
  }
  return certificate;
}

}  // namespace

absl::StatusOr<Certificates> IssueCertificates() {
  GR_ASSIGN_OR_RETURN(const Identity authority,
                      Issue(absl::StrCat("Greenroom authority ", absl::Hex(UniqueId())), nullptr,
                            {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                             {NID_key_usage, "critical,keyCertSign"},
                             {NID_subject_key_identifier, "hash"}}));
  const std::string any_role = absl::StrCat("DNS:", kAnyRoleName);
  Certificates issued;
  GR_ASSIGN_OR_RETURN(issued.authority, ToPem(nullptr, authority.certificate.get()));
  GR_ASSIGN_OR_RETURN(issued.member, IssueForServer(kAnyRoleName, any_role, authority));
  GR_ASSIGN_OR_RETURN(
      issued.learner,
      IssueForServer(kLearnerName, absl::StrCat(any_role, ",DNS:", kLearnerName), authority));
  return issued;
}

absl::Status CheckAuthority(std::string_view pem) { return ReadCertificate(pem).status(); }

absl::Status CheckIdentity(std::string_view pem) {
  GR_ASSIGN_OR_RETURN(const Certificate certificate, ReadCertificate(pem));
  const Key key(PEM_read_bio_PrivateKey(Reading(pem).get(), nullptr, NoPassword, nullptr));
  if (!key) return Invalid("it holds no PEM private key that opens without a password");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return Invalid("its key does not belong to its certificate");
  }
  return absl::OkStatus();
}

}  // namespace greenroom
