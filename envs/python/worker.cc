#include "envs/python/worker.h"

#include <atomic>
#include <cstring>

#include "absl/log/log.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr double kSecondsBeforeWarning = 20;

// Null for any other environment.
Json AtariRequest(const EnvConfig& config) {
  if (!config.IsAtari()) return {};
  AtariOptions atari = config.atari;
  const Options options;
  atari.Declare(options);
  return options.Values();
}

absl::Status WrongReply() { return Failed("the Python worker gave a reply of the wrong kind"); }

}  // namespace

PythonWorker::PythonWorker(EnvConfig config, int64_t size, std::stop_token stop)
    : config_(std::move(config)),
      size_(size),
      stop_(std::move(stop)),
      may_spin_(config_.workers == 1 && Spinner::SuitsMachine()) {}

absl::StatusOr<std::unique_ptr<PythonWorker>> PythonWorker::Start(const EnvConfig& config,
                                                                  int64_t size,
                                                                  std::stop_token stop) {
  std::unique_ptr<PythonWorker> worker(new PythonWorker(config, size, std::move(stop)));
  GR_ASSIGN_OR_RETURN(worker->interpreter_, Interpreter::Start(config.python, "environments"));
  worker->Send({DumpJson({{"env", config.name},
                          {"env_args", config.arguments},
                          {"reset_options", config.reset_options},
                          {"python_path", config.python_path},
                          {"pickles", config.pickles},
                          {"ignore", config.ignore},
                          {"trains", config.trains},
                          {"atari", AtariRequest(config)},
                          {"action_masks", config.action_masks},
                          {"render", config.render},
                          {"critic_state", config.critic_state},
                          {"size", size},
                          {"max_episode_steps", config.max_episode_steps.value_or(0)},
                          {"log_info", config.log_info},
                          {"log_info_sum", config.log_info_sum}})});
  return worker;
}

absl::StatusOr<EnvSpec> PythonWorker::AwaitSpec(int64_t first) {
  first_ = first;
  GR_ASSIGN_OR_RETURN(Interpreter::Parts reply, Receive());
  while (reply.empty()) {
    making_ = true;
    busy_since_ = Now();
    GR_ASSIGN_OR_RETURN(reply, Receive());
  }
  if (reply.size() != 1) return WrongReply();
  absl::StatusOr<EnvSpec> spec = ParseEnvSpec(reply.front());
  if (!spec.ok()) return Invalid("its spaces cannot be used: ", spec.status().message());
  GR_RETURN_IF_ERROR(ReadJson(reply.front(), [&](const Json& json) {
    json.at("why_no_states").get_to(why_no_states_);
    const auto coupling = json.at("coupling").get<std::string>();
    if (coupling != "none")
      coupling_ = coupling == "lockstep" ? Coupling::kLockstep : Coupling::kResetsApart;
    const int64_t wanted = std::exchange(size_, json.at("size").get<int64_t>());
    return size_ >= wanted ? absl::OkStatus() : WrongReply();
  }));
  GR_RETURN_IF_ERROR(Share(*spec));
  return spec;
}

absl::Status PythonWorker::Share(const EnvSpec& spec) {
  Schema schema = {
      {"move", {DType::kUint8}},      {"seed", {DType::kInt64}},
      {"reward", {DType::kFloat32}},  {"terminated", {DType::kUint8}},
      {"truncated", {DType::kUint8}}, {"info", {DType::kFloat64, {config_.info_count()}}}};
  schema["life_lost"] = {DType::kUint8};
  schema["recorded_return"] = {DType::kFloat64};
  schema.merge(SchemaOf(spec.observations));
  schema.merge(SchemaOf(spec.actions));
  schema = Batched(std::move(schema), {size_});
  schema["busy_with"] = {DType::kInt64, {1}};
  schema["spin"] = {DType::kUint8, {1}};

  constexpr size_t kAlignment = 16;
  Json layout;
  size_t bytes = 0;
  for (const auto& [name, type] : schema) {
    layout[name] = {{"offset", bytes}, {"dtype", NameOf(type.dtype)}, {"shape", type.shape}};
    bytes += (type.bytes() / kAlignment + 1) * kAlignment;
  }
  GR_ASSIGN_OR_RETURN(const std::span<std::byte> memory, interpreter_->Share(bytes));
  const auto find = [&](const std::string& name) {
    return memory.subspan(layout[name]["offset"].get<size_t>(), schema.at(name).bytes());
  };
  arrays_ = {.move = find("move"),
             .seed = find("seed"),
             .reward = find("reward"),
             .terminated = find("terminated"),
             .truncated = find("truncated"),
             .life_lost = find("life_lost"),
             .recorded_return = find("recorded_return"),
             .info = find("info"),
             .busy_with = reinterpret_cast<int64_t*>(find("busy_with").data()),
             .spin = reinterpret_cast<uint8_t*>(find("spin").data())};
  for (const auto& [name, type] : SchemaOf(spec.observations)) {
    arrays_.observations.push_back(find(name));
  }
  for (const auto& [name, type] : SchemaOf(spec.actions)) arrays_.actions.push_back(find(name));
  Send({DumpJson({{"first", first_}, {"layout", layout}})});
  return absl::OkStatus();
}

void PythonWorker::BeginStep(std::span<const Move> moves, std::span<const int64_t> seeds,
                             const Columns& actions) {
  const auto put = [&](std::span<std::byte> part, const void* batch) {
    std::memcpy(part.data(), static_cast<const char*>(batch) + part.size() / size_ * first_,
                part.size());
  };
  put(arrays_.move, moves.data());
  put(arrays_.seed, seeds.data());
  CHECK_EQ(actions.size(), arrays_.actions.size());
  auto part = arrays_.actions.begin();
  for (const auto& [name, column] : actions) put(*part++, column.bytes().data());
  *arrays_.spin = may_spin_ && spinner_.Wants();
  Send();
}

absl::Status PythonWorker::AwaitStep(StepResult& result) {
  if (*arrays_.spin != 0) spinner_.Spin([this] { return interpreter_->HasReply(); });
  GR_RETURN_IF_ERROR(Receive().status());
  const auto take = [&](std::span<const std::byte> part, void* batch) {
    std::ranges::copy(part, static_cast<std::byte*>(batch) + part.size() / size_ * first_);
  };
  CHECK_EQ(result.observations.size(), arrays_.observations.size());
  auto part = arrays_.observations.begin();
  for (auto& [name, column] : result.observations) take(*part++, column.data());
  take(arrays_.reward, result.rewards.data());
  take(arrays_.terminated, result.terminated.data());
  take(arrays_.truncated, result.truncated.data());
  take(arrays_.life_lost, result.life_lost.data());
  take(arrays_.recorded_return, result.recorded_returns.data());
  if (!result.info.empty()) take(arrays_.info, result.info.data());
  return absl::OkStatus();
}

std::string PythonWorker::Request(const char* verb, std::span<const int64_t> indices,
                                  std::span<const size_t> places) const {
  Json own = Json::array();
  for (const size_t place : places) own.push_back(indices[place] - first_);
  return DumpJson({{verb, own}});
}

void PythonWorker::BeginSave(std::span<const int64_t> indices, std::span<const size_t> places) {
  Send({Request("save", indices, places)});
}

absl::Status PythonWorker::AwaitSave(std::span<const size_t> places,
                                     std::span<std::string> states) {
  GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, Receive());
  if (reply.size() != 1 + places.size()) return WrongReply();
  for (size_t i = 0; i < places.size(); ++i) states[places[i]] = reply[1 + i];
  return absl::OkStatus();
}

void PythonWorker::BeginLoad(std::span<const int64_t> indices, std::span<const size_t> places,
                             std::span<const std::string_view> states) {
  const std::string request = Request("load", indices, places);
  Interpreter::Parts parts = {request};
  for (const size_t place : places) parts.push_back(states[place]);
  Send(parts);
}

absl::StatusOr<Frame> PythonWorker::Render(int64_t index) {
  Send({DumpJson({{"render", index - first_}})});
  GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, Receive());
  if (reply.size() != 2) return WrongReply();
  return ReadJson(reply[0], [&](const Json& json) -> absl::StatusOr<Frame> {
    GR_ASSIGN_OR_RETURN(
        Column pixels, Column::FromBytes({DType::kUint8, json.at("shape").get<Shape>()}, reply[1]));
    return Frame{std::move(pixels), json.at("per_second").get<double>()};
  });
}

absl::Status PythonWorker::SetResetOptions(const Json& options) {
  Send({DumpJson({{"reset_options", options}})});
  return Receive().status();
}

absl::Status PythonWorker::KeepGoals() {
  Send({DumpJson({{"keep_goals", true}})});
  return Receive().status();
}

absl::StatusOr<Relabelled> PythonWorker::Relabel(int64_t index, std::span<const Stretch> stretches,
                                                 const EnvSpec& spec) {
  Json pairs = Json::array();
  int64_t steps = 0;
  for (const auto& [first, end] : stretches) {
    pairs.push_back({first, end});
    steps += end - first;
  }
  Send({DumpJson({{"relabel", index - first_}, {"stretches", pairs}})});
  GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, Receive());
  size_t part = 0;
  const auto next = [&](const ColumnType& type) {
    return Column::FromBytes(type, ++part < reply.size() ? reply[part] : "");
  };
  GR_ASSIGN_OR_RETURN(const Column rewards, next({DType::kFloat32, {steps}}));
  GR_ASSIGN_OR_RETURN(const Column terminated, next({DType::kUint8, {steps}}));
  Relabelled result = {
      .rewards = {rewards.As<float>().begin(), rewards.As<float>().end()},
      .terminated = {terminated.As<uint8_t>().begin(), terminated.As<uint8_t>().end()}};
  for (const Space& leaf : spec.observations) {
    if (!IsWithin(leaf.name, kDesiredGoal)) continue;
    GR_ASSIGN_OR_RETURN(result.goals[leaf.name], next(leaf.type.Batched({std::ssize(stretches)})));
  }
  return result;
}

absl::StatusOr<std::string> PythonWorker::WrapperStatistics() {
  Send({DumpJson({{"get_statistics", true}})});
  GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply, Receive());
  if (reply.size() != 2) return WrongReply();
  return std::string(reply[1]);
}

absl::Status PythonWorker::SetWrapperStatistics(std::string_view statistics, bool frozen) {
  const std::string request = DumpJson({{"set_statistics", frozen}});
  Send(Interpreter::Parts{request, statistics});
  return Receive().status();
}

void PythonWorker::Send(const Interpreter::Parts& parts) {
  busy_with_ = 0;
  busy_since_ = Now();
  next_warning_ = kSecondsBeforeWarning;
  if (arrays_.busy_with != nullptr) *arrays_.busy_with = 0;
  interpreter_->Send(parts);
}

absl::StatusOr<Interpreter::Parts> PythonWorker::Receive() {
  return interpreter_->Receive([this] { return WatchProgress(); });
}

absl::Status PythonWorker::WatchProgress() {
  if (stop_.stop_requested()) return absl::CancelledError("stopped");
  const bool started = arrays_.busy_with != nullptr;
  if (started) {
    const int64_t index = std::atomic_ref(*arrays_.busy_with);
    if (std::exchange(busy_with_, index) != index) busy_since_ = Now();
  }
  const double seconds = Now() - busy_since_;
  if ((started || making_) && config_.timeout_seconds && seconds > *config_.timeout_seconds) {
    return Failed("environment ", first_ + busy_with_, " took longer than env_timeout_seconds (",
                  *config_.timeout_seconds, started ? ") to step or reset" : ") to be made");
  }
  if (seconds > next_warning_) {
    LOG(WARNING) << config_.name << ": environment " << first_ + busy_with_ << " has spent "
                 << next_warning_ << " s "
                 << (started   ? "in one step or reset"
                     : making_ ? "being made"
                               : "starting Python and importing its module");
    next_warning_ *= 2;
  }
  return absl::OkStatus();
}

}  // namespace greenroom
