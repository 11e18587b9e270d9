#include "learner/algorithms/feature_maker.h"

#include "ATen/ATen.h"

#include "policy/module/module.h"

namespace greenroom {

Tensor StackFrames(const Tensor& history, const Tensor& frames, const Tensor& valid) {
  const int64_t older = history.size(2);
  const int64_t width = frames.size(1);
  const at::TensorOptions index = valid.options().dtype(at::kLong);
  const Tensor all = at::cat({history[0].transpose(0, 1), frames});
  // Rows are counted in `all`. An episode starts after a row that is not valid.
  const Tensor rows = at::arange(older, all.size(0), index).unsqueeze(1);
  const Tensor starts = at::cat({at::zeros({1, width}, index), (valid == 0) * rows.slice(0, 1)});
  const Tensor earliest = std::get<0>(starts.cummax(0)).unsqueeze(2);
  const Tensor sources = at::maximum(rows.unsqueeze(2) + at::arange(-older, 1, index), earliest);
  const Tensor cells = sources * width + at::arange(width, index).unsqueeze(1);
  return all.flatten(0, 1).index_select(0, cells.flatten()).unflatten(0, cells.sizes());
}

std::vector<std::string> WithMask(const std::string& trunk, const PolicyDescription& policy) {
  if (policy.spec.masked()) return {trunk, kMask};
  return {trunk};
}

Tensors WithMask(const Tensor& trunk, Tensors masks) {
  masks.insert(masks.begin(), trunk);
  return masks;
}

FeatureMaker::FeatureMaker(Workshop& workshop)
    : workshop_(workshop), plan_(workshop.plan.networks.at(workshop.plan.policy_network)) {
  const Network& network = workshop.networks.at(workshop.plan.policy_network);
  for (const Space& space : workshop.plan.policy.spec.observations) leaves_.push_back(space.name);
  inputs_ = network.Compile(leaves_, plan_.encoder_inputs);
  for (const Node& node : plan_.graph) {
    if (HasUnit(node)) units_.emplace_back(workshop, node);
    if (node.op == kModuleOp && norms_.emplace(workshop, node).empty()) norms_.reset();
    if (node.op != "normalize_image") continue;
    const Node& image = *std::ranges::find(plan_.graph, node.inputs, &Node::outputs);
    const Tensors means = CopiesOf(workshop, node.WeightName("mean"));
    images_.push_back({image.inputs.front(),
                       network.Compile(image.inputs, image.outputs),
                       means,
                       CopiesOf(workshop, node.WeightName("variance")),
                       {means.front().numel(), workshop.device}});
  }
  if (const int64_t size = workshop.plan.policy.spec.critic_state; size > 0)
    critic_moments_.emplace(size, workshop.device);

  const auto normalizer = std::ranges::find(plan_.graph, "normalize", &Node::op);
  if (normalizer == plan_.graph.end()) return;
  for (const Node& node : Slice(plan_.graph, {}, normalizer->inputs)) {
    if (plan_.inputs.contains(node.inputs.front()))
      normalized_leaves_.push_back(node.inputs.front());
  }
  raw_features_ = network.Compile(normalized_leaves_, normalizer->inputs);
  mean_ = network.parameters().named().at(normalizer->WeightName("mean"));
  variance_ = network.parameters().named().at(normalizer->WeightName("variance"));
  moments_.emplace(mean_.size(0), workshop.device);
}

Tensors FeatureMaker::Make(const TensorMap& batch) const {
  constexpr double kLimit = 10;
  Tensors inputs = inputs_(Observations(batch, leaves_));
  if (!critic_moments_) return inputs;
  const Tensor centered = CriticState(batch) - critic_moments_->mean().to(at::kFloat);
  const Tensor scale = (critic_moments_->variance() + 1e-8).rsqrt().to(at::kFloat);
  inputs.push_back((centered * scale).clamp(-kLimit, kLimit));
  return inputs;
}

// A table stacks it as it does observations, and only the newest frame is used.
Tensor FeatureMaker::CriticState(const TensorMap& batch) const {
  const Tensor rows = batch.at(kCriticState).flatten(0, 1);
  return rows.dim() == 2 ? rows : rows.select(1, -1);
}

Tensors FeatureMaker::Masks(const TensorMap& batch) const {
  if (!workshop_.plan.policy.spec.masked()) return {};
  return {batch.at(kMask).flatten(0, 1)};
}

Function FeatureMaker::Encoder(const std::string& network, Network::Weights weights) const {
  Function encode = workshop_.networks.at(network).Compile(plan_.encoder_inputs,
                                                           {NetworkBuilder::kFeatures}, weights);
  if (!critic_moments_) return encode;
  return [encode](const Tensors& inputs) -> Tensors {
    return {at::cat({encode(Tensors(inputs.begin(), inputs.end() - 1))[0], inputs.back()}, 1)};
  };
}

// A table's items come stacked.
bool FeatureMaker::HoldsSingleFrames() const {
  return workshop_.plan.policy.frame_stack > 1 && !workshop_.plan.chunk.holds_items();
}

Tensors FeatureMaker::Observations(const TensorMap& batch,
                                   const std::vector<std::string>& names) const {
  const bool stacks = HoldsSingleFrames();
  Tensors observations;
  observations.reserve(names.size());
  for (const std::string& name : names) {
    const Tensor& frames = batch.at(name);
    observations.push_back(
        (stacks ? StackFrames(batch.at(kHistoryPrefix + name), frames, batch.at(kValid)) : frames)
            .flatten(0, 1));
  }
  return observations;
}

void FeatureMaker::UpdateStatistics(const TensorMap& batch, const Tensor& valid) {
  for (BoxUnit& unit : units_) unit.Follow(batch);
  for (ImageNormalizer& image : images_) UpdateImageStatistics(image, batch, valid);
  UpdateMoments(batch, valid);
  if (norms_) norms_->Follow(inputs_(Observations(batch, leaves_)), valid);
  if (!critic_moments_) return;
  critic_moments_->Update(CriticState(batch).slice(0, 0, valid.numel()), valid.flatten(),
                          workshop_.collective);
}

void FeatureMaker::UpdateMoments(const TensorMap& batch, const Tensor& valid) {
  if (!moments_) return;
  moments_->Update(
      raw_features_(Narrow(Observations(batch, normalized_leaves_), 0, valid.numel()))[0],
      valid.flatten(), workshop_.collective);
  mean_.copy_(moments_->mean());
  variance_.copy_(moments_->variance());
}

// Images are large, and those of one step are much like the next's, so a sample of them will do.
// The frames of a stack are alike too, and one stands for them all.
void FeatureMaker::UpdateImageStatistics(ImageNormalizer& image, const TensorMap& batch,
                                         const Tensor& valid) {
  constexpr int64_t kOneIn = 7;
  const Tensor& all = batch.at(image.leaf);
  const Tensor rows = valid.dim() == 1 ? all[0] : all;
  Tensor sample = rows.slice(0, 0, valid.size(0), kOneIn).flatten(0, valid.dim() - 1);
  if (HoldsSingleFrames()) {
    Shape stacked = sample.sizes().vec();
    stacked.insert(stacked.begin() + 1, workshop_.plan.policy.frame_stack);
    sample = sample.unsqueeze(1).expand(stacked);
  }
  image.moments.Update(image.make_image({sample})[0].flatten(1),
                       valid.slice(0, 0, valid.size(0), kOneIn).flatten(), workshop_.collective);
  for (const Tensor& mean : image.means) mean.copy_(image.moments.mean().view_as(mean));
  const Tensor of_channels =
      image.moments.variance().view({-1, image.variances.front().size(0)}).mean(0);
  for (const Tensor& variance : image.variances) variance.copy_(of_channels);
}

void FeatureMaker::AddState(TensorMap& state) const {
  TensorMap moments = moments_ ? moments_->State() : TensorMap();
  for (const ImageNormalizer& image : images_) Nest(image.leaf, image.moments.State(), moments);
  Nest("observations", moments, state);
  for (const BoxUnit& unit : units_) Nest(kUnits, {{unit.name(), unit.state()}}, state);
  if (critic_moments_) Nest(kCriticState, critic_moments_->State(), state);
}

}  // namespace greenroom
