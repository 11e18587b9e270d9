#include "learner/store/checkpoints.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

#include "common/data/safetensors.h"
#include "common/os/folders.h"

namespace greenroom {
namespace {

constexpr Format kFormat = {"greenroom.checkpoint", 1};
constexpr size_t kMaxCheckpointBytes = size_t{64} << 30;

absl::StatusOr<Checkpoint> Decode(std::string_view bytes) {
  GR_ASSIGN_OR_RETURN(Archive archive, DecodeArchive(kFormat, bytes));
  Checkpoint checkpoint = {.trainer = Part("trainer", archive.columns),
                           .cluster = Part("cluster", archive.columns),
                           .pool = Part("pool", archive.columns)};
  GR_ASSIGN_OR_RETURN(checkpoint.progress, Progress::Restore(Part("progress", archive.columns)));
  GR_ASSIGN_OR_RETURN(checkpoint.policy, DecodePolicy(archive.columns["policy"].bytes()));
  return checkpoint;
}

}  // namespace

absl::Status CheckpointStore::Save(Checkpoint checkpoint, int64_t keep) const {
  std::string policy = EncodePolicy(std::exchange(checkpoint.policy, {}));
  const ColumnType type = {DType::kUint8, {std::ssize(policy)}};
  Columns columns;
  GR_ASSIGN_OR_RETURN(columns["policy"], Column::Adopt(type, std::move(policy)));
  Nest("progress", checkpoint.progress.Save(), columns);
  Nest("trainer", std::move(checkpoint.trainer), columns);
  Nest("cluster", std::move(checkpoint.cluster), columns);
  Nest("pool", std::move(checkpoint.pool), columns);

  FileSystem& files = folder_.files();
  GR_RETURN_IF_ERROR(MakeFoldersDurably(files, folder_.checkpoints()));
  GR_RETURN_IF_ERROR(files.WriteDurably(FileOf(checkpoint.progress.updates),
                                        ArchivePieces(kFormat, {}, columns).pieces()));
  GR_RETURN_IF_ERROR(files.WriteDurably(folder_.policy(), columns.at("policy").bytes()));
  GR_ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, Numbers());
  for (int64_t i = 0; i < std::ssize(numbers) - keep; ++i)
    GR_RETURN_IF_ERROR(files.Remove(FileOf(numbers[i])));
  return absl::OkStatus();
}

absl::Status CheckpointStore::SaveBest(const PolicyFile& policy,
                                       std::optional<double> score) const {
  Metadata metadata;
  if (score) metadata["score"] = absl::StrFormat("%.17g", *score);
  GR_RETURN_IF_ERROR(MakeFoldersDurably(folder_.files(), folder_.checkpoints()));
  return folder_.files().WriteDurably(best(), PiecesOf(policy, std::move(metadata)).pieces());
}

std::optional<double> CheckpointStore::BestScore() const {
  absl::StatusOr<Archive> archive =
      DecodeArchive(kPolicyFormat, folder_.files().Read(best(), kMaxPolicyBytes).value_or(""));
  double score = 0;
  if (!archive.ok() || !absl::SimpleAtod(archive->metadata["score"], &score)) return std::nullopt;
  return score;
}

absl::Status CheckpointStore::CheckNotLost() const {
  FileSystem& files = folder_.files();
  GR_ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, Numbers());
  const bool has_policy = files.Exists(folder_.policy());
  if (!numbers.empty() || !(has_policy || files.Exists(folder_.metrics()))) return absl::OkStatus();
  return Invalid(
      folder_.path().string(), " has lost its checkpoints, so it cannot be resumed",
      has_policy ? "; start a new run from its policy, with init_from=" + folder_.policy().string()
                 : "");
}

absl::Status CheckpointStore::RetireBest(int64_t updates) const {
  FileSystem& files = folder_.files();
  if (!files.Exists(best())) return absl::OkStatus();
  Path kept = folder_.checkpoints() / absl::StrCat("best-until-", updates, ".safetensors");
  while (files.Exists(kept)) kept.replace_filename(kept.stem().string() + "+.safetensors");
  GR_RETURN_IF_ERROR(files.Rename(best(), kept));
  return files.Sync(folder_.checkpoints());
}

// What a learner that was killed during a save left behind.
absl::Status CheckpointStore::RemoveUnfinished() const {
  FileSystem& files = folder_.files();
  if (!files.Exists(folder_.checkpoints())) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(folder_.checkpoints()));
  for (const std::string& name : names) {
    if (name.ends_with(".safetensors.partial"))
      GR_RETURN_IF_ERROR(files.Remove(folder_.checkpoints() / name));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Checkpoint>> CheckpointStore::Recover() const {
  GR_RETURN_IF_ERROR(RemoveUnfinished());
  GR_ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, Numbers());
  std::vector<Path> damaged;
  absl::Status first_damage;
  for (const int64_t number : std::views::reverse(numbers)) {
    absl::StatusOr<Checkpoint> checkpoint = Load(number);
    if (absl::IsDataLoss(checkpoint.status())) {
      LOG(WARNING) << "skipping a damaged checkpoint: " << checkpoint.status().message();
      first_damage.Update(checkpoint.status());
      damaged.push_back(FileOf(number));
      continue;
    }
    GR_RETURN_IF_ERROR(checkpoint.status());
    // Left in place, they would count as newer than the checkpoints to come.
    for (const Path& file : damaged)
      GR_RETURN_IF_ERROR(folder_.files().Rename(file, file.string() + ".damaged"));
    std::optional<double>& best_score = checkpoint->progress.best_score;
    best_score = std::max(best_score, BestScore());
    return *std::move(checkpoint);
  }
  GR_RETURN_IF_ERROR(Within("every checkpoint is damaged", first_damage));
  return std::nullopt;
}

absl::StatusOr<Checkpoint> CheckpointStore::Newest() const {
  GR_ASSIGN_OR_RETURN(std::vector<int64_t> numbers, Numbers());
  absl::StatusOr<Checkpoint> checkpoint =
      Invalid(folder_.path().string(), " holds no checkpoint yet");
  for (; !checkpoint.ok() && !numbers.empty(); numbers.pop_back())
    checkpoint = Load(numbers.back());
  return checkpoint;
}

absl::StatusOr<PolicyFile> CheckpointStore::LoadPolicy(std::string_view which) const {
  FileSystem& files = folder_.files();
  if (which == "latest") {
    if (!files.Exists(folder_.policy()))
      return Invalid(folder_.path().string(), " holds no policy yet");
    return ReadPolicyFile(folder_.policy(), files);
  }
  if (which == "best") {
    if (!files.Exists(best())) {
      return Invalid(
          "there is no best policy until a checkpoint after an evaluation, or with none after ",
          Progress::kRecentEpisodes, " episodes");
    }
    return ReadPolicyFile(best(), files);
  }
  GR_ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, Numbers());
  int64_t number = 0;
  if (!absl::SimpleAtoi(which, &number) || !std::ranges::binary_search(numbers, number)) {
    return Invalid("there is no checkpoint '", which, "'; choose from latest, best, ",
                   absl::StrJoin(numbers, ", "));
  }
  GR_ASSIGN_OR_RETURN(Checkpoint checkpoint, Load(number));
  return std::move(checkpoint.policy);
}

Path CheckpointStore::FileOf(int64_t number) const {
  return folder_.checkpoints() / absl::StrFormat("%012d.safetensors", number);
}

absl::StatusOr<std::vector<int64_t>> CheckpointStore::Numbers() const {
  std::vector<int64_t> numbers;
  if (!folder_.files().Exists(folder_.checkpoints())) return numbers;
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                      folder_.files().List(folder_.checkpoints()));
  for (const std::string& name : names) {
    int64_t number = 0;
    if (absl::SimpleAtoi(absl::StripSuffix(name, ".safetensors"), &number) &&
        FileOf(number).filename() == name) {
      numbers.push_back(number);
    }
  }
  std::ranges::sort(numbers);
  return numbers;
}

absl::StatusOr<Checkpoint> CheckpointStore::Load(int64_t number) const {
  GR_ASSIGN_OR_RETURN(const std::string bytes,
                      folder_.files().Read(FileOf(number), kMaxCheckpointBytes));
  return Within(FileOf(number).string(), Decode(bytes));
}

absl::StatusOr<PolicyFile> ReadPolicyFile(const Path& file, FileSystem& files) {
  GR_ASSIGN_OR_RETURN(const std::string bytes, files.Read(file, kMaxPolicyBytes));
  return Within(file.string(), DecodePolicy(bytes));
}

absl::StatusOr<std::shared_ptr<const PolicyFile>> LoadOpponent(const Path& path,
                                                               FileSystem& files) {
  if (path.empty()) return nullptr;
  const RunFolder folder(path, files);
  absl::StatusOr<PolicyFile> policy = folder.HoldsRun()
                                          ? CheckpointStore(folder).LoadPolicy("latest")
                                          : ReadPolicyFile(path, files);
  if (policy.ok()) return std::make_shared<const PolicyFile>(*std::move(policy));
  return Invalid("the opponent must be random, self, a run folder or a policy file: ",
                 policy.status().message());
}

}  // namespace greenroom
