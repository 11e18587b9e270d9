#include "envs/datasets/playback.h"

#include "common/data/chunk.h"
#include "common/data/json_numbers.h"
#include "envs/python/interpreter.h"

namespace greenroom {
namespace {

absl::Status AsInvalid(const absl::Status& status) {
  return status.ok() || absl::IsCancelled(status) ? status : Invalid(status.message());
}

// The spaces that an environment had before `config` gave it the previous step.
EnvSpec WithoutPreviousStep(EnvSpec spec, const EnvConfig& config) {
  const size_t added = (config.previous_action ? spec.actions.size() : 0) + config.previous_reward;
  spec.observations.resize(spec.observations.size() - std::min(added, spec.observations.size()));
  return spec;
}

class Player final : public Environment {
 public:
  explicit Player(std::stop_token stop) : stop_(std::move(stop)) {}

  // Returns how many episodes there are.
  absl::StatusOr<int64_t> Start(const PlaybackRequest& request) {
    const EnvConfig& env = request.env;
    GR_ASSIGN_OR_RETURN(interpreter_, Interpreter::Start(env.python, "datasets.reading"));
    const Json expected =
        request.expected == nullptr ? Json() : ToJson(WithoutPreviousStep(*request.expected, env));
    interpreter_->Send({DumpJson({{"name", request.name},
                                  {"folders", env.pickles},
                                  {"ignore", env.ignore},
                                  {"action_masks", env.action_masks},
                                  {"clones", request.clones},
                                  {"expected", expected}})});
    GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, Receive());
    GR_ASSIGN_OR_RETURN(spec_, ParseEnvSpec(reply.front()));
    spec_.critic_state = 0;
    actions_ = AllocateBatch(spec_.actions, 1);
    row_ = {
        {kReward, {DType::kFloat32}}, {kTerminated, {DType::kUint8}}, {kValid, {DType::kUint8}}};
    row_.merge(SchemaOf(spec_.observations));
    row_.merge(SchemaOf(spec_.actions));
    return ReadJson(reply.front(), [](const Json& json) { return IntegerAt(json, "episodes"); });
  }

  const Columns& actions() const { return actions_; }

  const EnvSpec& spec() const override { return spec_; }
  int64_t size() const override { return 1; }
  void Seed(int64_t /*index*/, uint64_t /*seed*/) override {}

  absl::Status Step(std::span<const Move> moves, const Columns& /*actions*/,
                    StepResult& result) override {
    const bool steps = moves[0] == Move::kStep;
    result.rewards[0] = steps ? block_.at(kReward).As<float>()[shown_] : 0;
    result.terminated[0] = steps ? block_.at(kTerminated).As<uint8_t>()[shown_] : 0;
    if (++shown_ >= rows_) GR_RETURN_IF_ERROR(AsInvalid(ReadBlock()));
    const bool is_last = block_.at(kValid).As<uint8_t>()[shown_] == 0;
    result.truncated[0] = is_last && result.terminated[0] == 0;
    for (Columns* columns : {&result.observations, &actions_}) {
      for (auto& [name, column] : *columns) {
        const size_t bytes = column.bytes().size();
        column.SetRow(0, block_.at(name).bytes().substr(shown_ * bytes, bytes));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Interpreter::Parts> Receive() {
    GR_ASSIGN_OR_RETURN(Interpreter::Parts reply, interpreter_->Receive(stop_));
    if (reply.empty()) return Failed("it has fewer episodes than it said");
    return reply;
  }

  absl::Status ReadBlock() {
    GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, Receive());
    GR_ASSIGN_OR_RETURN(
        rows_, ReadJson(reply.front(), [](const Json& json) { return IntegerAt(json, "rows"); }));
    if (rows_ < 1 || reply.size() != 1 + row_.size())
      return Failed("the Python worker gave a reply of the wrong kind");
    auto part = reply.begin();
    for (const auto& [name, type] : row_) {
      GR_ASSIGN_OR_RETURN(block_[name], Column::FromBytes(type.Batched({rows_}), *++part));
    }
    shown_ = 0;
    return absl::OkStatus();
  }

  const std::stop_token stop_;
  std::unique_ptr<Interpreter> interpreter_;
  EnvSpec spec_;
  Schema row_;
  Columns block_;  // Some rows of one episode.
  int64_t rows_ = 0;
  int64_t shown_ = 0;
  Columns actions_;
};

}  // namespace

absl::StatusOr<Playback> Playback::Open(const PlaybackRequest& request,
                                        const std::stop_token& stop) {
  auto player = std::make_unique<Player>(stop);
  const absl::StatusOr<int64_t> episodes = player->Start(request);
  GR_RETURN_IF_ERROR(AsInvalid(episodes.status()));
  Playback playback = {.actions = &player->actions(), .episodes = *episodes};
  EnvConfig config = request.env;
  config.ignore.clear();  // The reader has seen to those.
  GR_ASSIGN_OR_RETURN(playback.environment, WithChosenLeaves(std::move(player), config));
  const EnvSpec& spec = playback.environment->spec();
  if (request.expected != nullptr && (!CheckCompatible(*request.expected, spec).ok() ||
                                      spec.critic_state != request.expected->critic_state)) {
    return Invalid("its episodes have ", spec.ToString(), ", but the run is for ",
                   request.expected->ToString());
  }
  return playback;
}

}  // namespace greenroom
