#include "learner/inference/batcher.h"

#include <future>

#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::ElementsAre;

constexpr int64_t kEnvironments = 2;
constexpr double kForEver = 3600;

// Answers each observation with itself.
struct EchoEngine final : InferenceEngine {
  absl::Status Load(const Columns& /*weights*/) override {
    ++loads;
    return absl::OkStatus();
  }
  absl::StatusOr<Columns> Run(std::span<const Columns* const> parts) override {
    GR_RETURN_IF_ERROR(fault);
    std::vector<float> all;
    for (const Columns* part : parts) {
      std::ranges::copy(part->at(kObservation).As<float>(), std::back_inserter(all));
    }
    sizes.push_back(std::ssize(all));
    return Columns{{"echo", Column::Of(all)}};
  }

  int loads = 0;
  std::vector<int64_t> sizes;
  absl::Status fault;
};

class BatcherTest : public testing::Test {
 protected:
  void Start(int actors, std::optional<int64_t> size, double wait_seconds) {
    auto owned = std::make_unique<EchoEngine>();
    engine = owned.get();
    batcher =
        std::make_unique<Batcher>(RandomPolicy(spec)->description,
                                  BatchRules{kEnvironments, size, wait_seconds}, std::move(owned));
    Publish(1);
    for (int i = 0; i < actors; ++i) slots.push_back(std::make_unique<Batcher::Slot>(*batcher));
  }

  void Publish(int64_t number) {
    batcher->Publish(std::make_shared<const PolicyFile>(PolicyFile{.version = {1, number}}));
  }

  absl::StatusOr<Answer> Ask(int actor, const Columns& seen, const std::vector<uint8_t>& starts) {
    const auto answer = std::make_shared<std::promise<absl::StatusOr<Answer>>>();
    slots[actor]->Ask(Question::kStep, seen, starts, [answer](absl::StatusOr<Answer> given) {
      answer->set_value(std::move(given));
    });
    return answer->get_future().get();
  }

  absl::StatusOr<Answer> Ask(int actor) {
    const auto own = static_cast<float>(actor);
    return Ask(actor, {{kObservation, FloatColumn({kEnvironments, 1}, {own, own + 0.5F})}},
               std::vector<uint8_t>(kEnvironments));
  }

  // Returns once the question waits for its batch.
  std::future<absl::StatusOr<Answer>> AskAndWait(int actor) {
    const int64_t before = batcher->stats().waiting;
    auto answer = std::async(std::launch::async, [this, actor] { return Ask(actor); });
    while (batcher->stats().waiting == before) std::this_thread::yield();
    return answer;
  }

  // Leaves actors 0 and 1 in the midst of a chunk, so that a batch waits for either.
  void SetTwoToWork() {
    ASSERT_OK(Ask(0));
    auto second = AskAndWait(1);
    ASSERT_OK(Ask(0));
    ASSERT_OK(second.get());
  }

  const EnvSpec spec = CountingEnvironment(1, 1).spec();
  EchoEngine* engine = nullptr;
  std::unique_ptr<Batcher> batcher;
  std::vector<std::unique_ptr<Batcher::Slot>> slots;
};

TEST_F(BatcherTest, ABatchLeavesWhenEveryActorAtWorkHasAsked) {
  Start(3, std::nullopt, kForEver);
  SetTwoToWork();
  auto first = AskAndWait(1);
  EXPECT_THAT(Values<float>(Must(Ask(0)).values.at("echo")), ElementsAre(0, 0.5));
  EXPECT_THAT(Values<float>(Must(first.get()).values.at("echo")), ElementsAre(1, 1.5));
  EXPECT_THAT(engine->sizes, ElementsAre(2, 4, 4));
  EXPECT_EQ(batcher->stats().complete, 3);
  EXPECT_EQ(batcher->stats().observations, 10);
}

TEST_F(BatcherTest, ABatchLeavesWhenItHasItsSize) {
  Start(3, 3, kForEver);
  ASSERT_OK(Ask(0));
  auto first = AskAndWait(1);
  EXPECT_OK(Ask(2)) << "though actor 0 has not asked";
  EXPECT_OK(first.get());
  EXPECT_THAT(engine->sizes, ElementsAre(2, 4));
  EXPECT_EQ(batcher->stats().full, 1);
}

TEST_F(BatcherTest, ALateActorHoldsUpOneBatchUntilItsDeadline) {
  Start(2, 100, 0.02);
  ASSERT_OK(Ask(0));
  for (int i = 0; i < 3; ++i) ASSERT_OK(Ask(1));
  EXPECT_EQ(batcher->stats().overdue, 1);
  EXPECT_EQ(batcher->stats().complete, 3);
  EXPECT_GT(batcher->stats().wait_seconds, 0.019 * kEnvironments);
}

TEST_F(BatcherTest, NoBatchWaitsForAnActorThatRests) {
  Start(2, std::nullopt, kForEver);
  SetTwoToWork();
  auto answer = AskAndWait(0);
  slots[1]->Rest();
  EXPECT_OK(answer.get());
}

TEST_F(BatcherTest, ALostActorFreesItsSlot) {
  Start(2, std::nullopt, kForEver);
  SetTwoToWork();
  auto answer = AskAndWait(0);
  EXPECT_EQ(batcher->stats().slots, 2);
  slots[1] = nullptr;
  EXPECT_OK(answer.get());
  EXPECT_EQ(batcher->stats().slots, 1);
}

TEST_F(BatcherTest, OnlyTheNewestWeightsAreTaken) {
  Start(1, std::nullopt, kForEver);
  EXPECT_EQ(Must(Ask(0)).version.number, 1);
  for (int64_t number = 2; number <= 100; ++number) Publish(number);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Must(Ask(0)).version.number, 100);
  EXPECT_EQ(engine->loads, 2);
}

TEST_F(BatcherTest, FaultsComeBackWithTheirCause) {
  Start(1, std::nullopt, kForEver);
  const Columns wide = {{kObservation, Column({DType::kFloat32, {kEnvironments, 7}})}};
  EXPECT_ERROR(Ask(0, wide, std::vector<uint8_t>(kEnvironments)),
               "'obs' is float32[2, 7], not float32[2, 1]");
  EXPECT_ERROR(Ask(0, wide, std::vector<uint8_t>(5)),
               "about 5 environments, and envs_per_actor is 2");
  engine->fault = Failed("the device is on fire");
  EXPECT_ERROR(Ask(0), "on fire");
}

}  // namespace
}  // namespace greenroom
