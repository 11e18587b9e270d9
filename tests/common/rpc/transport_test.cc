#include "common/rpc/transport.h"

#include "tests/support/matchers.h"

namespace greenroom {
namespace {

absl::StatusOr<std::unique_ptr<RoleServer>> Serve(const ListenFlags& flags) {
  return RoleServer::Start("actor", flags, nullptr, [](MetricSink&) {});
}

TEST(AddressTest, OnlyThisMachineIsOpenWithoutConsent) {
  for (const char* local :
       {"127.0.0.1:1", "127.8.9.1:0", "localhost:80", "[::1]:80", "unix:/tmp/a"}) {
    EXPECT_EQ(Must(ParseListenAddress("--listen", local, false)).ToString(), local);
  }
  for (const char* open : {"0.0.0.0:1", "[::]:1", "node7:1", "127.example.org:1"}) {
    EXPECT_ERROR(ParseListenAddress("--listen", open, false), "--insecure");
    EXPECT_OK(ParseListenAddress("--listen", open, true));
  }
  for (const char* bad : {"", "host", ":80", "host:99999", "a/b:1", "unix:"})
    EXPECT_FALSE(Address::Parse(bad).ok());
  EXPECT_ERROR(Address::Parse("unix:/" + std::string(120, 'a')), "longer than");
}

TEST(CredentialsTest, AdmitOnlyTheWholeToken) {
  const Credentials credentials = {.token = "open-sesame"};
  for (const char* good :
       {"Bearer open-sesame", "bearer  open-sesame", "Basic bWU6b3Blbi1zZXNhbWU="}) {
    EXPECT_TRUE(credentials.Admits(good)) << good;
  }
  for (const char* bad :
       {"", "Bearer", "Bearer ", "open-sesame", "Bearer open", "Bearer open-sesame2",
        "Basic open-sesame", "Basic bWU6", "Digest open-sesame"}) {
    EXPECT_FALSE(credentials.Admits(bad)) << bad;
  }
}

TEST(RoleServerTest, NeverSharesAPortOrTakesALiveSocket) {
  const auto first = Must(Serve({}));
  EXPECT_ERROR(Serve({.listen = first->process().address()}), "it is taken");
  const std::string url = first->process().metrics_url();
  EXPECT_ERROR(Serve({.metrics = url.substr(7, url.rfind('/') - 7)}), "the port is taken");

  const std::string socket = absl::StrCat("unix:/tmp/greenroom test#?%-", UniqueId());
  const auto second = Must(Serve({.listen = socket}));
  EXPECT_ERROR(Serve({.listen = socket}), "another process does");
}

}  // namespace
}  // namespace greenroom
