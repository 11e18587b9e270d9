#include "actor/search/searcher.h"

#include "absl/log/log.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr uint64_t kSeedSearch = 0x5ea2c4;
constexpr int kMostCrashesInARow = 3;

template <typename T>
T& Cell(Columns& columns, const char* name, int64_t cell) {
  return columns.at(absl::StrCat(kSearchPrefix, name)).As<T>()[cell];
}

// Takes the step that `tree` has chosen, and notes it at `cell` of [row, stretch].
void TakeStep(Tree& tree, int64_t cell, Columns& columns) {
  const Gaussian target = tree.Target();
  const size_t first = cell * target.mean.size();
  std::ranges::copy(target.mean, &columns.at(kSearchMean).As<float>()[first]);
  std::ranges::copy(target.log_std, &columns.at(kSearchLogStd).As<float>()[first]);
  tree.Advance();
  Cell<float>(columns, kReward, cell) = tree.root().raw_reward;
  Cell<uint8_t>(columns, kTerminated, cell) = tree.root().terminated;
  Cell<uint8_t>(columns, kValid, cell) = 1;
}

}  // namespace

Searcher::Searcher(SearchPlan plan, const ChunkPlan& chunk, int64_t environments,
                   EnvironmentFactory make_environments, uint64_t seed)
    : plan_(std::move(plan)),
      rows_(chunk.rows),
      gamma_(chunk.gamma),
      environments_(environments),
      make_environments_(std::move(make_environments)),
      random_(DeriveSeed({seed, kSeedSearch})) {}

void Searcher::Begin(const Standing& standing) {
  starts_.clear();
  if (!plan_.search.Covers(standing.env_steps)) {
    expander_ = nullptr;
    return;
  }
  starts_.resize(plan_.search.stretches * environments_);
  for (Start& start : starts_) start.row = random_.Below(rows_);
}

absl::Status Searcher::Visit(int64_t row, Environment& episodes, std::span<const Move> moves,
                             const Columns& observations) {
  for (int64_t i = 0; i < std::ssize(starts_); ++i) {
    Start& start = starts_[i];
    const int64_t index = i % environments_;
    if (start.position || row < start.row || moves[index] != Move::kStep) continue;
    std::string state;
    if (const absl::Status saved = episodes.SaveStates({&index, 1}, {&state, 1}); !saved.ok()) {
      return Tolerate(AsCrash(saved));
    }
    start.position = {std::move(state), ObservationAt(episodes.spec(), observations, index)};
  }
  return absl::OkStatus();
}

absl::Status Searcher::Finish(const PolicyFile& policy, Chunk& chunk, const std::stop_token& stop,
                              const std::stop_token& hurry) {
  if (starts_.empty()) return absl::OkStatus();
  const EitherStop halt(stop, hurry);
  const absl::Status status = Search(policy, chunk, halt.token());
  if (status.ok()) crashes_in_a_row_ = 0;
  if (absl::IsUnavailable(status)) expander_ = nullptr;
  if (absl::IsCancelled(status) && hurry.stop_requested() && !stop.stop_requested()) {
    return absl::OkStatus();
  }
  return Tolerate(status);
}

// Wherever this fails, the chunk is sound, and has the steps taken so far.
absl::Status Searcher::Search(const PolicyFile& policy, Chunk& chunk, const std::stop_token& halt) {
  if (halt.stop_requested()) return absl::CancelledError("stopped");
  if (expander_ == nullptr) {
    GR_ASSIGN_OR_RETURN(std::unique_ptr<Environment> environment, make_environments_());
    expander_ = std::make_unique<Expander>(plan_, std::move(environment));
  }
  GR_RETURN_IF_ERROR(expander_->Load(policy));
  for (int64_t first = 0; first < std::ssize(starts_); first += environments_) {
    GR_RETURN_IF_ERROR(Walk(policy.description.spec, first, chunk, halt));
  }
  return absl::OkStatus();
}

// Makes one stretch for each environment, side by side, from stretch number `first` on.
absl::Status Searcher::Walk(const EnvSpec& spec, int64_t first, Chunk& chunk,
                            const std::stop_token& halt) {
  const int64_t width = std::ssize(starts_);
  Trees trees(environments_);
  for (int64_t i = 0; i < environments_; ++i) {
    std::optional<Position>& start = starts_[first + i].position;
    if (!start) continue;
    PutObservation(spec, *start, kSearchPrefix, first + i, chunk.columns);
    trees[i].emplace(plan_.search, gamma_, *std::move(start));
  }
  for (int64_t row = 0; row < plan_.search.stretch_steps; ++row) {
    GR_RETURN_IF_ERROR(Simulate(trees, chunk.work.search_steps, halt));
    for (int64_t i = 0; i < environments_; ++i) {
      std::optional<Tree>& tree = trees[i];
      if (!tree) continue;
      const int64_t cell = row * width + first + i;
      TakeStep(*tree, cell, chunk.columns);
      PutObservation(spec, tree->root().result, kSearchPrefix, cell + width, chunk.columns);
      if (tree->root().ended) tree.reset();
    }
  }
  return absl::OkStatus();
}

// Runs each tree's simulations for one step.
absl::Status Searcher::Simulate(Trees& trees, int64_t& steps, const std::stop_token& halt) {
  std::vector<Edge*> leaves(trees.size());
  while (!halt.stop_requested()) {
    std::ranges::transform(trees, leaves.begin(), [&](std::optional<Tree>& tree) {
      return tree ? tree->Simulate(random_) : nullptr;
    });
    if (std::ranges::count(leaves, nullptr) == std::ssize(leaves)) return absl::OkStatus();
    GR_RETURN_IF_ERROR(expander_->Expand(leaves, random_, steps));
  }
  return absl::CancelledError("stopped");
}

// A simulator that crashes costs some stretches. One that keeps crashing ends the run.
absl::Status Searcher::Tolerate(const absl::Status& status) {
  if (!absl::IsUnavailable(status)) return Within("search", status);
  if (++crashes_in_a_row_ >= kMostCrashesInARow) {
    return Failed("search failed ", crashes_in_a_row_, " times in a row: ", status.message());
  }
  LOG(WARNING) << "search was cut short: " << status.message();
  return absl::OkStatus();
}

Columns Searcher::Save() const { return {{"random", SaveRandom({&random_, 1})}}; }

absl::Status Searcher::Restore(const Columns& state) {
  GR_RETURN_IF_ERROR(CheckColumns(state, SchemaOf(Save())));
  RestoreRandom(state.at("random"), {&random_, 1});
  return absl::OkStatus();
}

absl::Status CheckSearchable(Environment& environment, int64_t info_count) {
  const auto round_trip = [&]() -> absl::Status {
    GR_RETURN_IF_ERROR(environment.SaveStates({}, {}));
    const EnvSpec& spec = environment.spec();
    StepResult result(spec, environment.size(), info_count);
    GR_RETURN_IF_ERROR(environment.Step(std::vector(environment.size(), Move::kReset),
                                        AllocateBatch(spec.actions, environment.size()), result));
    const int64_t index = 0;
    std::string state;
    GR_RETURN_IF_ERROR(environment.SaveStates({&index, 1}, {&state, 1}));
    const std::string_view saved = state;
    return environment.LoadStates({&index, 1}, {&saved, 1});
  };
  absl::Status status = round_trip();
  if (status.ok() || absl::IsCancelled(status)) return status;
  return Invalid("search needs an environment that can save and restore its state: ",
                 status.message());
}

}  // namespace greenroom
