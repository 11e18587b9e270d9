// Central inference over loopback, against an actor with weights of its own.
#include "learner/inference/service.h"

#include "actor/actor.h"
#include "actor/inference_client.h"
#include "common/core/release.h"
#include "learner/inference/torch_engine.h"
#include "learner/server/service.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

v1::Hello ActorHello() {
  v1::Hello hello;
  hello.set_release(kRelease);
  hello.mutable_process()->set_role("actor");
  return hello;
}

// A learner that only serves, and one actor's connection to it.
struct Central {
  explicit Central(const std::string& options)
      : config(Must(ParseConfig("{inference: learner, envs_per_actor: 3, " + options + "}"))),
        plan(Must(config.algorithm->MakePlan(config, NewEnvironment()->spec()))) {
    plan.chunk.max_seconds = 0;
    CHECK_OK(cluster.inference().Start(
        config, plan, std::bind_front(MakeTorchEngine, config.learner.fused), "cpu"));
  }

  std::unique_ptr<Environment> NewEnvironment() const {
    return Must(MakeEnvironment(config.env, config.envs_per_actor));
  }

  std::shared_ptr<const PolicyFile> Publish(int64_t number) {
    PolicyFile file = {{1, number}, plan.policy, Allocate(Must(InferTypes(plan.policy)).weights)};
    Random random(number);
    for (auto& [name, column] : file.weights) {
      const double least = name.ends_with("variance") ? 0.1 : -0.3;
      for (float& weight : column.As<float>())
        weight = static_cast<float>(random.Uniform(least, 0.3));
    }
    auto policy = std::make_shared<const PolicyFile>(std::move(file));
    cluster.Publish(policy);
    return policy;
  }

  std::unique_ptr<InferenceLink> Open() {
    return Must(OpenInference(connection, plan.chunk, config.envs_per_actor));
  }

  const Config config;
  Plan plan;
  RemoteCluster cluster{config, "run", 1, std::nullopt};
  ReportBoard board;
  LearnerService service{config, board, &cluster};
  std::unique_ptr<RoleServer> server = Must(
      RoleServer::Start("learner", {}, &service, [](MetricSink&) {}, {}, {&cluster.inference()}));
  Connection connection{Must(Address::Parse(server->process().address())), ActorHello(), {}};
};

class CentralChunksTest : public testing::TestWithParam<const char*> {};

TEST_P(CentralChunksTest, AreThoseOfAnActorWithWeightsOfItsOwn) {
  Central central(GetParam());
  const auto link = central.Open();
  ActorSetup setup = {central.plan.chunk, central.config.exploration, 7};
  FixedPolicy weights;
  ChunkList expected;
  ChunkList made;
  const auto one = central.NewEnvironment();
  const auto other = central.NewEnvironment();
  Actor local(setup, *one, weights, expected);
  setup.inference = link.get();
  Actor remote(setup, *other, *link, made);

  for (int64_t number = 0; number < 3; ++number) {
    weights.file = central.Publish(number);
    const Grant grant = {.standing = {.env_steps = 1'000'000}};
    ASSERT_OK(local.Serve(grant));
    ASSERT_OK(remote.Serve(grant));
    const Chunk& chunk = made.chunks.back();
    EXPECT_EQ(chunk.policy, (PolicyVersion{1, number}));
    ASSERT_EQ(SchemaOf(chunk.columns), SchemaOf(expected.chunks.back().columns));
    for (const auto& [name, column] : expected.chunks.back().columns) {
      if (column.dtype() == DType::kFloat32) {
        EXPECT_THAT(Values<float>(chunk.columns.at(name)),
                    Pointwise(FloatNear(1e-3F), Values<float>(column)))
            << name;
      } else {
        EXPECT_TRUE(chunk.columns.at(name) == column) << name;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Plans, CentralChunksTest,
    testing::Values(
        "env: cartpole, algorithm: ppo, ppo: {rollout_steps: 12}",
        "env: pendulum, algorithm: ppo, ppo: {rollout_steps: 4}, learner: {fused: false}",
        "env: recall, algorithm: impala, frame_stack: 3, network: {lstm: 4}",
        "env: sorter, algorithm: ppo, ppo: {rollout_steps: 12}",
        "env: cartpole, algorithm: dqn, frame_stack: 2, dqn: {n_step: 3, atoms: 5}",
        "env: catch, algorithm: dqn, exploration: {kind: boltzmann}",
        "env: recall, algorithm: r2d2, network: {hidden: [], lstm: 4}",
        "env: pendulum, algorithm: td3, exploration: {kind: ou}", "env: pendulum, algorithm: sac"));

TEST(InferenceServiceTest, APeekMovesNeitherStacksNorMemory) {
  Central central("env: cartpole, algorithm: ppo, frame_stack: 2, network: {lstm: 4}");
  central.Publish(0);
  const auto link = central.Open();
  const auto ask = [&](Question question, float value) {
    const Columns observations = {{kObservation, FloatColumn({3, 4}, std::vector(12, value))}};
    return Must(link->Ask(question, observations, std::vector<uint8_t>(3))).values;
  };
  ask(Question::kStep, 1);
  const Columns peeked = ask(Question::kPeek, 2);
  ask(Question::kPeek, 3);
  EXPECT_TRUE(ask(Question::kStep, 2) == peeked);
  EXPECT_FALSE(ask(Question::kStep, 2) == peeked);
}

TEST(InferenceServiceTest, AQuestionThatDoesNotFitIsRefusedWithTheCause) {
  Central central("env: cartpole, algorithm: ppo");
  central.Publish(0);
  EXPECT_ERROR(central.Open()->Ask(Question::kStep, {}, std::vector<uint8_t>(3)),
               "central inference: observations: 'obs' is missing");
}

TEST(InferenceServiceTest, AnActorThatAsksTheLearnerIsSentNoWeights) {
  Central central("env: cartpole, algorithm: ppo");
  Connection& connection = central.connection;
  central.Publish(0);
  central.cluster.grants().Open({1, 0}, {1, 0});
  v1::MemberMessage ready;
  ready.mutable_ready()->set_spaces_json(DumpJson(ToJson(central.plan.policy.spec)));
  ready.mutable_ready()->set_environments(central.config.envs_per_actor);
  connection.Send(ready);
  v1::LearnerMessage message;
  ASSERT_TRUE(connection.Read(message));
  EXPECT_TRUE(message.welcome().central_inference());
  while (!message.has_grant()) {
    ASSERT_TRUE(connection.Read(message));
    EXPECT_FALSE(message.has_policy_piece());
  }
}

}  // namespace
}  // namespace greenroom
