#include "envs/plugin/plugin_environment.h"

#include <cstring>

#include "absl/strings/str_replace.h"

#include "common/core/random.h"
#include "common/yaml/tagged_scalar.h"
#include "envs/plugin/library.h"

namespace greenroom {
namespace {

// Fails if `values` are choices of `space`, and one is not among them.
absl::Status CheckChoices(const Space& space, const void* values) {
  const std::span counts = space.discrete() ? std::span(&space.count, 1) : std::span(space.counts);
  for (size_t i = 0; i < counts.size(); ++i) {
    const int64_t value = static_cast<const int64_t*>(values)[i];
    if (value < 0 || value >= counts[i]) {
      return Failed("'", space.name, "' holds ", value, ", which is not in ", space.ToString());
    }
  }
  return absl::OkStatus();
}

// Keys become text, and a number that JSON lacks becomes text that strtod reads.
Json WithoutTags(const Json& value) {
  if (value.is_string()) {
    const auto plain = Untag(value.get_ref<const std::string&>());
    return plain ? Json(absl::StrReplaceAll(*plain, {{".inf", "inf"}, {".nan", "nan"}})) : value;
  }
  if (!value.is_structured()) return value;
  Json copy(value.type());
  for (const auto& [key, part] : value.items())
    (value.is_array() ? copy[copy.size()] : copy[Untag(key).value_or(key)]) = WithoutTags(part);
  return copy;
}

// A map as a plugin takes it.
class Entries {
 public:
  explicit Entries(const Json& map) {
    const Json given = WithoutTags(map);
    for (const auto& [key, value] : given.items())
      texts_[key] = value.is_string() ? value.get<std::string>() : DumpJson(value);
    for (const auto& [key, text] : texts_) entries_.push_back({key.c_str(), text.c_str()});
  }
  Entries(const Entries&) = delete;
  Entries& operator=(const Entries&) = delete;

  const GreenroomArgument* data() const { return entries_.data(); }
  size_t size() const { return entries_.size(); }

 private:
  std::map<std::string, std::string> texts_;
  std::vector<GreenroomArgument> entries_;
};

class PluginEnvironment final : public Environment {
 public:
  PluginEnvironment(EnvConfig config, const GreenroomPlugin& plugin)
      : config_(std::move(config)), plugin_(plugin) {}
  PluginEnvironment(const PluginEnvironment&) = delete;
  PluginEnvironment& operator=(const PluginEnvironment&) = delete;
  ~PluginEnvironment() override {
    for (const Member& member : members_) plugin_.destroy(member.env);
  }

  absl::Status Create(int64_t size) {
    if (config_.info_count() > 0 && plugin_.info == nullptr) {
      return Invalid("log_info needs the plugin to have info");
    }
    const Entries arguments(config_.arguments);
    for (int64_t i = 0; i < size; ++i) GR_RETURN_IF_ERROR(Add(arguments));

    spec_ = declared_;
    if (!config_.action_masks) {
      std::erase_if(spec_.observations, [](const Space& leaf) { return leaf.name == kMask; });
    }
    for (const Space& leaf : declared_.observations) {
      if (leaf.name == kMask) unused_masks_ = Column(leaf.type.Batched({size}));
      observation_.Add(leaf);
    }
    for (const Space& leaf : declared_.actions) action_.Add(leaf);
    sums_.resize(size * config_.log_info_sum.size());
    return SetResetOptions(config_.reset_options);
  }

  absl::Status SetResetOptions(const Json& options) override {
    if (std::exchange(reset_options_, options) == options) return absl::OkStatus();
    if (plugin_.version < 2 || plugin_.set_reset_options == nullptr)
      return Invalid("reset_options needs the plugin to have set_reset_options");
    const Entries entries(options);
    for (const Member& member : members_) {
      if (const char* error = plugin_.set_reset_options(member.env, entries.data(), entries.size()))
        return Invalid("reset_options: ", error);
    }
    return absl::OkStatus();
  }

  const EnvSpec& spec() const override { return spec_; }
  int64_t size() const override { return std::ssize(members_); }
  void Seed(int64_t index, uint64_t seed) override { members_[index].own.seeds = Random(seed); }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    for (size_t k = 0; k < declared_.observations.size(); ++k) {
      const auto column = result.observations.find(declared_.observations[k].name);
      observation_.leaves[k] =
          (column == result.observations.end() ? unused_masks_ : column->second).data();
    }
    for (size_t k = 0; k < declared_.actions.size(); ++k) {
      action_.leaves[k] = actions.at(declared_.actions[k].name).bytes().data();
    }
    for (int64_t i = 0; i < size(); ++i, observation_.Next(), action_.Next()) {
      if (const absl::Status status = Advance(i, moves[i], result); !status.ok()) {
        return Failed(config_.name, ": environment ", i, " at step ", members_[i].own.steps,
                      " of its episode: ", status.message());
      }
    }
    return CheckMasks(spec_, moves, result);
  }

  absl::Status SaveStates(std::span<const int64_t> indices,
                          std::span<std::string> states) override {
    GR_RETURN_IF_ERROR(CheckHasStates());
    for (size_t k = 0; k < indices.size(); ++k) {
      const Member& member = members_[indices[k]];
      const void* state = nullptr;
      size_t bytes = 0;
      GR_RETURN_IF_ERROR(Outcome("get_state", plugin_.get_state(member.env, &state, &bytes)));
      // Ours goes last, so that theirs is as well aligned as the whole.
      states[k].assign(std::string_view(static_cast<const char*>(state), bytes));
      states[k].append(reinterpret_cast<const char*>(&member.own), sizeof member.own);
    }
    return absl::OkStatus();
  }

  absl::Status LoadStates(std::span<const int64_t> indices,
                          std::span<const std::string_view> states) override {
    GR_RETURN_IF_ERROR(CheckHasStates());
    for (size_t k = 0; k < indices.size(); ++k) {
      Member& member = members_[indices[k]];
      if (states[k].size() < sizeof member.own) return Damaged("that is not a plugin's state");
      const size_t bytes = states[k].size() - sizeof member.own;
      std::memcpy(&member.own, &states[k][bytes], sizeof member.own);
      GR_RETURN_IF_ERROR(Outcome("set_state", plugin_.set_state(member.env, &states[k][0], bytes)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Frame> Render(int64_t index) override {
    constexpr int32_t kMaxSide = 16'384;
    if (plugin_.render == nullptr) return absl::UnimplementedError(config_.name + " has no render");
    GreenroomPicture picture{};
    GR_RETURN_IF_ERROR(Outcome("render", plugin_.render(members_[index].env, &picture)));
    if (picture.pixels == nullptr || std::min(picture.height, picture.width) < 1 ||
        std::max(picture.height, picture.width) > kMaxSide) {
      return Invalid(config_.name, ": render must give pixels, from 1 to ", kMaxSide, " a side");
    }
    Frame frame = {Column({DType::kUint8, {picture.height, picture.width, 3}})};
    std::memcpy(frame.pixels.data(), picture.pixels, frame.pixels.bytes().size());
    if (picture.per_second != 0) frame.per_second = picture.per_second;
    return frame;
  }

 private:
  struct Member {
    void* env = nullptr;
    struct {
      Random seeds;  // One for each episode.
      int64_t steps = 0;
    } own;  // Our part of its state.
  };

  // Points at each leaf of one environment, and moves on to the next environment's.
  template <typename Pointer, typename Bytes>
  struct Cursor {
    void Add(const Space& leaf) {
      leaves.push_back(nullptr);
      strides.push_back(leaf.type.bytes());
    }
    void Next() {
      for (size_t k = 0; k < leaves.size(); ++k)
        leaves[k] = static_cast<Bytes>(leaves[k]) + strides[k];
    }

    std::vector<Pointer> leaves;
    std::vector<size_t> strides;
  };

  absl::Status Add(const Entries& arguments) {
    void* env = nullptr;
    GreenroomSpaces spaces{};
    if (const char* error = plugin_.create(arguments.data(), arguments.size(), &env, &spaces)) {
      return Invalid("it could not be made: ", error);
    }
    members_.push_back({.env = env, .own = {.seeds = Random()}});
    GR_ASSIGN_OR_RETURN(const EnvSpec spec,
                        Within("its spaces cannot be used", ReadSpaces(spaces)));
    if (members_.size() == 1) declared_ = spec;
    if (spec.observations != declared_.observations || spec.actions != declared_.actions) {
      return Invalid("its environments differ in their spaces");
    }
    max_steps_ = config_.max_episode_steps.value_or(spaces.max_episode_steps);
    return absl::OkStatus();
  }

  absl::Status Advance(int64_t i, Move move, StepResult& result) {
    auto& [env, own] = members_[i];
    GreenroomOutcome outcome{};
    const char* error = nullptr;
    if (move == Move::kReset) {
      own.steps = 0;
      error = plugin_.reset(env, own.seeds.Bits(), observation_.leaves.data());
    } else if (move == Move::kStep) {
      ++own.steps;
      error = plugin_.step(env, action_.leaves.data(), observation_.leaves.data(), &outcome);
      outcome.truncated |= own.steps == max_steps_;
    }
    if (error != nullptr) return Failed(error);
    result.rewards[i] = static_cast<float>(outcome.reward);
    result.terminated[i] = outcome.terminated;
    result.truncated[i] = outcome.truncated;
    if (config_.info_count() > 0) ReadInfo(i, move, result);
    for (size_t k = 0; move != Move::kIdle && k < declared_.observations.size(); ++k) {
      if (declared_.observations[k].kind == Space::Kind::kBox) continue;
      GR_RETURN_IF_ERROR(CheckChoices(declared_.observations[k], observation_.leaves[k]));
    }
    return absl::OkStatus();
  }

  void ReadInfo(int64_t i, Move move, StepResult& result) {
    const auto read = [&](const std::string& name) {
      return plugin_.info(members_[i].env, name.c_str());
    };
    const std::vector<std::string>& summed = config_.log_info_sum;
    const auto sums = std::span(sums_).subspan(i * summed.size(), summed.size());
    if (move == Move::kReset) std::ranges::fill(sums, NAN);
    for (size_t k = 0; move == Move::kStep && k < summed.size(); ++k) {
      if (const double value = read(summed[k]); !std::isnan(value))
        sums[k] = std::isnan(sums[k]) ? value : sums[k] + value;
    }
    if (result.terminated[i] == 0 && result.truncated[i] == 0) return;
    const auto first = result.info.begin() + i * config_.info_count();
    std::ranges::copy(sums, std::ranges::transform(config_.log_info, first, read).out);
  }

  absl::Status CheckHasStates() const {
    if (plugin_.get_state != nullptr && plugin_.set_state != nullptr) return absl::OkStatus();
    return absl::UnimplementedError(config_.name + " has no get_state and set_state");
  }

  absl::Status Outcome(const char* function, const char* error) const {
    return error == nullptr ? absl::OkStatus() : Failed(config_.name, ": ", function, ": ", error);
  }

  const EnvConfig config_;
  const GreenroomPlugin& plugin_;
  EnvSpec declared_;  // As the plugin has it.
  EnvSpec spec_;      // Without a mask that is to be ignored.
  int64_t max_steps_ = 0;
  std::vector<Member> members_;
  Json reset_options_ = Json::object();  // Those that the plugin has.
  std::vector<double> sums_;             // [environment, log_info_sum name]
  Column unused_masks_;
  Cursor<void*, char*> observation_;
  Cursor<const void*, const char*> action_;
};

absl::StatusOr<std::unique_ptr<Environment>> Make(const EnvConfig& config, int64_t size) {
  GR_ASSIGN_OR_RETURN(const GreenroomPlugin* plugin,
                      LoadPlugin(config.name.substr(config.name.find(':') + 1)));
  auto environment = std::make_unique<PluginEnvironment>(config, *plugin);
  GR_RETURN_IF_ERROR(environment->Create(size));
  return environment;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakePluginEnvironment(const EnvConfig& config,
                                                                   int64_t size) {
  absl::StatusOr<std::unique_ptr<Environment>> environment = Make(config, size);
  if (!environment.ok()) return Invalid("env ", config.name, ": ", environment.status().message());
  return environment;
}

}  // namespace greenroom
