// The public face of LocalPolicy, and the one place where statuses become exceptions.
#include "greenroom/runtime.h"

#include <algorithm>
#include <cmath>

#include "common/core/text.h"
#include "common/data/kernels.h"
#include "common/os/bounded_read.h"
#include "policy/acting/actions.h"
#include "policy/acting/local_policy.h"
#include "policy/acting/previous_action.h"
#include "policy/file/one_agent.h"
#include "policy/file/wrapper_statistics.h"

namespace greenroom::runtime {
namespace {

constexpr int64_t kMaxEnvironments = 65'536;

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw Error(absl::StrCat(parts...));
}

void Must(const absl::Status& status) {
  if (!status.ok()) Refuse(status.message());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

std::vector<Leaf> LeavesOf(const std::vector<Space>& spaces) {
  std::vector<Leaf> leaves;
  leaves.reserve(spaces.size());
  for (const Space& space : spaces) {
    const Type type = space.type.dtype == DType::kInt64   ? Type::kInt64
                      : space.type.dtype == DType::kUint8 ? Type::kUint8
                                                          : Type::kFloat32;
    leaves.push_back(
        {space.name, type, space.type.shape, static_cast<size_t>(ElementCount(space.type.shape))});
  }
  return leaves;
}

size_t IndexOf(const std::vector<Space>& spaces, std::string_view name) {
  const auto found = std::ranges::find(spaces, name, &Space::name);
  if (found != spaces.end()) return found - spaces.begin();
  std::vector<std::string> names(spaces.size());
  std::ranges::transform(spaces, names.begin(), &Space::name);
  Refuse("this policy has no leaf '", Excerpt(name), "'; ", Suggest(name, names));
}

void CheckType(const Space& space, DType given) {
  if (space.type.dtype == given) return;
  Refuse("'", space.name, "' is ", NameOf(space.type.dtype), ", not ", NameOf(given));
}

void CheckValues(const Space& /*space*/, std::span<const uint8_t> /*values*/) {}

void CheckValues(const Space& space, std::span<const float> values) {
  if (!kernels::AllFinite(values)) Refuse("'", space.name, "' holds a NaN or an infinity");
}

void CheckValues(const Space& space, std::span<const int64_t> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t start = space.discrete() ? space.start : space.starts[i % space.starts.size()];
    const int64_t count = space.discrete() ? space.count : space.counts[i % space.counts.size()];
    if (values[i] < start || values[i] >= start + count) {
      Refuse("'", space.name, "' holds ", values[i], ", which is not in ", space.ToString());
    }
  }
}

int64_t EnvironmentsOf(const Options& options) {
  if (options.environments < 1 || options.environments > kMaxEnvironments) {
    Refuse("environments must be from 1 to ", kMaxEnvironments, ", not ", options.environments);
  }
  return options.environments;
}

// A batch of a box's actions, in each type that a caller may ask for.
struct BoxActions {
  void Set(const Space& box, std::span<const float> actions) {
    constexpr double kMostWhole = 0x1p63 - 1024;  // The last double that an int64 holds.
    const size_t width = ElementCount(box.type.shape);
    floats.resize(actions.size());
    doubles.resize(actions.size());
    integers.resize(box.native && box.native->whole() ? actions.size() : 0);
    for (size_t i = 0; i < actions.size(); ++i) {
      floats[i] = ToNativeFloat(box, i % width, actions[i]);
      doubles[i] = ToNative(box, i % width, actions[i]);
    }
    for (size_t i = 0; i < integers.size(); ++i)
      integers[i] = static_cast<int64_t>(std::fmin(std::fmax(doubles[i], -0x1p63), kMostWhole));
  }

  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;  // Empty unless the box is one of integers.
};

absl::StatusOr<PolicyFile> Decode(std::string_view bytes) {
  GR_ASSIGN_OR_RETURN(PolicyFile policy, DecodePolicy(bytes));
  GR_RETURN_IF_ERROR(CheckPlaysOneAgent(policy));
  if (absl::Status alone = CheckNeedsNoWrappers(policy); !alone.ok()) {
    GR_ASSIGN_OR_RETURN(const Archive archive, DecodeArchive(kPolicyFormat, bytes));
    if (!archive.metadata.contains(kNormalized)) return alone;
  }
  return policy;
}

}  // namespace

class Policy::State {
 public:
  State(PolicyFile file, const Options& options)
      : size_(EnvironmentsOf(options)),
        file_(std::make_shared<const PolicyFile>(std::move(file))),
        echoes_(Must(ActionEchoes(*file_))),
        raw_spaces_(RawObservations(spec(), echoes_)),
        observation_leaves_(LeavesOf(raw_spaces_)),
        action_leaves_(LeavesOf(spec().actions)),
        policy_(size_, options.sample.value_or(file_->description.samples)
                           ? LocalPolicy::Mode::kSample
                           : LocalPolicy::Mode::kLikeliest),
        observations_(Allocate(Batched(SchemaOf(spec().observations), {size_}))),
        actions_(Allocate(Batched(SchemaOf(spec().actions), {size_}))),
        boxes_(spec().actions.size()),
        observed_(raw_spaces_.size()),
        starts_(size_, 1) {
    Must(policy_.Load(file_));
    for (int64_t i = 0; i < size_; ++i) {
      policy_.Seed(i, DeriveSeed({options.seed, static_cast<uint64_t>(i), kSeedActions}));
    }
  }

  const std::vector<Leaf>& observation_leaves() const { return observation_leaves_; }
  const std::vector<Leaf>& action_leaves() const { return action_leaves_; }

  template <typename T>
  void Observe(std::string_view leaf, std::span<const T> values) {
    const size_t index = IndexOf(raw_spaces_, leaf);
    const Space& space = raw_spaces_[index];
    CheckType(space, DTypeOf<T>());
    Column& column = observations_.at(space.name);
    if (values.size_bytes() != column.bytes().size()) {
      Refuse("'", leaf, "' takes ", ElementCount(column.shape()), " values, as ",
             column.type().ToString(), ", not ", values.size());
    }
    CheckValues(space, values);
    std::ranges::copy(values, column.As<T>().begin());
    observed_[index] = 1;
  }

  void Act() {
    if (const auto missing = std::ranges::find(observed_, 0); missing != observed_.end()) {
      Refuse("'", raw_spaces_[missing - observed_.begin()].name, "' was not observed before Act");
    }
    for (const ActionEcho& echo : echoes_) {
      Column& previous = observations_.at(echo.observation.name) = actions_.at(echo.action);
      for (int64_t i = 0; i < size_; ++i) {
        if (starts_[i] != 0) previous.SetRow(i, BlankOf(echo.observation).bytes());
      }
    }
    values_ = Must(policy_.Act(observations_, starts_));
    ToEnvironmentActions(spec().actions, *values_, actions_);
    for (size_t i = 0; i < boxes_.size(); ++i) {
      if (const Space& space = spec().actions[i]; space.kind == Space::Kind::kBox)
        boxes_[i].Set(space, actions_.at(space.name).As<float>());
    }
    std::ranges::fill(observed_, 0);
    std::ranges::fill(starts_, 0);
  }

  std::span<const int64_t> Integers(std::string_view leaf) const {
    const size_t index = Chosen(leaf);
    if (!boxes_[index].integers.empty()) return boxes_[index].integers;
    const Space& space = spec().actions[index];
    CheckType(space, DType::kInt64);
    return actions_.at(space.name).As<int64_t>();
  }

  const BoxActions& Box(std::string_view leaf) const {
    const size_t index = Chosen(leaf);
    CheckType(spec().actions[index], DType::kFloat32);
    return boxes_[index];
  }

  std::span<const float> Parameter(std::string_view leaf, size_t index) const {
    const Head& head = file_->description.heads[Chosen(leaf)];
    if (index >= head.parameters.size()) {
      Refuse("'", leaf, "' is ", head.distribution, ", which has no parameter ", index);
    }
    return values_->at(head.parameters[index]).As<float>();
  }

  void Reset() { std::ranges::fill(starts_, 1); }

  void Reset(int64_t environment) {
    if (environment < 0 || environment >= size_) {
      Refuse("there is no environment ", environment, " among ", size_);
    }
    starts_[environment] = 1;
  }

 private:
  const EnvSpec& spec() const { return file_->description.spec; }

  // The index of a leaf of the action, once there is an action.
  size_t Chosen(std::string_view leaf) const {
    if (values_ == nullptr) Refuse("there is no action before Act");
    return IndexOf(spec().actions, leaf);
  }

  const int64_t size_;
  const std::shared_ptr<const PolicyFile> file_;
  const std::vector<ActionEcho> echoes_;
  const std::vector<Space> raw_spaces_;
  const std::vector<Leaf> observation_leaves_;
  const std::vector<Leaf> action_leaves_;
  LocalPolicy policy_;
  Columns observations_;
  Columns actions_;  // As in training, where the next observation echoes them unrounded.
  std::vector<BoxActions> boxes_;    // For each leaf of the action.
  const Columns* values_ = nullptr;  // Of the last Act.
  std::vector<uint8_t> observed_;    // For each of raw_spaces_.
  std::vector<uint8_t> starts_;      // For each environment.
};

Policy::Policy(const std::string& path, const Options& options)
    : Policy(std::make_unique<State>(
          Must(Within(path, Decode(Must(ReadBounded(path, kMaxPolicyBytes))))), options)) {}

Policy Policy::FromBytes(std::string_view bytes, const Options& options) {
  return Policy(std::make_unique<State>(Must(Decode(bytes)), options));
}

Policy::Policy(std::unique_ptr<State> state) : state_(std::move(state)) {}
Policy::Policy(Policy&& other) noexcept = default;
Policy& Policy::operator=(Policy&& other) noexcept = default;
Policy::~Policy() = default;

const std::vector<Leaf>& Policy::observations() const { return state_->observation_leaves(); }
const std::vector<Leaf>& Policy::actions() const { return state_->action_leaves(); }

void Policy::Observe(std::string_view leaf, std::span<const float> values) {
  state_->Observe(leaf, values);
}

void Policy::Observe(std::string_view leaf, std::span<const int64_t> values) {
  state_->Observe(leaf, values);
}

void Policy::Observe(std::string_view leaf, std::span<const uint8_t> values) {
  state_->Observe(leaf, values);
}

void Policy::Act() { state_->Act(); }

std::span<const int64_t> Policy::DiscreteAction(std::string_view leaf) const {
  return state_->Integers(leaf);
}

std::span<const float> Policy::ContinuousAction(std::string_view leaf) const {
  return state_->Box(leaf).floats;
}

std::span<const double> Policy::DoubleAction(std::string_view leaf) const {
  return state_->Box(leaf).doubles;
}

std::span<const float> Policy::Parameter(std::string_view leaf, size_t index) const {
  return state_->Parameter(leaf, index);
}

void Policy::Reset() { state_->Reset(); }
void Policy::Reset(int64_t environment) { state_->Reset(environment); }

}  // namespace greenroom::runtime
