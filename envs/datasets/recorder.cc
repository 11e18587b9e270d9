#include "envs/datasets/recorder.h"

#include "absl/strings/strip.h"

#include "common/core/text.h"
#include "common/data/chunk.h"

namespace greenroom {
namespace {

constexpr size_t kMaxRecordedBytes = size_t{2} << 30;  // Of one episode, which is one message.

}  // namespace

absl::StatusOr<std::unique_ptr<EpisodeRecorder>> EpisodeRecorder::Start(
    std::unique_ptr<Environment> inner, const EnvConfig& config, const std::string& dataset,
    std::stop_token stop) {
  if (inner->spec().game) return Invalid("a Minari dataset has one agent, and this is a game");
  std::unique_ptr<EpisodeRecorder> recorder(new EpisodeRecorder(std::move(inner), std::move(stop)));
  GR_ASSIGN_OR_RETURN(recorder->interpreter_,
                      Interpreter::Start(config.python, "datasets.writing"));
  // Arguments may hold secrets, and an ID without them would name another task.
  const bool is_plain = config.arguments.empty() && config.reset_options.empty() &&
                        config.ignore.empty() && !config.IsAtari();
  std::string_view gym_id = config.name;
  if (!is_plain || !absl::ConsumePrefix(&gym_id, "gym:")) gym_id = "";
  const std::string request = DumpJson({{"dataset", dataset},
                                        {"spaces", ToJson(recorder->spec())},
                                        {"gym_id", gym_id},
                                        {"limit", config.max_episode_steps.value_or(0)}});
  GR_RETURN_IF_ERROR(recorder->Ask({request}).status());
  return recorder;
}

absl::Status EpisodeRecorder::Step(std::span<const Move> moves, const Columns& actions,
                                   StepResult& result) {
  GR_RETURN_IF_ERROR(inner_->Step(moves, actions, result));
  for (size_t i = 0; i < moves.size(); ++i) {
    Bytes& episode = episodes_[i];
    const auto add = [&](const Columns& batch) {
      for (const auto& [name, column] : batch) {
        const size_t bytes = column.bytes().size() / moves.size();
        episode[name] += column.bytes().substr(i * bytes, bytes);
      }
    };
    if (moves[i] == Move::kReset || result.interrupted[i] != 0) {
      episode.clear();
      add(result.observations);
    } else if (moves[i] == Move::kStep) {
      add(result.observations);
      add(actions);
      episode[kReward].append(reinterpret_cast<const char*>(&result.rewards[i]), sizeof(float));
      episode[kTerminated] += static_cast<char>(result.terminated[i]);
      episode[kTruncated] += static_cast<char>(result.truncated[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status EpisodeRecorder::Keep(int64_t index) {
  Bytes& episode = episodes_[index];
  if (episode.at(kTerminated).back() == 0) episode.at(kTruncated).back() = 1;
  Interpreter::Parts parts = {"{}"};
  size_t total = 0;
  for (const auto& [name, bytes] : episode) total += parts.emplace_back(bytes).size();
  if (total > kMaxRecordedBytes) {
    return Invalid("an episode takes ", FormatBytes(static_cast<double>(total)),
                   ", and the limit is ", FormatBytes(kMaxRecordedBytes),
                   "; lower max_episode_steps");
  }
  return Ask(parts).status();
}

absl::StatusOr<std::string> EpisodeRecorder::Finish() {
  GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, Ask({}));
  return ReadJson(reply.empty() ? "" : reply.front(),
                  [](const Json& json) -> absl::StatusOr<std::string> {
                    return json.at("folder").get<std::string>();
                  });
}

absl::StatusOr<Interpreter::Parts> EpisodeRecorder::Ask(const Interpreter::Parts& parts) {
  interpreter_->Send(parts);
  return interpreter_->Receive(stop_);
}

}  // namespace greenroom
