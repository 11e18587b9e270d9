// The likeliest actions of policy/acting/heads.cc, in ONNX's operators.
#include <algorithm>

#include "policy/onnx/translation.h"

namespace greenroom::onnx {
namespace {

Name Highest(Model& model, const Name& scores, const Space& /*space*/) {
  return model.Apply("ArgMax", {scores}, {{"axis", 1}});
}

// The elements' runs of logits become rows of one length. A short run repeats its last, which
// cannot win, since a tie goes to the first.
Name HighestOfEach(Model& model, const Name& logits, const Space& space) {
  const int64_t longest = std::ranges::max(space.counts);
  Column places(ColumnType{DType::kInt64, {std::ssize(space.counts), longest}});
  int64_t* place = places.As<int64_t>().data();
  int64_t first = 0;
  for (const int64_t count : space.counts) {
    for (int64_t i = 0; i < longest; ++i) *place++ = first + std::min(i, count - 1);
    first += count;
  }
  const Name rows = model.Apply("Gather", {logits, model.Constant(places)}, {{"axis", 1}});
  return model.Apply("ArgMax", {rows}, {{"axis", 2}, {"keepdims", 0}});
}

Name Itself(Model& /*model*/, const Name& mean, const Space& /*space*/) { return mean; }

Name Squashed(Model& model, const Name& mean, const Space& /*space*/) {
  return model.Apply("Tanh", {mean});
}

using Heads = Registry<HeadTranslation>;
const bool kRegistered = Heads::Add("categorical", {{"logits"}, Highest}) &&
                         Heads::Add("multi_categorical", {{"logits"}, HighestOfEach}) &&
                         Heads::Add("greedy", {{"values"}, Highest}) &&
                         Heads::Add("deterministic", {{"mean"}, Itself}) &&
                         Heads::Add("gaussian", {{"mean", "log_std"}, Itself}) &&
                         Heads::Add("squashed_gaussian", {{"mean", "log_std"}, Squashed});

}  // namespace
}  // namespace greenroom::onnx
