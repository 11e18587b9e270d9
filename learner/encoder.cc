#include "learner/encoder.h"

#include <cmath>
#include <map>
#include <numbers>

#include "absl/strings/str_join.h"

#include "common/core/text.h"
#include "learner/module/capture.h"
#include "policy/module/module.h"

namespace greenroom {
namespace {

using enum WeightRule::Kind;
using Names = std::vector<std::string>;

constexpr int64_t kLeastImageSide = 5;
constexpr int kNormalizedLimit = 10;
constexpr const char* kNormalized = "normalized";
constexpr const char* kLargest = ".largest";
// A new residual block changes its input only a little, however many there are.
constexpr double kResidualGain = 0.25;

struct Image {
  const Space& space;
  bool channels_last;
  int64_t side;  // The shorter one.
};

bool IsBounded(const Space& box) {
  return std::ranges::min(box.low) > -1e30 && std::ranges::max(box.high) < 1e30;
}

// An image is a box of 3 dimensions, a stack of such, or bytes in 2 dimensions. One with no bounds
// cannot be scaled as pixels are, so it is a table of numbers unless the config says otherwise.
std::optional<Image> AsImage(const Space& space, const EncoderOptions& options) {
  const Shape& shape = space.type.shape;
  const size_t rank = shape.size();
  if (options.encoder == "flatten" || space.kind != Space::Kind::kBox || rank > 4 ||
      rank < (space.type.dtype == DType::kUint8 ? 2U : 3U)) {
    return std::nullopt;
  }
  if (options.stored ? std::ranges::count(options.stored->images, space.name) == 0
                     : !IsBounded(space) && !options.NeedsImage())
    return std::nullopt;
  const bool last = rank > 2 && (options.channels == "auto" ? shape.back() <= shape[rank - 3]
                                                            : options.channels == "last");
  const int64_t side = std::min(shape[rank - 2], shape[last ? rank - 3 : rank - 1]);
  if (side < kLeastImageSide) return std::nullopt;
  return Image{space, last, side};
}

// Brings the upper bound, if there is one, down to 1.
double ScaleOf(const Space& box) {
  const double highest = std::max<double>(std::ranges::max(box.high), 1);
  if (box.type.dtype == DType::kUint8) return 1 / std::min<double>(highest, UINT8_MAX);
  return highest < 1e30 ? 1 / highest : 1;
}

// Adds a node that scales `box`. Unless its bound is `known_to_be_tight`, the box has a unit.
std::string AddScaled(NetworkBuilder& builder, Node node, const Space& box,
                      bool known_to_be_tight) {
  const double scale = ScaleOf(box);
  if (scale < 1 && !known_to_be_tight)
    return builder.Add(std::move(node), {{"scale", {kStatistic, scale}}});
  node.attributes["scale"] = scale;
  return builder.Add(std::move(node));
}

std::string Convolve(NetworkBuilder& builder, const std::string& name, const std::string& input,
                     const Stage& shape, bool relu, double gain) {
  return builder.AddLayer({"conv",
                           {input},
                           {name},
                           {{"channels", shape.channels},
                            {"kernel", shape.kernel},
                            {"stride", shape.stride},
                            {"padding", shape.padding},
                            {"activation", relu ? "relu" : "none"}}},
                          gain);
}

// x + conv(relu(conv(relu(x))))
std::string AddBlock(NetworkBuilder& builder, const std::string& name, const std::string& input,
                     int64_t channels) {
  const Stage shape = {.channels = channels, .padding = 1};
  std::string x = builder.Add({"relu", {input}, {name + ".relu"}});
  x = Convolve(builder, name + ".0", x, shape, true, std::numbers::sqrt2);
  x = Convolve(builder, name + ".1", x, shape, false, kResidualGain);
  return builder.Add({"add", {input, x}, {name}});
}

// Most of a picture never changes, and what matters is often a few pixels. Once each pixel has its
// own mean taken off, those stand out, and a game is learned in a fraction of the steps.
std::string AddPixels(NetworkBuilder& builder, const Image& image, bool normalize, bool is_screen) {
  const std::string name = kImagePrefix + image.space.name;
  Node node = {"image", {image.space.name}, {name}, {{"channels_last", image.channels_last}}};
  if (!normalize) return AddScaled(builder, std::move(node), image.space, is_screen);
  node.attributes["scale"] = 1;
  // Until it has seen some, it only divides by the bound.
  const double variance = std::min(std::pow(ScaleOf(image.space), -2), 1e30);
  return builder.Add({"normalize_image",
                      {builder.Add(std::move(node))},
                      {name + ".normalized"},
                      {{"clip", kNormalizedLimit}, {"epsilon", EncoderChoices().epsilon}}},
                     {{"mean", {kStatistic, 0}}, {"variance", {kStatistic, variance}}});
}

void AddStack(NetworkBuilder& builder, const Image& image, const ImageStack& stack, std::string x,
              const std::string& output) {
  const std::string name = kImagePrefix + image.space.name;
  for (size_t i = 0; i < stack.stages.size(); ++i) {
    const Stage& stage = stack.stages[i];
    const std::string part = absl::StrCat(name, ".", i);
    const bool plain = stage.blocks == 0;
    x = Convolve(builder, part, x, stage, plain, plain ? std::numbers::sqrt2 : 1);
    if (stage.pool) {
      x = builder.Add({"max_pool",
                       {x},
                       {absl::StrCat(part, ".pool")},
                       {{"kernel", 3}, {"stride", 2}, {"padding", 1}}});
    }
    for (int64_t block = 0; block < stage.blocks; ++block) {
      x = AddBlock(builder, absl::StrCat(part, ".block", block), x, stage.channels);
    }
    // Blocks rectify their own input, so only a run of stages that have them ends in a ReLU.
    if (!plain && (i + 1 == stack.stages.size() || stack.stages[i + 1].blocks == 0)) {
      x = builder.Add({"relu", {x}, {absl::StrCat(part, ".relu")}});
    }
  }
  const auto flatten = [&](const std::string& input, const std::string& flat) {
    return builder.Add({"flatten", {input}, {flat}, {{"scale", 1}}});
  };
  const std::string dense = builder.HiddenLayer(stack.pooled ? name + ".dense" : output,
                                                flatten(x, name + ".flat"), stack.features, "relu");
  if (!stack.pooled) return;
  int64_t side = image.side;
  for (const Stage& stage : stack.stages)
    side = (side + 2 * stage.padding - stage.kernel) / stage.stride + 1;
  // Along the longer side of an oblong image, the window moves on.
  const std::string largest = builder.Add(
      {"max_pool", {x}, {name + kLargest}, {{"kernel", side}, {"stride", 1}, {"padding", 0}}});
  builder.Add({"concat", {dense, flatten(largest, largest + ".flat")}, {output}});
}

void AddVector(NetworkBuilder& builder, const Space& space, bool stacked,
               const std::string& output) {
  Node node = {"flatten", {space.name}, {output}, {{"scale", 1}}};
  if (space.multi_discrete()) {
    node.op = "multi_hot";
    node.attributes = {{"counts", space.counts}, {"starts", space.starts}};
  } else if (space.discrete() && stacked) {
    node.op = "multi_hot";
    node.attributes = {{"counts", Json::array({space.count})},
                       {"starts", Json::array({space.start})}};
  } else if (space.discrete()) {
    node.op = "one_hot";
    node.attributes = {{"count", space.count}, {"start", space.start}};
  } else if (space.type.dtype == DType::kUint8) {
    AddScaled(builder, {"flatten", {space.name}, {output}}, space, false);
    return;
  }
  builder.Add(std::move(node));
}

// Something that makes a vector under any name that it is given.
struct Piece {
  std::string name;  // Its own, if it is one of several.
  std::function<void(const std::string& output)> make;
};

// A lone piece takes the name itself, so that a plain observation needs no copy.
void Join(NetworkBuilder& builder, const std::vector<Piece>& pieces, const std::string& output) {
  if (pieces.size() == 1) return pieces.front().make(output);
  Names names;
  for (const Piece& piece : pieces) piece.make(names.emplace_back(piece.name));
  builder.Add({"concat", names, {output}});
}

void AddNormalized(NetworkBuilder& builder, const EncoderOptions& options,
                   const std::vector<Piece>& pieces, const std::string& output) {
  Join(builder, pieces, NetworkBuilder::kRawFeatures);
  builder.Add({"normalize",
               {NetworkBuilder::kRawFeatures},
               {output},
               {{"clip", kNormalizedLimit},
                {"epsilon", options.stored.value_or(EncoderChoices()).epsilon}}},
              {{"mean", {kStatistic, 0}}, {"variance", {kStatistic, 1}}});
}

absl::StatusOr<NetworkBuilder> BeginWithModule(const Config& config, const EnvSpec& spec,
                                               NetworkBuilder builder) {
  const EncoderOptions& options = config.network.images;
  if (!options.module) return Invalid("network.encoder has not been captured");
  auto [inputs, normalized] = InputsOfModule(config, spec);
  std::vector<Piece> pieces;
  pieces.reserve(normalized.size());
  for (const std::string& leaf : normalized) {
    pieces.push_back({"vector/" + leaf, [&](const std::string& output) {
                        builder.Add({"flatten", {leaf}, {output}, {{"scale", 1}}});
                      }});
  }
  if (!pieces.empty()) AddNormalized(builder, options, pieces, inputs.emplace_back(kNormalized));
  builder.Add({kModuleOp, inputs, {NetworkBuilder::kFeatures}, options.module->attributes});

  NetworkPlan plan = builder.plan();
  GR_RETURN_IF_ERROR(Within("network.encoder", InferTypes(plan.graph, plan.inputs).status()));
  GR_ASSIGN_OR_RETURN(const auto weights, WeightsOfModule(options.module->attributes));
  for (const ModuleWeight& weight : weights) {
    WeightRule& rule = plan.weights[plan.graph.back().WeightName(weight.name)];
    rule.kind = weight.learned ? kConstant : kStatistic;
    if (const Columns& given = options.module->weights; given.contains(weight.name))
      rule.given = {options.module, &given.at(weight.name)};
  }
  plan.encoder_inputs = std::move(inputs);
  return NetworkBuilder::After(std::move(plan));
}

std::string DescribeModule(const Node& module) {
  const Json& attributes = module.attributes;
  const Names dropouts = attributes.at("dropouts");
  return absl::StrCat(
      "the observation", module.inputs.back() == kNormalized ? ", normalised," : "", " through ",
      Excerpt(attributes.at("source").get<std::string>()), " to ",
      attributes.at("features").get<int64_t>(), " features; ",
      dropouts.empty() ? ""
                       : absl::StrCat("dropout has no effect, so that the learner agrees with the "
                                      "actors, in ",
                                      Excerpt(absl::StrJoin(dropouts, ", "), 400), "; "));
}

}  // namespace

absl::StatusOr<NetworkBuilder> BeginNetwork(const Config& config, const EnvSpec& spec,
                                            bool normalize) {
  const EncoderOptions& options = config.network.images;
  const int64_t frame_stack = config.FrameStack();
  NetworkBuilder builder(PolicyDescription{.spec = spec, .frame_stack = frame_stack}.Inputs(),
                         config.network.layer_norm);
  if (spec.masked() && spec.observations.size() == 1)
    return Invalid("the observation holds nothing but its action_mask");
  if (options.NamesModule()) return BeginWithModule(config, spec, std::move(builder));
  const ImageStyle style = options.style.value_or(ImageStyle{true, config.preset == "images"});
  Names encoder_inputs;
  std::vector<Piece> encoded;
  std::vector<Piece> vectors;
  std::vector<Piece> to_normalize;
  for (const Space& space : spec.observations) {
    if (space.name == kMask) continue;
    const std::string name = "vector/" + space.name;
    if (const std::optional<Image> image = AsImage(space, options)) {
      GR_ASSIGN_OR_RETURN(const ImageStack stack, options.StackFor(image->side, style.pooled));
      encoder_inputs.push_back(space.name);
      encoded.push_back({name, [&, found = *image, stack](const std::string& output) {
                           AddStack(builder, found, stack,
                                    AddPixels(builder, found, normalize && style.normalized,
                                              config.env.IsAtari()),
                                    output);
                         }});
    } else {
      (normalize && space.type.dtype == DType::kFloat32 ? to_normalize : vectors)
          .push_back({name, [&](const std::string& output) {
                        AddVector(builder, space, frame_stack > 1, output);
                      }});
    }
  }
  if (encoded.empty() && options.NeedsImage()) {
    return Invalid("network.", options.convolutions.empty() ? "encoder" : "convolutions",
                   " is for images, and the observation is ", ToString(spec.observations),
                   "; an image has sides of ", kLeastImageSide,
                   " or more, and either channels or a dtype of uint8");
  }
  if (!to_normalize.empty()) {
    vectors.push_back({kNormalized, [&](const std::string& output) {
                         AddNormalized(builder, options, to_normalize, output);
                       }});
  }
  if (!vectors.empty()) {
    encoder_inputs.emplace_back(encoded.empty() ? NetworkBuilder::kFeatures : "vectors");
    encoded.push_back({encoder_inputs.back(),
                       [&](const std::string& output) { Join(builder, vectors, output); }});
  }
  Join(builder, encoded, NetworkBuilder::kFeatures);

  NetworkPlan plan = builder.plan();
  plan.encoder_inputs = std::move(encoder_inputs);
  if (const absl::Status sound = InferTypes(plan.graph, plan.inputs).status(); !sound.ok()) {
    return Invalid("the network does not suit the observation ", ToString(spec.observations), ": ",
                   sound.message());
  }
  return NetworkBuilder::After(std::move(plan));
}

bool HasImage(const EncoderOptions& options, const EnvSpec& spec) {
  return std::ranges::any_of(spec.observations, [&](const Space& space) {
    return space.name != kMask && AsImage(space, options).has_value();
  });
}

absl::Status CheckOneAction(const Config& config, const EnvSpec& spec, Space::Kind actions) {
  const Space& action = spec.actions.front();
  if (spec.actions.size() > 1 || action.name != kAction || action.multi_discrete()) {
    return Invalid("algorithm ", config.algorithm_name, " needs one ",
                   actions == Space::Kind::kBox ? "Box" : "Discrete",
                   " action, and the action space is ", ToString(spec.actions), "; use ",
                   config.offline() ? "bc" : "ppo, impala or a3c");
  }
  if (action.kind != actions) {
    return Invalid("algorithm ", config.algorithm_name, " does not fit the action space ",
                   action.ToString(), "; use ", action.discrete() ? "dqn" : "d4pg, td3, sac",
                   ", ppo or impala");
  }
  return absl::OkStatus();
}

EncoderChoices ChoicesIn(const Graph& graph) {
  EncoderChoices choices;
  for (const Node& node : graph) {
    if (node.op == "image") choices.images.push_back(node.inputs.front());
    if (node.op == "normalize") choices.epsilon = node.attributes.at("epsilon").get<double>();
  }
  return choices;
}

std::string DescribeNetwork(const Plan& plan) {
  const Graph& graph = plan.policy.graph;
  std::map<std::string, Names> leaves;  // By what they get.
  const bool normalizes = std::ranges::count(graph, "normalize", &Node::op) > 0;
  const bool normalizes_images = StyleIn(graph).value_or(ImageStyle()).normalized;
  const Names images = ChoicesIn(graph).images;
  for (const Space& leaf : plan.policy.spec.observations) {
    if (leaf.name == kMask) continue;
    std::string treatment = leaf.kind != Space::Kind::kBox     ? "one-hot"
                            : leaf.type.dtype == DType::kUint8 ? "scaled to [0, 1]"
                            : normalizes                       ? "normalised"
                                                               : "as given";
    if (std::ranges::count(images, leaf.name) > 0) {
      const std::string stack = absl::StrCat(kImagePrefix, leaf.name, ".");
      const auto layers = std::ranges::count_if(graph, [&](const Node& node) {
        return node.op == "conv" && node.outputs.front().starts_with(stack);
      });
      treatment = absl::StrCat(normalizes_images ? "as a normalised" : "as an", " image, through ",
                               layers, layers == 1 ? " convolution" : " convolutions");
    }
    leaves[treatment].push_back(Excerpt(leaf.name));
  }
  int64_t weights = 0;
  const GraphTypes types = InferTypes(plan.policy).value_or(GraphTypes());
  for (const auto& [name, type] : types.weights) weights += ElementCount(type.shape);
  std::string text;
  if (const Node* module = FindModule(graph)) {
    text = DescribeModule(*module);
    leaves.clear();
  }
  for (const auto& [treatment, names] : leaves)
    absl::StrAppend(&text, absl::StrJoin(names, ", "), " ", treatment, "; ");
  if (const int64_t size = plan.policy.spec.critic_state; size > 0)
    absl::StrAppend(&text, "the critic sees ", FormatCount(size), " more numbers; ");
  if (plan.chunk.hindsight > 0) text += "goals are relabelled in hindsight; ";
  return absl::StrCat(text, "the policy has ", FormatCount(weights), " weights");
}

bool EncodesImages(const Graph& graph) {
  return std::ranges::find(graph, "image", &Node::op) != graph.end();
}

bool HasCostlyEncoder(const Graph& graph) {
  return EncodesImages(graph) || FindModule(graph) != nullptr;
}

std::optional<ImageStyle> StyleIn(const Graph& graph) {
  if (!EncodesImages(graph)) return std::nullopt;
  return ImageStyle{.normalized = std::ranges::count(graph, "normalize_image", &Node::op) > 0,
                    .pooled = std::ranges::any_of(graph, [](const Node& node) {
                      return node.op == "max_pool" && node.outputs.front().ends_with(kLargest);
                    })};
}

}  // namespace greenroom
