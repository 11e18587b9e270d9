// Joining a learner, over loopback.
#include "learner/server/remote_cluster.h"

#include <latch>

#include "common/core/release.h"
#include "common/rpc/membership.h"
#include "learner/server/service.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

class RemoteClusterTest : public testing::Test {
 protected:
  std::unique_ptr<Connection> Join(const char* role, const char* run_id = "",
                                   const char* release = kRelease) {
    v1::Hello hello;
    hello.set_release(release);
    hello.set_run_id(run_id);
    hello.mutable_process()->set_role(role);
    hello.mutable_process()->set_address("unix:/nowhere");
    return std::make_unique<Connection>(Must(Address::Parse(server->process().address())), hello,
                                        std::stop_token());
  }

  std::unique_ptr<Connection> JoinAsActor(const EnvSpec& spaces) {
    auto connection = Join("actor");
    v1::MemberMessage message;
    message.mutable_ready()->set_spaces_json(DumpJson(ToJson(spaces)));
    connection->Send(message);
    return connection;
  }

  static absl::Status End(const std::unique_ptr<Connection>& connection) {
    for (v1::LearnerMessage message; connection->Read(message);) {
    }
    return connection->Finish();
  }

  const EnvSpec spec = CountingEnvironment(1, 1).spec();
  const Config config = Must(ParseConfig("{env: cartpole, algorithm: ppo}"));
  RemoteCluster cluster{config, "this-run", 1, std::nullopt};
  ReportBoard board;
  LearnerService service{config, board, &cluster};
  std::unique_ptr<RoleServer> server =
      Must(RoleServer::Start("learner", {}, &service, [](MetricSink&) {}));
};

TEST_F(RemoteClusterTest, TurnsStrangersAwayWithTheReason) {
  EXPECT_ERROR(End(Join("actor", "that-run")), "belongs to run that-run, and this is run this-run");
  EXPECT_ERROR(End(Join("actor", "", "9.9")),
               absl::StrCat("Greenroom 9.9, and the learner of ", kRelease));
  EXPECT_ERROR(End(Join("replay", "", "")), "it is of Greenroom 0.1,");
  EXPECT_ERROR(End(Join("critic")), "neither an actor nor a replay server");
}

TEST_F(RemoteClusterTest, TheFirstActorSetsTheSpaces) {
  const auto first = JoinAsActor(spec);
  EXPECT_EQ(cluster.AwaitSpec(60).value_or(EnvSpec()).actions, spec.actions);
  EXPECT_ERROR(End(JoinAsActor({spec.observations, {Space::Discrete(kAction, 5)}})), "Discrete(5)");
  cluster.Finish();
  EXPECT_OK(End(first));
  EXPECT_OK(End(Join("actor"))) << "a latecomer also hears that the run has finished";
}

TEST_F(RemoteClusterTest, LargeWeightsReachMoreActorsThanCanBeServedAtOnce) {
  const auto policy = RandomPolicy(spec, {"network.hidden=[1450, 1450]"});
  const std::string bytes = EncodePolicy(*policy);
  ASSERT_GT(bytes.size(), 8'000'000);
  constexpr int kActors = 12;
  cluster.Publish(policy);
  cluster.grants().Open({2 * int64_t{kActors}, 0}, {1, 0});
  std::latch served(kActors);  // None leaves before then, since that would stir the others.
  std::vector<std::jthread> actors;
  actors.reserve(kActors);
  for (int i = 0; i < kActors; ++i) {
    actors.emplace_back([&] {
      const auto connection = JoinAsActor(spec);
      std::string received;
      for (v1::LearnerMessage message;
           !message.policy_piece().last() && connection->Read(message);) {
        received += message.policy_piece().data();
      }
      EXPECT_TRUE(received == bytes);
      served.arrive_and_wait();
      connection->Finish().IgnoreError();
    });
  }
}

TEST(OutboxTest, AMemberThatDoesNotReadIsOwedOnlyTheNewestPolicy) {
  Outbox outbox;
  std::shared_ptr<const PolicyPieces> policy;
  for (size_t size = 1; size <= 100; ++size)
    outbox.Offer(policy = CutIntoPieces(std::string(size, 'x')));
  EXPECT_EQ(outbox.Next(false).value_or(grpc::ByteBuffer()).Length(), policy->front().Length());
  outbox.Offer(policy);
  EXPECT_FALSE(outbox.Next(true).has_value());
}

TEST(OutboxTest, ALargePolicyWaitsItsTurnAndLetsMessagesPass) {
  Outbox outbox;
  outbox.Offer(CutIntoPieces(std::string(3 << 20, 'x')));
  EXPECT_FALSE(outbox.Next(false).has_value());
  const auto next_is_piece = [&](bool may_begin) {
    return outbox.Next(may_begin).value_or(grpc::ByteBuffer()).Length() > 1000;
  };
  EXPECT_TRUE(next_is_piece(true));
  outbox.Add(Serialize(v1::LearnerMessage()));
  EXPECT_FALSE(next_is_piece(false));
  EXPECT_TRUE(next_is_piece(false));
  EXPECT_TRUE(next_is_piece(false));
  EXPECT_FALSE(outbox.sending_large());
}

}  // namespace
}  // namespace greenroom
