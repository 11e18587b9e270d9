// Policies on their way from a learner, through shards, to more actors than it serves itself.
#include "replay/server/relay.h"

#include "actor/inbox.h"
#include "actor/policy_fetcher.h"
#include "common/core/release.h"
#include "common/os/bounded_queue.h"
#include "common/rpc/membership.h"
#include "learner/server/service.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

constexpr int64_t kActors = Courier::kMostServedDirectly + 1;

// Answers any request with a sound policy of its own.
struct Forger final : v1::Relay::Service {
  grpc::Status Fetch(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::LearnerMessage, v1::RelayedPolicy>* stream) override {
    v1::LearnerMessage message;
    message.mutable_policy_piece()->set_data(
        EncodePolicy(*RandomPolicy(CountingEnvironment(1, 1).spec())));
    message.mutable_policy_piece()->set_last(true);
    for (v1::RelayedPolicy request; stream->Read(&request);) stream->Write(message);
    return grpc::Status::OK;
  }
};

std::unique_ptr<RoleServer> Serve(grpc::Service& service) {
  return Must(RoleServer::Start("any", {}, &service, [](MetricSink&) {}));
}

// The test plays the shards and the actors, message by message.
class RelayTest : public testing::Test {
 protected:
  std::unique_ptr<Connection> Join(const char* role) {
    v1::Hello hello;
    hello.set_release(kRelease);
    hello.mutable_process()->set_role(role);
    hello.mutable_process()->set_address("unix:/nowhere");
    auto connection = std::make_unique<Connection>(
        Must(Address::Parse(server->process().address())), hello, std::stop_token());
    v1::MemberMessage message;
    message.mutable_ready()->set_spaces_json(DumpJson(ToJson(spec)));
    connection->Send(message);
    return connection;
  }

  void SetUp() override {
    shard = Join("replay");
    while (!cluster.HasReplay()) std::this_thread::yield();
    for (int64_t i = 0; i < kActors; ++i) actors.push_back(Join("actor"));
    while (cluster.grants().actors() < kActors) std::this_thread::yield();
    cluster.Publish(policy);
    cluster.grants().Open({kActors, 0}, {1, 0});
  }

  static v1::LearnerMessage NextPolicy(Connection& member) {
    v1::LearnerMessage message;
    while (member.Read(message) && !message.has_policy_piece() && !message.has_relayed()) {
    }
    return message;
  }

  void SayHeld(const std::string& digest) const {
    v1::MemberMessage message;
    message.mutable_held()->set_digest(digest);
    shard->Send(message);
  }

  const EnvSpec spec = CountingEnvironment(1, 1).spec();
  const std::shared_ptr<PolicyFile> policy = RandomPolicy(spec);
  const std::string bytes = EncodePolicy(*policy);
  const Config config = Must(ParseConfig("{env: cartpole, algorithm: ppo}"));
  RemoteCluster cluster{config, "this-run", 1, std::nullopt};
  ReportBoard board;
  LearnerService service{config, board, &cluster};
  std::unique_ptr<RoleServer> server = Serve(service);
  std::unique_ptr<Connection> shard;
  std::vector<std::unique_ptr<Connection>> actors;
};

TEST_F(RelayTest, ActorsHearOnlyTheLearnersOwnDigestAndGetWhatTheyMissFromIt) {
  EXPECT_EQ(NextPolicy(*shard).policy_piece().data(), bytes);
  SayHeld(DigestOf("a policy of the shard's own"));
  SayHeld(DigestOf(bytes));
  v1::MemberMessage complaint;
  for (const auto& actor : actors) {
    *complaint.mutable_missed() = NextPolicy(*actor).relayed();
    EXPECT_EQ(complaint.missed().digest(), DigestOf(bytes));
  }
  actors[0]->Send(complaint);
  EXPECT_EQ(NextPolicy(*actors[0]).policy_piece().data(), bytes);
}

TEST_F(RelayTest, ThoseWhoWaitForAShardThatDiesAreServedAllTheSame) {
  NextPolicy(*shard);
  shard->Finish().IgnoreError();
  for (const auto& actor : actors) EXPECT_EQ(NextPolicy(*actor).policy_piece().data(), bytes);
}

TEST(PolicyFetcherTest, TakesOnlyWhatHasTheDigest) {
  RelayService honest;
  Forger forger;
  const std::array servers = {Serve(honest), Serve(forger)};
  ShardDirectory shards;
  shards.Set({{1, Must(Address::Parse(servers[0]->process().address()))},
              {2, Must(Address::Parse(servers[1]->process().address()))}});
  BoundedQueue<std::string> outcomes(1, 1);
  const auto note = [&](std::string outcome) { outcomes.Push(outcome, 0, 60); };
  PolicyFetcher fetcher(shards, note, [&](const v1::RelayedPolicy&) { note("missed"); });
  const auto fetch = [&](const std::string& digest, uint64_t shard) {
    v1::RelayedPolicy wanted;
    wanted.set_digest(digest);
    wanted.set_shard(shard);
    fetcher.Want(wanted);
    return outcomes.Pop(60).value_or("nothing");
  };

  const std::string large(2'500'000, 'x');
  const std::string digest = honest.Hold(large);
  honest.Hold("a newer one");
  EXPECT_TRUE(fetch(digest, 1) == large);
  EXPECT_EQ(fetch(digest, 2), "missed");
  EXPECT_EQ(fetch(digest, 3), "missed");
  EXPECT_EQ(fetch(DigestOf("never held"), 1), "missed");
  EXPECT_EQ(fetch(DigestOf("a newer one"), 1), "a newer one");
  shards.Close();
}

TEST(InboxTest, ARelayedPolicyThatWasOvertakenIsIgnored) {
  const auto policy = RandomPolicy(CountingEnvironment(1, 1).spec());
  Inbox inbox({});
  policy->version = {1, 2};
  inbox.PutPolicyPiece(EncodePolicy(*policy), true);
  policy->version = {1, 1};
  inbox.PutRelayedPolicy(EncodePolicy(*policy));
  EXPECT_EQ(Must(inbox.Newest({1, 0}))->version.number, 2);
}

}  // namespace
}  // namespace greenroom
