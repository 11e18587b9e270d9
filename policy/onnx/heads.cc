// The heads of policy/acting/heads.cc, in ONNX's operators.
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

Name Clip(Model& model, const Name& x, float low, float high) {
  return model.Apply("Clip", {x, model.Scalar(low), model.Scalar(high)});
}

// The noise is finite, so it never lifts a masked choice.
Name WithGumbel(Model& model, const std::vector<Name>& logits) {
  const Name uniform = Clip(model, model.Apply("RandomUniformLike", logits), 1e-20F, 1 - 0x1p-24F);
  const Name exponential = model.Apply("Neg", {model.Apply("Log", {uniform})});
  return model.Apply("Sub", {logits[0], model.Apply("Log", {exponential})});
}

Name WithNormal(Model& model, const std::vector<Name>& parameters) {
  const Name noise = model.Apply("RandomNormalLike", {parameters[0]});
  return model.Apply(
      "Add", {parameters[0], model.Apply("Mul", {noise, model.Apply("Exp", {parameters[1]})})});
}

Name WithBoundedNormal(Model& model, const std::vector<Name>& parameters) {
  return WithNormal(model, {parameters[0], Clip(model, parameters[1], kLeastLogStd, kMostLogStd)});
}

using Heads = Registry<HeadTranslation>;
const bool kRegistered =
    Heads::Add("categorical", {{"logits"}, Highest, WithGumbel}) &&
    Heads::Add("multi_categorical", {{"logits"}, HighestOfEach, WithGumbel}) &&
    Heads::Add("greedy", {{"values"}, Highest}) &&
    Heads::Add("deterministic", {{"mean"}, Itself}) &&
    Heads::Add("gaussian", {{"mean", "log_std"}, Itself, WithNormal}) &&
    Heads::Add("squashed_gaussian", {{"mean", "log_std"}, Squashed, WithBoundedNormal});

}  // namespace
}  // namespace greenroom::onnx
