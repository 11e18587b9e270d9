#include "envs/checkup.h"

#include <cmath>

#include "common/core/random.h"
#include "common/os/clock.h"
#include "envs/random_action.h"

namespace greenroom {
namespace {

constexpr double kSeconds = 1;
constexpr int64_t kMaxRounds = 2000;

void DrawActions(const EnvSpec& spec, const StepResult& result, Random& random, Columns& actions) {
  const int64_t size = std::ssize(result.rewards);
  std::span<const uint8_t> masks;
  if (spec.masked()) masks = result.observations.at(kMask).As<uint8_t>();
  const size_t width = masks.size() / size;
  for (int64_t i = 0; i < size; ++i)
    DrawAction(spec.actions, masks.subspan(i * width, width), random, actions, i);
}

// Describes the first value that is outside the box `space`, if there is one.
template <typename T>
std::string FindOutOfBounds(const Space& space, std::span<const T> values) {
  const size_t width = ElementCount(space.type.shape);
  for (size_t row = 0; row < values.size(); row += width) {
    for (size_t k = 0; k < width; ++k) {
      const auto value = static_cast<float>(values[row + k]);
      if (value >= space.Low(k) && value <= space.High(k)) continue;
      return absl::StrCat("element ", k, " of '", space.name, "' was ", value,
                          ", outside its bounds of ", space.Low(k), " and ", space.High(k));
    }
  }
  return "";
}

class RandomPlayer {
 public:
  RandomPlayer(Environment& environment, int64_t info_count)
      : environment_(environment),
        spec_(environment.spec()),
        actions_(AllocateBatch(spec_.actions, environment.size())),
        result_(spec_, environment.size(), info_count),
        moves_(environment.size(), Move::kReset),
        steps_(environment.size()),
        reported_(info_count),
        found_{.environments = environment.size(),
               .least_reward = INFINITY,
               .most_reward = -INFINITY} {}

  absl::StatusOr<Checkup> Run(const EnvConfig& config, const std::stop_token& stop) {
    for (int64_t i = 0; i < environment_.size(); ++i) environment_.Seed(i, i);
    GR_RETURN_IF_ERROR(Advance());
    found_.seconds = 0;
    const double deadline = Now() + kSeconds;
    for (int64_t round = 0; round == 0 || (round < kMaxRounds && Now() < deadline); ++round) {
      if (stop.stop_requested()) return absl::CancelledError("stopped");
      DrawActions(spec_, result_, random_, actions_);
      GR_RETURN_IF_ERROR(Advance());
    }
    found_.why_no_states = environment_.SaveStates({}, {}).message();
    for (const auto& [name, warning] : out_of_bounds_) {
      if (!warning.empty()) found_.warnings.push_back(warning);
    }
    for (size_t k = 0; found_.episodes > 0 && k < reported_.size(); ++k) {
      if (reported_[k] != 0) continue;
      const size_t last = config.log_info.size();
      found_.warnings.push_back(
          k < last ? absl::StrCat("no episode's last info held '", config.log_info[k], "'")
                   : absl::StrCat("no step's info held '", config.log_info_sum[k - last], "'"));
    }
    return found_;
  }

 private:
  absl::Status Advance() {
    const double start = Now();
    const std::vector<Move> made = environment_.NextMoves(moves_);
    GR_RETURN_IF_ERROR(environment_.Step(made, actions_, result_));
    found_.seconds += Now() - start;
    for (size_t i = 0; i < moves_.size(); ++i) {
      if (made[i] == Move::kIdle) continue;
      steps_[i] = moves_[i] == Move::kStep ? steps_[i] + 1 : 0;
      moves_[i] = Move::kStep;
      if (steps_[i] > 0) NoteStep(i);
    }
    GR_RETURN_IF_ERROR(CheckFinite(result_, steps_));
    for (const Space& space : spec_.observations) {
      std::string& warning = out_of_bounds_[space.name];
      if (space.kind != Space::Kind::kBox || !warning.empty()) continue;
      const Column& column = result_.observations.at(space.name);
      // The previous action is 0 at an episode's start, whatever its bounds.
      if (space.name.starts_with("obs/previous_action")) continue;
      warning = column.dtype() == DType::kUint8 ? FindOutOfBounds(space, column.As<uint8_t>())
                                                : FindOutOfBounds(space, column.As<float>());
    }
    return absl::OkStatus();
  }

  void NoteStep(size_t i) {
    ++found_.steps;
    found_.least_reward = std::min(found_.least_reward, result_.rewards[i]);
    found_.most_reward = std::max(found_.most_reward, result_.rewards[i]);
    if (result_.terminated[i] == 0 && result_.truncated[i] == 0) return;
    ++found_.episodes;
    moves_[i] = Move::kReset;
    for (size_t k = 0; k < reported_.size(); ++k) {
      if (!std::isnan(result_.info[i * reported_.size() + k])) reported_[k] = 1;
    }
  }

  Environment& environment_;
  const EnvSpec& spec_;
  Random random_;
  Columns actions_;
  StepResult result_;
  std::vector<Move> moves_;
  std::vector<int64_t> steps_;
  std::vector<uint8_t> reported_;                     // For each info key.
  std::map<std::string, std::string> out_of_bounds_;  // By leaf.
  Checkup found_;
};

}  // namespace

absl::StatusOr<Checkup> RunCheckup(EnvConfig config, int64_t size, const std::stop_token& stop) {
  config.replace_workers = false;
  GR_ASSIGN_OR_RETURN(const auto environment, MakeEnvironment(config, size, stop));
  absl::StatusOr<Checkup> checkup =
      RandomPlayer(*environment, config.info_count()).Run(config, stop);
  if (checkup.ok() || absl::IsCancelled(checkup.status())) return checkup;
  return Invalid("with random actions, ", checkup.status().message());
}

}  // namespace greenroom
