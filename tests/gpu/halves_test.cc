// Two learners on half of each batch, against one on the whole.
#include <barrier>
#include <thread>

#include "tests/gpu/cases.h"

namespace greenroom {
namespace {

// One of two learners that are threads.
class Twin final : public Peers {
 public:
  struct Shared {
    std::barrier<> meeting{2};
    std::array<std::vector<double>, 2> values;
  };

  Twin(Shared& shared, int64_t rank) : shared_(shared), rank_(rank) {}

  int64_t rank() const override { return rank_; }
  int64_t size() const override { return 2; }
  absl::Status AllReduce(std::span<float> values) override { return AddUp(values); }
  absl::Status AllReduce(std::span<double> values) override { return AddUp(values); }
  absl::StatusOr<std::string> Broadcast(std::string /*bytes*/) override {
    return Failed("only NCCL broadcasts");
  }
  absl::Status Health() const override { return absl::OkStatus(); }

 private:
  template <typename T>
  absl::Status AddUp(std::span<T> values) {
    shared_.values[rank_].assign(values.begin(), values.end());
    shared_.meeting.arrive_and_wait();
    std::ranges::transform(shared_.values[0], shared_.values[1], values.begin(), std::plus());
    shared_.meeting.arrive_and_wait();
    return absl::OkStatus();
  }

  Shared& shared_;
  int64_t rank_;
};

Columns Half(Columns batch, int64_t rank) {
  for (auto& [name, column] : batch) column = ToColumn(View(column).chunk(2, 1)[rank]);
  return batch;
}

using HalvesTest = EachRun;

// With one minibatch for each batch, since two learners deal their rows out in another order.
TEST_P(HalvesTest, TwoLearnersMatchOne) {
  const std::string& algorithm = GetParam().algorithm;
  Overrides overrides;
  if (algorithm == "ppo" || algorithm == "pqn") overrides.push_back(algorithm + ".batch_size=96");
  if (IsOffline(algorithm) ||
      Must(ParseConfig("env: any", Choosing(algorithm))).algorithm->off_policy())
    overrides.push_back(algorithm + ".updates_per_policy=1");
  Rig one(algorithm, GetParam().With(overrides));
  std::vector<std::pair<Columns, int64_t>> batches;
  for (int i = 0; i < 6; ++i) {
    const Columns batch = one.Act();
    one.Learn(batches.emplace_back(batch, one.steps).first);
  }

  Twin::Shared shared;
  std::array<Columns, 2> states;
  const auto learn = [&](int64_t rank) {
    Twin peers(shared, rank);
    const auto trainer = Must(MakeTorchTrainer(one.config, one.plan, 1, &peers));
    for (const auto& [batch, steps] : batches) {
      const Columns half = Half(batch, rank);
      CHECK_OK(trainer->Learn({&half, 1}, steps).status());
    }
    states[rank] = Must(trainer->Save());
  };
  std::thread second(learn, 1);
  learn(0);
  second.join();
  EXPECT_TRUE(states[0] == states[1]);
  ExpectCloseStates(states[0], Must(one.trainer->Save()), 2e-5);
}

RUN_ON_EACH_CASE(HalvesTest);

}  // namespace
}  // namespace greenroom
