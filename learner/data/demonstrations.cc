#include "learner/data/demonstrations.h"

#include <cmath>

#include "common/core/text.h"
#include "common/os/machine.h"
#include "envs/datasets/playback.h"
#include "learner/data/cutter.h"
#include "learner/loop/cluster.h"
#include "policy/acting/actions.h"

namespace greenroom {
namespace {

class Loader {
 public:
  Loader(const Config& config, const Plan& plan, bool keeps)
      : config_(config),
        plan_(plan),
        keeps_(keeps),
        held_out_random_(SeedFor(config, kSeedHeldOut)) {}

  absl::StatusOr<Demonstrations> Run(const std::stop_token& stop) {
    GR_ASSIGN_OR_RETURN(playback_, Playback::Open({config_.demonstrations, config_.env,
                                                   &plan_.policy.spec, plan_.clones},
                                                  stop));
    GR_ASSIGN_OR_RETURN(Cutter learned, CutterFor(data_.learned));
    GR_ASSIGN_OR_RETURN(Cutter held_out, CutterFor(data_.held_out));
    const int64_t episodes = playback_.episodes;
    const int64_t spared = std::min<int64_t>(
        std::llround(plan_.held_out * static_cast<double>(episodes)), episodes - 1);
    // Any `spared` of the episodes are as likely as any others.
    for (int64_t left = spared; data_.episodes < episodes; ++data_.episodes) {
      if (stop.stop_requested()) return absl::CancelledError("stopped");
      const bool is_spared = held_out_random_.Below(episodes - data_.episodes) < left;
      left -= is_spared ? 1 : 0;
      GR_RETURN_IF_ERROR(Play(is_spared ? held_out : learned));
    }
    GR_RETURN_IF_ERROR(learned.Finish());
    if (spared > 0) GR_RETURN_IF_ERROR(held_out.Finish());
    return std::move(data_);
  }

 private:
  absl::StatusOr<Cutter> CutterFor(ItemStore& store) {
    return Cutter::Make(plan_, [this, &store](Columns chunk) -> absl::Status {
      GR_ASSIGN_OR_RETURN(const int64_t bytes,
                          store.Add(std::move(chunk), config_.replay.table, keeps_));
      data_.bytes += bytes;
      return CheckFits();
    });
  }

  absl::Status Play(Cutter& cutter) {
    Environment& environment = *playback_.environment;
    const EnvSpec& spec = environment.spec();
    Columns taken = AllocateBatch(spec.actions, 1);
    Columns in_policy_units = taken;
    StepResult result(spec, 1, 0);
    GR_RETURN_IF_ERROR(environment.Step(std::array{Move::kReset}, taken, result));
    for (Columns seen; result.terminated[0] == 0 && result.truncated[0] == 0; ++data_.steps) {
      seen = result.observations;
      taken = *playback_.actions;
      ToPolicyActions(spec.actions, taken, in_policy_units);
      GR_RETURN_IF_ERROR(environment.Step(std::array{Move::kStep}, taken, result));
      data_.total_reward += result.rewards[0];
      GR_RETURN_IF_ERROR(cutter.AddStep(seen, in_policy_units, result.rewards[0],
                                        result.terminated[0] != 0, result.truncated[0] != 0));
    }
    return cutter.AddFinal(result.observations);
  }

  // The episodes so far stand for the rest. Data that is far too large need not be read to its end.
  absl::Status CheckFits() const {
    constexpr double kFarTooLarge = 10;
    const std::optional<int64_t> given = config_.replay.table.max_bytes;
    const bool is_given = given && *given < available_;
    const auto limit = static_cast<double>(is_given ? *given : available_);
    const double whole = static_cast<double>(data_.bytes) *
                         static_cast<double>(playback_.episodes) /
                         static_cast<double>(std::min(data_.episodes + 1, playback_.episodes));
    if (static_cast<double>(data_.bytes) <= limit && whole <= kFarTooLarge * limit)
      return absl::OkStatus();
    return Invalid("its ", FormatCount(playback_.episodes), " episodes would take about ",
                   FormatBytes(whole), " of memory, and ",
                   is_given ? "replay.max_bytes allows " : "this machine has ", FormatBytes(limit));
  }

  const Config& config_;
  const Plan& plan_;
  const bool keeps_;
  const int64_t available_ = AvailableMemory();
  Random held_out_random_;
  Playback playback_;
  Demonstrations data_;
};

std::string Naming(const Config& config) {
  return "demonstrations " + Excerpt(config.demonstrations, 4096);
}

}  // namespace

absl::StatusOr<int64_t> ItemStore::Add(Columns chunk, const TableOptions& options, bool keeps) {
  GR_ASSIGN_OR_RETURN(StoredChunk::Parts parts, StoredChunk::Make(std::move(chunk), options));
  const auto bytes =
      parts.chunk->bytes() + static_cast<int64_t>(parts.starts.size() * sizeof(Item));
  if (!keeps) return bytes;
  for (const StoredChunk::Start& start : parts.starts)
    items_.push_back({static_cast<uint32_t>(chunks_.size()), start.position});
  chunks_.push_back(std::move(parts.chunk));
  row_schema_ = std::move(parts.row_schema);
  return bytes;
}

Columns ItemStore::Draw(int64_t count, const TableOptions& options, Random& random) const {
  std::vector<StoredChunk::Window> windows(count);
  for (StoredChunk::Window& window : windows) {
    const Item& item = items_[random.Below(std::ssize(items_))];
    window = {chunks_[item.chunk], item.position};
  }
  return StoredChunk::Gather(windows, row_schema_, options);
}

absl::StatusOr<Demonstrations> Demonstrations::Load(const Config& config, const Plan& plan,
                                                    const std::stop_token& stop) {
  return Within(Naming(config), Loader(config, plan, /*keeps=*/true).Run(stop));
}

absl::StatusOr<Demonstrations> Demonstrations::Check(const Config& config, const Plan& plan,
                                                     const std::stop_token& stop) {
  return Within(Naming(config), Loader(config, plan, /*keeps=*/false).Run(stop));
}

absl::StatusOr<EnvSpec> Demonstrations::Spaces(const Config& config, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(
      const Playback playback,
      Within(Naming(config), Playback::Open({config.demonstrations, config.env}, stop)));
  return playback.environment->spec();
}

std::string Demonstrations::ToString() const {
  return absl::StrCat(FormatCount(episodes), episodes == 1 ? " episode" : " episodes", " of ",
                      FormatCount(steps), " steps in all, with a mean return of ",
                      total_reward / static_cast<double>(episodes), ", in ",
                      FormatBytes(static_cast<double>(bytes)));
}

}  // namespace greenroom
