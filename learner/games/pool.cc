#include "learner/games/pool.h"

#include <cmath>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

#include "common/os/folders.h"
#include "learner/store/checkpoints.h"

namespace greenroom {
namespace {

double Points(const Outcomes& outcomes) {
  return static_cast<double>(outcomes.wins) + static_cast<double>(outcomes.draws) / 2;
}

double ExpectedPoints(double lead) { return 1 / (1 + std::pow(10, -lead / 400)); }

Json RecordToJson(const Pool::Record& record) {
  Json json = Json::array();
  for (const auto& [opponent, outcomes] : record) {
    json.push_back({{"opponent", opponent},
                    {"wins", outcomes.wins},
                    {"draws", outcomes.draws},
                    {"losses", outcomes.losses}});
  }
  return json;
}

Pool::Record ReadRecord(const Json& json) {
  Pool::Record record;
  for (const Json& entry : json)
    record[entry.at("opponent")] = {entry.at("wins"), entry.at("draws"), entry.at("losses")};
  return record;
}

}  // namespace

void Pool::Follow(const Record& games, const std::shared_ptr<const PolicyFile>& latest,
                  int64_t env_steps) {
  for (const auto& [opponent, outcomes] : games) record_[opponent].Add(outcomes);
  const int64_t size = config_.self_play.pool;
  if (size > 0 &&
      (members_.empty() || env_steps / Period() > members_.back().env_steps / Period())) {
    const double rating = Rating().value_or(0);
    members_.push_back({++added_, env_steps, rating, std::exchange(record_, {}), latest});
  }
  while (std::ssize(members_) > size) members_.pop_front();
}

int64_t Pool::Period() const {
  const int64_t spread =
      config_.stop.steps ? *config_.stop.steps / (2 * config_.self_play.pool) : int64_t{100'000};
  return config_.self_play.every_steps.value_or(std::max<int64_t>(1, spread));
}

// Just after an addition the latest has played little, and is much like the newest member.
Outcomes Pool::LatelyAgainst(const Member& member) const {
  Outcomes outcomes;
  for (const Record* record : {&record_, &members_.back().record}) {
    if (const auto found = record->find(member.number); found != record->end())
      outcomes.Add(found->second);
  }
  return outcomes;
}

// As in AlphaStar (Vinyals et al., 2019), a member's weight is the square of its share of the
// points. One that is always beaten keeps a little, so that forgetting how would show.
void Pool::AddTo(Opponents& opponents) const {
  constexpr double kLeastWeight = 0.01;
  double total = 0;
  for (const Member& member : members_) {
    const Outcomes outcomes = LatelyAgainst(member);
    const double lost = 1 - (Points(outcomes) + 1) / static_cast<double>(outcomes.games() + 2);
    total += opponents.chances[member.number] = std::max(lost * lost, kLeastWeight);
    opponents.files[member.number] = member.policy;
  }
  for (auto& [number, chance] : opponents.chances) chance /= total;
  opponents.share = 1 - config_.self_play.latest;
}

// The rating that expects as many points as were scored. One draw with the newest member is
// counted in, so that a clean sweep has a rating too.
std::optional<double> Pool::Rating() const {
  if (members_.empty()) return std::nullopt;
  const double newest = members_.back().rating;
  double rating = newest;
  for (int halving = 0; halving < 20; ++halving) {
    double surplus = 0.5 - ExpectedPoints(rating - newest);
    for (const Member& member : members_) {
      const Outcomes outcomes = LatelyAgainst(member);
      surplus += Points(outcomes) -
                 static_cast<double>(outcomes.games()) * ExpectedPoints(rating - member.rating);
    }
    if (surplus == 0) break;
    rating += std::copysign(std::ldexp(2048, -halving), surplus);
  }
  return rating;
}

absl::StatusOr<Columns> Pool::Save() {
  if (added_ == 0) return Columns();
  GR_RETURN_IF_ERROR(MakeFoldersDurably(folder_.files(), folder_.pool()));
  for (Member& member : members_) {
    if (member.saved) continue;
    GR_RETURN_IF_ERROR(
        folder_.files().WriteDurably(FileOf(member.number), PiecesOf(*member.policy).pieces()));
    member.saved = true;
  }
  return Columns{{"json", Column::OfText(DumpJson(ToJson()))}};
}

absl::Status Pool::RemoveDeparted() const {
  if (added_ == 0) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_.files().List(folder_.pool()));
  for (const std::string& name : names) {
    int64_t number = 0;
    if (absl::SimpleAtoi(absl::StripSuffix(name, ".safetensors"), &number) &&
        FileOf(number).filename() == name &&
        std::ranges::count(members_, number, &Member::number) == 0) {
      GR_RETURN_IF_ERROR(folder_.files().Remove(FileOf(number)));
    }
  }
  return absl::OkStatus();
}

absl::Status Pool::Restore(const Columns& state) {
  if (!state.contains("json")) return absl::OkStatus();
  return ReadJson(state.at("json").bytes(), [&](const Json& json) {
    added_ = json.at("added");
    record_ = ReadRecord(json.at("latest").at("record"));
    for (const Json& entry : json.at("members")) {
      absl::StatusOr<PolicyFile> policy =
          ReadPolicyFile(FileOf(entry.at("number")), folder_.files());
      LOG_IF(WARNING, !policy.ok()) << "the pool has lost a member: " << policy.status().message();
      if (!policy.ok()) continue;
      members_.push_back({entry.at("number"), entry.at("env_steps"), entry.at("rating"),
                          ReadRecord(entry.at("record")),
                          std::make_shared<const PolicyFile>(*std::move(policy)), true});
    }
    return absl::OkStatus();
  });
}

absl::Status Pool::WriteTable() const {
  if (added_ == 0) return absl::OkStatus();
  // A reader must not find half of it, but a power cut may lose it.
  const Path partial = folder_.pool_table().string() + ".partial";
  GR_RETURN_IF_ERROR(folder_.files().MakeFolders(folder_.pool()));
  GR_RETURN_IF_ERROR(folder_.files().Write(partial, DumpJson(ToJson()) + "\n"));
  return folder_.files().Rename(partial, folder_.pool_table());
}

Json Pool::ToJson() const {
  Json json = {{"format_version", 1},
               {"added", added_},
               {"members", Json::array()},
               {"latest", {{"rating", Rating().value_or(0)}, {"record", RecordToJson(record_)}}}};
  for (const Member& member : members_) {
    json["members"].push_back({{"number", member.number},
                               {"env_steps", member.env_steps},
                               {"rating", member.rating},
                               {"record", RecordToJson(member.record)}});
  }
  return json;
}

Path Pool::FileOf(int64_t number) const {
  return folder_.pool() / absl::StrFormat("%06d.safetensors", number);
}

}  // namespace greenroom
