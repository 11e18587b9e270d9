// multi_hot {counts, starts}: the one-hot vector of each element, end to end. The lists repeat over
// an input that is longer, such as a stack of frames.
#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  constexpr int64_t kMaxSize = int64_t{1} << 30;
  GR_ASSIGN_OR_RETURN(const std::vector<int64_t> counts, IntegersAt(attributes, "counts"));
  GR_ASSIGN_OR_RETURN(const std::vector<int64_t> starts, IntegersAt(attributes, "starts"));
  const int64_t elements = ElementCount(inputs[0].shape);
  if (inputs[0].dtype != DType::kInt64 || counts.empty() || counts.size() != starts.size() ||
      elements % std::ssize(counts) != 0) {
    return Damaged("its counts and starts do not fit ", inputs[0].ToString());
  }
  const int64_t repeats = elements / std::ssize(counts);
  int64_t size = 0;
  for (const int64_t count : counts) {
    if (count < 1 || repeats > (kMaxSize - size) / count) return Damaged("a count is out of range");
    size += repeats * count;
  }
  return OpSignature{{FloatVector(size)}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  return [columns, counts = *IntegersAt(attributes, "counts"),
          starts = *IntegersAt(attributes, "starts")] {
    const std::span<const int64_t> values = columns.inputs[0]->As<int64_t>();
    std::ranges::fill(columns.outputs[0]->As<float>(), 0);
    float* to = columns.outputs[0]->As<float>().data();
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t element = i % counts.size();
      const uint64_t index =
          static_cast<uint64_t>(values[i]) - static_cast<uint64_t>(starts[element]);
      if (std::cmp_less(index, counts[element])) to[index] = 1;
      to += counts[element];
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("multi_hot", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
