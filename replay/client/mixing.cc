#include "replay/client/mixing.h"

#include <cmath>
#include <cstring>

#include "replay/table/sum_tree.h"

namespace greenroom {

absl::Status CheckPriorities(std::span<const float> priorities) {
  for (size_t i = 0; i < priorities.size(); ++i) {
    if (!std::isfinite(priorities[i]) || priorities[i] < 0) {
      return Invalid("priority ", i, " is ", priorities[i],
                     ", and must be finite and not negative");
    }
  }
  return absl::OkStatus();
}

Mix::Mix(std::span<const double> masses, int64_t count, Random& random) : counts_(masses.size()) {
  SumTree tree;
  for (size_t shard = 0; shard < masses.size(); ++shard) tree.Set(shard, masses[shard]);
  for (const double mass : masses) shares_.push_back(mass / tree.total());
  for (int64_t place = 0; place < count; ++place) {
    ++counts_[shard_of_place_.emplace_back(tree.Find(random.Uniform(0, tree.total())))];
  }
}

// Items go back to the places that were drawn for them, so that any slice of the batch is fair too.
absl::StatusOr<Draw> Mix::Merge(std::vector<Samples> parts) const {
  Draw draw;
  std::vector<size_t> taken(parts.size());
  for (const uint32_t shard : shard_of_place_) {
    const size_t item = taken[shard]++;
    draw.boots.push_back(parts[shard].boot);
    draw.keys.push_back(parts[shard].keys[item]);
    draw.probabilities.push_back(shares_[shard] * parts[shard].probabilities[item]);
  }
  std::vector<Columns> columns;
  columns.reserve(parts.size());
  for (Samples& part : parts) columns.push_back(std::move(part.columns));
  GR_ASSIGN_OR_RETURN(
      draw.columns, Within("the shards disagree", Interleave(std::move(columns), shard_of_place_)));
  return draw;
}

absl::StatusOr<Columns> Interleave(std::vector<Columns> parts, std::span<const uint32_t> sources) {
  std::vector<int64_t> counts(parts.size());
  for (const uint32_t part : sources) ++counts[part];
  Columns& first = parts[sources.front()];
  if (counts[sources.front()] == std::ssize(sources)) return std::move(first);

  Columns joined;
  for (const auto& [name, example] : first) {
    ColumnType type = example.type();
    if (type.shape.size() < 2) return Damaged("column '", name, "' is ", type.ToString());
    std::vector<const char*> next(parts.size());
    for (size_t part = 0; part < parts.size(); ++part) {
      if (counts[part] == 0) continue;
      type.shape[1] = counts[part];
      GR_RETURN_IF_ERROR(CheckColumns(parts[part], {{name, type}}));
      next[part] = parts[part].at(name).bytes().data();
    }
    type.shape[1] = std::ssize(sources);
    const size_t cell_bytes = SizeOf(type.dtype) * ElementCount(std::span(type.shape).subspan(2));
    std::byte* to = joined.emplace(name, Column(type)).first->second.data();
    for (int64_t row = 0; row < type.shape[0]; ++row) {
      for (const uint32_t part : sources) {
        std::memcpy(to, next[part], cell_bytes);
        next[part] += cell_bytes;
        to += cell_bytes;
      }
    }
  }
  return joined;
}

std::vector<float> ImportanceWeights(std::span<const double> probabilities, double beta) {
  const double least = std::ranges::min(probabilities);
  std::vector<float> weights(probabilities.size());
  std::ranges::transform(probabilities, weights.begin(),
                         [&](double p) { return std::pow(least / p, beta); });
  return weights;
}

}  // namespace greenroom
