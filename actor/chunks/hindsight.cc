#include "actor/chunks/hindsight.h"

#include <cmath>
#include <cstring>

#include "common/os/clock.h"
#include "envs/previous_step.h"
#include "envs/random_action.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

bool IsObserved(std::string_view column) {
  return IsWithin(column, kObservation) || column == kCriticState;
}

}  // namespace

Hindsight::Hindsight(ChunkPlan plan, int64_t environments, uint64_t seed)
    : plan_(std::move(plan)),
      copies_(plan_.hindsight / (1 - plan_.hindsight)),
      random_(DeriveSeed({seed, kSeedHindsight})),
      episodes_(environments) {}

absl::Status Hindsight::Visit(int64_t /*row*/, Environment& episodes,
                              std::span<const Move> /*moves*/, const Columns& /*observations*/) {
  if (std::exchange(keeps_goals_, true)) return absl::OkStatus();
  if (!episodes.spec().goals) return Invalid("replay.hindsight: this environment has no goals");
  episodes.KeepGoals();
  return absl::OkStatus();
}

absl::Status Hindsight::Review(int64_t row, Environment& episodes, const Columns& chunk,
                               std::span<const Move> moves) {
  if (cells_.empty()) LayOut(chunk);
  const int64_t count = std::ssize(episodes_);
  for (int64_t i = 0; i < count; ++i) {
    std::vector<Row>& rows = episodes_[i];
    if (chunk.at(kValid).As<uint8_t>()[row * count + i] == 0) {
      rows.clear();  // A simulator that crashes takes its goals with it.
      continue;
    }
    rows.push_back(Read(chunk, row, i, /*is_final=*/false));
    if (moves[i] != Move::kReset && std::ssize(rows) < kMostSteps) continue;
    rows.push_back(Read(chunk, row + 1, i, /*is_final=*/true));
    GR_RETURN_IF_ERROR(Relabel(i, episodes));
    rows.clear();
  }
  return absl::OkStatus();
}

// A stored state would be that of another goal, so copies have none.
void Hindsight::LayOut(const Columns& chunk) {
  for (const auto& [name, column] : chunk) {
    if (name == kState) continue;
    const size_t bytes = column.bytes().size() / (column.shape()[0] * column.shape()[1]);
    cells_[name] = {std::exchange(row_bytes_, row_bytes_ + bytes), bytes};
  }
  const int64_t rows = chunk.at(kValid).shape().front();
  const bool stacks = rows - plan_.rows >= plan_.n_step;
  from_start_ = stacks || chunk.contains(kState) || chunk.contains(kPreviousReward);
}

Hindsight::Row Hindsight::Read(const Columns& chunk, int64_t row, int64_t environment,
                               bool is_final) const {
  Row cells(row_bytes_, '\0');
  for (const auto& [name, cell] : cells_) {
    if (is_final && !IsObserved(name)) continue;
    chunk.at(name).bytes().copy(&cells[cell.offset], cell.bytes,
                                (row * episodes_.size() + environment) * cell.bytes);
  }
  return cells;
}

void Hindsight::Write(const std::string& column, const void* value, Row& row) const {
  const Cell& cell = cells_.at(column);
  std::memcpy(&row[cell.offset], value, cell.bytes);
}

// Lengths are even on a scale of logarithms. A step is then as far from its goal as it would be if
// it drew one of its own from the rest of the episode, which is the paper's "future".
std::vector<Stretch> Hindsight::DrawStretches(int64_t steps) {
  std::vector<Stretch> stretches;
  for (owed_ += copies_ * static_cast<double>(steps); owed_ > 0;) {
    const auto drawn = static_cast<int64_t>(std::pow(steps + 1, random_.Uniform()));
    const int64_t length = from_start_ ? 1 + random_.Below(steps) : std::min(drawn, steps);
    const int64_t first = from_start_ ? 0 : random_.Below(steps - length + 1);
    stretches.push_back({first, first + length});
    owed_ -= static_cast<double>(length);
  }
  return stretches;
}

absl::Status Hindsight::Relabel(int64_t environment, Environment& episodes) {
  const std::span<const Row> rows = episodes_[environment];
  const std::vector<Stretch> stretches = DrawStretches(std::ssize(rows) - 1);
  const absl::StatusOr<Relabelled> found = episodes.Relabel(environment, stretches);
  // After any other failure, the next step replaces the simulator.
  if (!found.ok())
    return absl::IsInvalidArgument(found.status()) ? found.status() : absl::OkStatus();
  size_t done = 0;
  for (int64_t k = 0; k < std::ssize(stretches); ++k) {
    const size_t length = stretches[k].end - stretches[k].first;
    Queue(rows.subspan(stretches[k].first, length + 1), found->goals, k,
          std::span(found->rewards).subspan(done, length),
          std::span(found->terminated).subspan(done, length));
    done += length;
  }
  return absl::OkStatus();
}

// `rows` has one more than `rewards`. A copy ends where the new goal ends its episode, and
// otherwise is cut as by a time limit.
void Hindsight::Queue(std::span<const Row> rows, const Columns& goals, int64_t index,
                      std::span<const float> rewards, std::span<const uint8_t> terminated) {
  const size_t steps =
      std::min<size_t>(rewards.size(), std::ranges::find(terminated, 1) - terminated.begin() + 1);
  for (size_t t = 0; t <= steps; ++t) {
    Row& row = queue_.emplace_back(rows[t]);
    for (const auto& [name, column] : goals)
      Write(name, column.bytes().data() + index * cells_.at(name).bytes, row);
    const uint8_t valid = t < steps ? 1 : 0;
    const uint8_t ends = t < steps ? terminated[t] : 0;
    const uint8_t is_cut = t + 1 == steps && ends == 0 ? 1 : 0;
    const float reward = t < steps ? rewards[t] : 0;
    Write(kValid, &valid, row);
    Write(kTerminated, &ends, row);
    Write(kTruncated, &is_cut, row);
    Write(kReward, &reward, row);
    if (t > 0 && cells_.contains(kPreviousReward)) Write(kPreviousReward, &rewards[t - 1], row);
  }
}

// Each new column is a window on the queue, and overlaps the one before as chunks do.
absl::Status Hindsight::Finish(const PolicyFile& policy, Chunk& chunk,
                               const std::stop_token& /*stop*/, const std::stop_token& /*hurry*/) {
  if (repeated_rows_ < 0) {
    repeated_rows_ = RepeatedRows(policy.description, plan_);
    queue_.insert(queue_.begin(), repeated_rows_, Row(row_bytes_, '\0'));
  }
  const int64_t real = std::ssize(episodes_);
  const int64_t advance = chunk.columns.at(kValid).shape().front() - repeated_rows_;
  // Final observations take up to half the rows. That many columns keep up, with no great burst.
  const int64_t added = std::min((std::ssize(queue_) - repeated_rows_ - 1) / advance,
                                 real * static_cast<int64_t>(2 * copies_ + 2));
  if (added <= 0) return absl::OkStatus();
  for (auto& [name, column] : chunk.columns) {
    ColumnType type = column.type();
    type.shape[1] += added;
    Column wider(type);
    const auto cell = cells_.find(name);
    const size_t bytes = column.bytes().size() / (type.shape[0] * real);
    auto* to = reinterpret_cast<char*>(wider.data());
    for (int64_t row = 0; row < type.shape[0]; ++row) {
      to += column.bytes().copy(to, real * bytes, row * real * bytes);
      for (int64_t k = 0; k < added; ++k, to += bytes) {
        if (cell != cells_.end()) queue_[k * advance + row].copy(to, bytes, cell->second.offset);
      }
    }
    column = std::move(wider);
  }
  queue_.erase(queue_.begin(), queue_.begin() + added * advance);
  return absl::OkStatus();
}

absl::Status CheckGoals(Environment& environment, int64_t info_count, const std::stop_token& stop) {
  constexpr int kMostRounds = 500;
  const double deadline = Now() + 1;
  const EnvSpec& spec = environment.spec();
  Columns actions = AllocateBatch(spec.actions, environment.size());
  StepResult result(spec, environment.size(), info_count);
  std::vector<Move> moves(environment.size(), Move::kIdle);
  Random random;
  environment.KeepGoals();
  environment.Seed(0, 0);
  moves[0] = Move::kReset;
  for (int round = 0; round < 2 || (round < kMostRounds && Now() < deadline); ++round) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    GR_RETURN_IF_ERROR(environment.Step(moves, actions, result));
    GR_RETURN_IF_ERROR(environment.Relabel(0, {}).status());
    moves[0] = result.terminated[0] != 0 || result.truncated[0] != 0 ? Move::kReset : Move::kStep;
    std::span<const uint8_t> mask;
    if (spec.masked()) mask = result.observations.at(kMask).As<uint8_t>();
    if (moves[0] == Move::kStep)
      DrawAction(spec.actions, mask.first(mask.size() / moves.size()), random, actions, 0);
  }
  return absl::OkStatus();
}

}  // namespace greenroom
