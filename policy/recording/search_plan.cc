#include "policy/recording/search_plan.h"

#include <algorithm>
#include <cmath>

#include "common/data/reward_clipping.h"

namespace greenroom {

void SearchOptions::Declare(Options options) {
  options.Add("start_step", start_step, "Search begins once the run is past this step.").AtLeast(0);
  options
      .Add("end_step", end_step,
           "Turns on [tree search](algorithms/ppo-search.md), until the run reaches this step.")
      .AtLeast(1)
      .Fixed();
  options.Add("stretches", stretches, "Stretches of search in a chunk, for each environment.")
      .Between(1, 1024);
  options.Add("stretch_steps", stretch_steps, "The most steps in a stretch.").Between(1, 4096);
  options.Add("simulations", simulations, "Descents of the tree for each of those steps.")
      .Between(1, 4096);
  options.Add("actions", actions, "K: the actions that a leaf draws from the policy.")
      .Between(2, 1024);
  options.Add("prior_weight", prior_weight, "c: how far a descent favours likely, untried actions.")
      .Between(0, 1e6);
  options.Add("noise_share", noise_share, "The share of the root's priors that is Dirichlet noise.")
      .Between(0, 1);
  options.Add("noise_alpha", noise_alpha, "That noise's concentration. Lower is spikier.")
      .Between(1e-3, 1e6);
  options.Add("min_std", min_std, "The least standard deviation of a target.").Between(1e-6, 1e6);
}

void SearchPlan::Declare(Options options) {
  search.Declare(options);
  options.Add("value", value, "The policy's output that values an observation.");
  options.Add("reward_limit", reward_limit, "Scaled rewards are held within this.").Above(0);
  options.Add("reward_clipping", reward_clipping, "Comes after that.")
      .OneOf({"none", "clamp_one", "soft_asymmetric"});
}

absl::StatusOr<SearchPlan> SearchPlan::FromYaml(std::string_view text) {
  return OptionsFromYaml<SearchPlan>(text, "the search's options");
}

double SearchPlan::LearnedReward(double reward, double scale) const {
  const double limit = reward_limit.value_or(INFINITY);
  return ClipReward(std::clamp(reward * scale, -limit, limit), reward_clipping);
}

Schema SearchSchema(const EnvSpec& spec, const SearchOptions& options, int64_t environments) {
  const int64_t rows = options.stretch_steps;
  const int64_t stretches = options.stretches * environments;
  const auto own = [](std::string_view name) { return absl::StrCat(kSearchPrefix, name); };
  Schema schema;
  for (const Space& space : spec.observations) {
    schema[own(space.name)] = space.type.Batched({rows + 1, stretches});
  }
  schema[own(kReward)] = {DType::kFloat32, {rows, stretches}};
  schema[own(kTerminated)] = schema[own(kValid)] = {DType::kUint8, {rows, stretches}};
  int64_t width = 0;
  for (const Space& space : spec.actions) width += HeadWidth(space);
  schema[kSearchMean] = schema[kSearchLogStd] = {DType::kFloat32, {rows, stretches, width}};
  return schema;
}

}  // namespace greenroom
