// Small stand-ins for the parts around a loop.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "envs/environment.h"
#include "learner/config.h"
#include "policy/acting/policy.h"
#include "replay/replay.h"

namespace greenroom {

// Each episode shows 0, 1, ..., length, and step i earns i + 1.
class CountingEnvironment final : public Environment {
 public:
  CountingEnvironment(int64_t size, int64_t length)
      : seeds(size), length_(length), positions_(size) {}

  const EnvSpec& spec() const override { return spaces; }
  int64_t size() const override { return std::ssize(positions_); }
  void Seed(int64_t index, uint64_t seed) override { seeds[index] = seed; }
  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override;

  EnvSpec spaces = {{Space::Box(kObservation, {0}, {100})}, {Space::Discrete(kAction, 2)}};
  bool truncates = false;
  int64_t crash_at_call = -1;
  int64_t nan_at_call = -1;  // In the last environment's observation.
  std::vector<uint64_t> seeds;
  std::vector<Columns> actions_seen;

 private:
  int64_t length_;
  std::vector<int64_t> positions_;
};

struct FixedPolicy final : PolicySource {
  absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion /*oldest*/) override {
    return file;
  }
  std::shared_ptr<const PolicyFile> file;
};

struct ChunkList final : ReplayWriter {
  absl::Status Write(Chunk chunk) override {
    chunks.push_back(std::move(chunk));
    return absl::OkStatus();
  }
  std::vector<Chunk> chunks;
};

absl::StatusOr<Config> ParseConfig(std::string_view yaml,
                                   const std::vector<std::string>& overrides = {});

// The overrides that choose it, with demonstrations if it needs them. Those are not there to read.
std::vector<std::string> Choosing(const std::string& algorithm);
bool IsOffline(const std::string& algorithm);

// PPO's policy for `spec`, with weights drawn from [0.1, 0.5], which suits a variance too.
std::shared_ptr<PolicyFile> RandomPolicy(const EnvSpec& spec,
                                         const std::vector<std::string>& overrides = {});

template <typename T>
std::vector<T> Values(const Column& column) {
  return {column.As<T>().begin(), column.As<T>().end()};
}

Column FloatColumn(Shape shape, const std::vector<float>& values);

}  // namespace greenroom
