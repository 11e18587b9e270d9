// Many clients, or slow ones, at a role's two ports.
#include <arpa/inet.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <future>
#include <semaphore>

#include "absl/log/check.h"

#include "common/monitoring/http_server.h"
#include "common/rpc/local_users.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using testing::EndsWith;
using testing::StartsWith;

// Less than the server's own, so no test passes because the server tired of a client.
constexpr std::chrono::seconds kPatience(20);
constexpr size_t kLargeBytes = 16 << 20;  // More than a connection's buffers hold.

Descriptor Dial(int port, std::string_view words = "") {
  Descriptor client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience = {.tv_sec = kPatience.count()};
  setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const sockaddr_in server = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  PCHECK(connect(client.get(), reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0);
  send(client.get(), words.data(), words.size(), MSG_NOSIGNAL);
  return client;
}

std::vector<Descriptor> DialMany(int count, int port, std::string_view words = "") {
  std::vector<Descriptor> clients(count);
  for (Descriptor& client : clients) client = Dial(port, words);
  return clients;
}

// All that comes before the server hangs up.
std::string ReplyTo(const Descriptor& client) {
  std::string text;
  std::array<char, 1 << 16> piece{};
  ssize_t count = 0;
  while ((count = read(client.get(), piece.data(), piece.size())) > 0)
    text.append(piece.data(), count);
  return count < 0 && errno == EAGAIN ? "no end" : text;
}

class PrivatePortTest : public testing::Test {
 protected:
  // The first `misses` readings show no socket.
  void Serve(int misses = 0) {
    port_->Serve([this](Descriptor) { admitted_.release(); },
                 [this, misses] { return ++readings_ <= misses ? "" : ReadSocketTables(); });
  }

  std::atomic<int> readings_ = 0;
  std::counting_semaphore<> admitted_{0};
  const std::unique_ptr<PrivatePort> port_ = Must(PrivatePort::Bind({.host = "127.0.0.1"}));
};

TEST_F(PrivatePortTest, ACrowdCostsNoMoreReadingsThanOneCaller) {
  DialMany(80, port_->port());
  const std::vector<Descriptor> staying = DialMany(40, port_->port());
  Serve();
  for (size_t i = 0; i < staying.size(); ++i) ASSERT_TRUE(admitted_.try_acquire_for(kPatience));
  EXPECT_LE(readings_, 3);
}

TEST_F(PrivatePortTest, ACallerThatOneReadingMissesIsLetIn) {
  const Descriptor client = Dial(port_->port());
  Serve(1);
  EXPECT_TRUE(admitted_.try_acquire_for(kPatience));
}

TEST_F(PrivatePortTest, ACallerThatNoReadingShowsIsTurnedAway) {
  const Descriptor client = Dial(port_->port());
  Serve(1000);
  EXPECT_EQ(ReplyTo(client), "");
  EXPECT_FALSE(admitted_.try_acquire());
}

class HttpServerTest : public testing::Test {
 protected:
  static constexpr std::string_view kHalfRequest = "GET /small HTTP/1.1\r\n";
  static constexpr std::string_view kLargeRequest = "GET /large HTTP/1.1\r\n\r\n";

  std::string Fetch() const { return ReplyTo(Dial(port_, absl::StrCat(kHalfRequest, "\r\n"))); }

  std::unique_ptr<HttpServer> server_ = Must(
      HttpServer::Start({.host = "127.0.0.1"},
                        {{"/small", "text/plain", [] { return "hello"; }},
                         {"/large", "text/plain", [] { return std::string(kLargeBytes, '.'); }}}));
  const int port_ = Must(Address::Parse(server_->url().substr(sizeof "http://" - 1))).port;
};

TEST_F(HttpServerTest, SlowClientsDelayNobodyAndGetTheirAnswers) {
  const std::vector<Descriptor> readers = DialMany(4, port_, kLargeRequest);
  const std::vector<Descriptor> senders = DialMany(50, port_, kHalfRequest);
  ASSERT_THAT(Fetch(), EndsWith("hello"));
  for (const Descriptor& sender : senders) {
    send(sender.get(), "\r\n", 2, MSG_NOSIGNAL);
    ASSERT_THAT(ReplyTo(sender), EndsWith("hello"));
  }
  for (const Descriptor& reader : readers) EXPECT_GT(ReplyTo(reader).size(), kLargeBytes);
}

TEST_F(HttpServerTest, SlowClientsDoNotHoldUpTheExit) {
  std::future<void> ended;
  const std::vector<Descriptor> readers = DialMany(4, port_, kLargeRequest);
  const std::vector<Descriptor> senders = DialMany(50, port_, kHalfRequest);
  const std::vector<Descriptor> silent = DialMany(50, port_);
  ASSERT_THAT(Fetch(), StartsWith("HTTP/1.1 200"));
  ended = std::async(std::launch::async, [this] { server_ = nullptr; });
  EXPECT_EQ(ended.wait_for(kPatience), std::future_status::ready);
}

TEST_F(HttpServerTest, TooManyClientsMakeWayForTheNext) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  const std::vector<Descriptor> senders = DialMany(600, port_, kHalfRequest);
  EXPECT_THAT(Fetch(), EndsWith("hello"));
  EXPECT_NE(ReplyTo(senders.front()), "no end");
}

}  // namespace
}  // namespace greenroom
