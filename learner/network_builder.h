#pragma once

#include <string>
#include <vector>

#include "common/core/options.h"
#include "learner/encoder_options.h"
#include "learner/plan.h"

namespace greenroom {

struct NetworkOptions {
  void Declare(Options options);
  // For an algorithm with no use for `shared` and `initial_std`.
  absl::Status RefuseActorCriticOptions() const;

  const std::vector<int64_t>& CriticWidths() const {
    return critic_hidden.empty() ? hidden : critic_hidden;
  }

  std::vector<int64_t> hidden = {64, 64};
  std::vector<int64_t> critic_hidden;
  std::string activation = "tanh";
  bool layer_norm = false;
  bool shared = false;
  double initial_std = 1;
  int64_t lstm = 0;
  EncoderOptions images;
};

// What a critic's, or an actor's, hidden layers take, where that is more than the features.
inline constexpr const char* kCriticInputs = "critic.inputs";
inline constexpr const char* kActorInputs = "actor.inputs";

// Writes a NetworkPlan. Each method adds nodes, and returns the name of the value that they make.
class NetworkBuilder {
 public:
  // A normaliser reads kRawFeatures. kFeatures is the whole observation as one float32 vector.
  static constexpr const char* kRawFeatures = "raw_features";
  static constexpr const char* kFeatures = "features";
  // An LSTM reads kGates and kState, and makes kMemory and kNextState.
  static constexpr const char* kGates = "gates";
  static constexpr const char* kMemory = "memory";

  // Ends the name of a hidden layer's sums, where a layer_norm follows them.
  static constexpr const char* kSums = ".sums";

  explicit NetworkBuilder(Schema inputs, bool layer_norm = false)
      : plan_{.inputs = std::move(inputs), .layer_norm = layer_norm} {}

  // Goes on from `start`.
  static NetworkBuilder After(NetworkPlan start) {
    NetworkBuilder builder({});
    builder.plan_ = std::move(start);
    return builder;
  }

  // Hidden layers named "`name`.0", "`name`.1", ...
  std::string Hidden(const std::string& name, std::string input, const std::vector<int64_t>& widths,
                     const std::string& activation);

  std::string HiddenLayer(const std::string& name, const std::string& input, int64_t units,
                          const std::string& activation);

  std::string Dense(const std::string& name, const std::string& input, int64_t units,
                    const std::string& activation, double gain);

  // relu(x + y)
  std::string AddRelu(const std::string& name, const std::string& x, const std::string& y);

  // A network has at most one.
  std::string Lstm(const std::string& input, int64_t units);

  // `scores` with kMask applied, from its flag `offset` on. With no mask, `scores` itself.
  std::string Masked(const std::string& scores, int64_t offset = 0);
  bool masked() const { return plan_.inputs.contains(kMask); }

  // The policy that `heads` make of this network.
  PolicyDescription Describe(const EnvSpec& spec, const std::vector<Head>& heads,
                             int64_t frame_stack) const;

  // A learned vector, repeated for each row of `rows`.
  std::string Parameter(const std::string& name, const std::string& rows, int64_t size,
                        double value);

  std::string Add(Node node, const std::map<std::string, WeightRule>& weights = {});
  // Adds a node with a weight, a bias and an `activation`. The plan's layer_norm comes before that.
  std::string AddLayer(Node node, double gain);

  const NetworkPlan& plan() const { return plan_; }

 private:
  std::string LayerNorm(const std::string& name, const std::string& input, const Json& activation);

  NetworkPlan plan_;
};

}  // namespace greenroom
