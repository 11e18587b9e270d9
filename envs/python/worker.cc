#include "envs/python/worker.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstring>

#include "absl/log/log.h"

#include "common/core/clock.h"
#include "envs/python/worker_source.h"

namespace greenroom {
namespace {

constexpr int kSocketNumber = 3;
constexpr int kMemoryNumber = 4;
constexpr int kSourceNumber = 5;
constexpr const char* kBootstrap =
    "exec(compile(open(5, 'rb').read(), 'greenroom/env_worker.py', 'exec'))";

constexpr int kPollMilliseconds = 50;
constexpr double kSecondsBeforeWarning = 20;
constexpr double kSecondsToClose = 1;
constexpr uint32_t kMaxMessageBytes = 64 << 20;

// A file with no name, which is gone when its last user is.
absl::StatusOr<Descriptor> AnonymousFile() {
#ifdef __linux__
  Descriptor file(memfd_create("greenroom", MFD_CLOEXEC));
#else
  std::string name = "/tmp/greenroom-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  unlink(name.c_str());
#endif
  if (file.get() < 0) return SystemError("cannot make shared memory");
  return file;
}

absl::Status ErrorIn(const Json& reply) {
  if (!reply.contains("error")) return absl::OkStatus();
  const auto kind = reply.at("kind").get<std::string>();
  const auto message = reply.at("error").get<std::string>();
  if (kind == "interpreter") return absl::FailedPreconditionError(message);
  return kind == "setup" ? Invalid(message) : Failed(message);
}

// Null for any other environment.
Json AtariRequest(const EnvConfig& config) {
  if (!config.IsAtari()) return {};
  AtariOptions atari = config.atari;
  const Options options;
  atari.Declare(options);
  return {{"source", kAtariSource}, {"options", options.Values()}};
}

}  // namespace

PythonWorker::PythonWorker(EnvConfig config, int64_t first, int64_t size, std::stop_token stop)
    : config_(std::move(config)), first_(first), size_(size), stop_(std::move(stop)) {}

absl::StatusOr<std::unique_ptr<PythonWorker>> PythonWorker::Start(const EnvConfig& config,
                                                                  int64_t first, int64_t size,
                                                                  std::stop_token stop) {
  std::unique_ptr<PythonWorker> worker(new PythonWorker(config, first, size, std::move(stop)));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("cannot make a socket");
  }
  worker->socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  GR_ASSIGN_OR_RETURN(worker->memory_file_, AnonymousFile());
  GR_ASSIGN_OR_RETURN(const Descriptor source, AnonymousFile());
  if (!source.WriteAll(kWorkerSource) || lseek(source.get(), 0, SEEK_SET) != 0) {
    return SystemError("cannot write the worker's source");
  }
  GR_ASSIGN_OR_RETURN(
      worker->process_,
      Process::Start({.arguments = {config.python, "-u", "-c", kBootstrap},
                      // What environments print must not mix with a command's own output.
                      .descriptors = {{theirs.get(), kSocketNumber},
                                      {worker->memory_file_.get(), kMemoryNumber},
                                      {source.get(), kSourceNumber},
                                      {STDERR_FILENO, STDOUT_FILENO}},
                      .default_variables = {"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
                                            "MKL_NUM_THREADS=1"}}));
  worker->Send(DumpJson({{"env", config.name},
                         {"env_args", config.arguments},
                         {"atari", AtariRequest(config)},
                         {"action_masks", config.action_masks},
                         {"first", first},
                         {"size", size},
                         {"max_episode_steps", config.max_episode_steps.value_or(0)},
                         {"log_info", config.log_info}}));
  return worker;
}

PythonWorker::~PythonWorker() {
  Dismiss();
  if (process_ && !unresponsive_) process_->Wait(kSecondsToClose);
  if (!memory_.empty()) munmap(memory_.data(), memory_.size());
}

void PythonWorker::Dismiss() { socket_ = Descriptor(); }

absl::StatusOr<EnvSpec> PythonWorker::AwaitSpec() {
  GR_ASSIGN_OR_RETURN(const std::string reply, Receive());
  GR_RETURN_IF_ERROR(ReadJson(reply, ErrorIn));
  absl::StatusOr<EnvSpec> spec = ParseEnvSpec(reply);
  if (!spec.ok()) return Invalid("its spaces cannot be used: ", spec.status().message());
  GR_RETURN_IF_ERROR(Share(*spec));
  return spec;
}

absl::Status PythonWorker::Share(const EnvSpec& spec) {
  Schema schema = {
      {"move", {DType::kUint8}},      {"seed", {DType::kInt64}},
      {"reward", {DType::kFloat32}},  {"terminated", {DType::kUint8}},
      {"truncated", {DType::kUint8}}, {"info", {DType::kFloat64, {std::ssize(config_.log_info)}}}};
  schema["life_lost"] = {DType::kUint8};
  schema.merge(SchemaOf(spec.observations));
  schema.merge(SchemaOf(spec.actions));
  schema = Batched(std::move(schema), {size_});
  schema["busy_with"] = {DType::kInt64, {1}};

  constexpr size_t kCacheLine = 64;
  Json layout;
  size_t bytes = 0;
  for (const auto& [name, type] : schema) {
    layout[name] = {{"offset", bytes}, {"dtype", NameOf(type.dtype)}, {"shape", type.shape}};
    bytes += (type.bytes() / kCacheLine + 1) * kCacheLine;
  }
  if (ftruncate(memory_file_.get(), static_cast<off_t>(bytes)) != 0) {
    return SystemError("cannot size shared memory");
  }
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file_.get(), 0);
  if (start == MAP_FAILED) return SystemError("cannot map shared memory");
  memory_ = {static_cast<std::byte*>(start), bytes};
  for (const auto& [name, type] : schema) {
    arrays_[name] = memory_.subspan(layout[name]["offset"].get<size_t>(), type.bytes());
  }
  Send(DumpJson(layout));
  return absl::OkStatus();
}

void PythonWorker::BeginStep(std::span<const Move> moves, std::span<const int64_t> seeds,
                             const Columns& actions) {
  const auto put = [&](std::string_view name, const void* batch) {
    const std::span<std::byte> part = Shared(name);
    std::memcpy(part.data(), static_cast<const char*>(batch) + part.size() / size_ * first_,
                part.size());
  };
  put("move", moves.data());
  put("seed", seeds.data());
  for (const auto& [name, column] : actions) put(name, column.bytes().data());
  Send("");
}

absl::Status PythonWorker::AwaitStep(StepResult& result) {
  GR_ASSIGN_OR_RETURN(const std::string reply, Receive());
  if (!reply.empty()) return ReadJson(reply, ErrorIn);
  const auto take = [&](std::string_view name, void* batch) {
    const std::span<std::byte> part = Shared(name);
    std::ranges::copy(part, static_cast<std::byte*>(batch) + part.size() / size_ * first_);
  };
  for (auto& [name, column] : result.observations) take(name, column.data());
  take("reward", result.rewards.data());
  take("terminated", result.terminated.data());
  take("truncated", result.truncated.data());
  take("life_lost", result.life_lost.data());
  if (!result.info.empty()) take("info", result.info.data());
  return absl::OkStatus();
}

// A failure to send shows as the end of the stream in Receive, which can tell its cause.
void PythonWorker::Send(std::string_view message) {
  const auto size = static_cast<uint32_t>(message.size());
  const std::string framed =
      absl::StrCat(std::string_view(reinterpret_cast<const char*>(&size), 4), message);
  for (std::string_view rest = framed; !rest.empty();) {
    const ssize_t count = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) break;
    if (count > 0) rest.remove_prefix(count);
  }
  busy_with_ = 0;
  busy_since_ = Now();
  next_warning_ = kSecondsBeforeWarning;
}

absl::StatusOr<std::string> PythonWorker::Receive() {
  uint32_t size = 0;
  GR_RETURN_IF_ERROR(ReceiveBytes({reinterpret_cast<char*>(&size), sizeof size}));
  if (size > kMaxMessageBytes)
    return Failed("the Python worker sent a message of ", size, " bytes");
  std::string message(size, '\0');
  GR_RETURN_IF_ERROR(ReceiveBytes(message));
  return message;
}

absl::Status PythonWorker::ReceiveBytes(std::span<char> bytes) {
  while (!bytes.empty()) {
    pollfd wanted = {.fd = socket_.get(), .events = POLLIN};
    if (poll(&wanted, 1, kPollMilliseconds) <= 0) {
      // The simulator's own children may hold the socket open after the worker has gone.
      if (process_->Wait(0)) break;
      GR_RETURN_IF_ERROR(WatchProgress());
      continue;
    }
    const ssize_t count = read(socket_.get(), bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    if (count > 0) bytes = bytes.subspan(count);
  }
  if (bytes.empty()) return absl::OkStatus();
  const std::optional<Exit> exit = process_->Wait(kSecondsToClose);
  return Failed("the Python worker ", exit ? exit->ToString() : "closed its socket");
}

absl::Status PythonWorker::WatchProgress() {
  if (stop_.stop_requested()) return absl::CancelledError("stopped");
  const bool started = !memory_.empty();
  if (started) {
    const int64_t index = std::atomic_ref(*reinterpret_cast<int64_t*>(Shared("busy_with").data()));
    if (std::exchange(busy_with_, index) != index) busy_since_ = Now();
  }
  const double seconds = Now() - busy_since_;
  if (started && config_.timeout_seconds && seconds > *config_.timeout_seconds) {
    unresponsive_ = true;
    return Failed("environment ", first_ + busy_with_, " took longer than env_timeout_seconds (",
                  *config_.timeout_seconds, ") to step or reset");
  }
  if (seconds > next_warning_) {
    LOG(WARNING) << config_.name << ": environment " << first_ + busy_with_ << " has spent "
                 << next_warning_ << " s " << (started ? "in one step or reset" : "starting");
    next_warning_ *= 2;
  }
  return absl::OkStatus();
}

}  // namespace greenroom
