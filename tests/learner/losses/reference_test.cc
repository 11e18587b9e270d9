// The cases in tests/data/reference, through the code that training uses.
#include <cstdlib>

#include "common/data/json.h"
#include "common/os/file_system.h"
#include "learner/losses/a3c_loss.h"
#include "learner/losses/distributional.h"
#include "learner/losses/impala_loss.h"
#include "learner/losses/ppo_loss.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

Tensor TensorOf(const Json& json) {
  return at::tensor(json.at("data").get<std::vector<double>>(), at::kDouble)
      .view(json.at("shape").get<Shape>());
}

struct Case {
  double Number(const char* name) const { return json.at("params").at(name); }
  Tensor Scalar(const char* name) const {
    return at::full({}, Number(name), at::kFloat).to(device);
  }
  Tensor Input(const std::string& name) const {
    return TensorOf(json.at("inputs").at(name)).to(device, at::kFloat);
  }
  Tensor Variable(const std::string& name) const { return Input(name).requires_grad_(); }

  Steps AllSteps() const {
    return {Input("rewards"), Input("terminated"), Input("truncated"),
            at::ones_like(Input("rewards"))};
  }

  // Every expected value must be among `results`.
  void Expect(const TensorMap& results) const {
    for (const auto& [name, expected] : json.at("expected").items()) {
      EXPECT_TRUE(Close(results.at(name), TensorOf(expected), 1e-4))
          << name << " with " << json.at("params");
    }
  }

  Json json;
  at::Device device;
};

struct Place {
  const char* name;
  Form form;
  at::DeviceType device;
};

class Reference : public testing::TestWithParam<Place> {
 protected:
  void SetUp() override {
    if (GetParam().device == at::kCUDA) NeedGpu();
  }

  static std::vector<Case> Cases(const std::string& name) {
    const char* chosen = std::getenv("GREENROOM_REFERENCE_DIR");
    const Path folder = chosen != nullptr ? chosen : GREENROOM_TEST_DATA "/reference";
    const absl::StatusOr<std::string> text = Disk().Read(folder / (name + ".json"), 1 << 30);
    EXPECT_OK(text);
    std::vector<Case> cases;
    for (const Json& json : Must(ParseJson(text.value_or("[]"))))
      cases.push_back({json, GetParam().device});
    EXPECT_FALSE(cases.empty());
    return cases;
  }
};

TEST_P(Reference, Gae) {
  for (const Case& c : Cases("gae")) {
    const Targets targets = Gae(c.AllSteps(), c.Input("values"), c.Input("next_values"),
                                c.Number("gamma"), c.Number("lam"), GetParam().form);
    c.Expect({{"advantages", targets.advantages}, {"returns", targets.returns}});
  }
}

TEST_P(Reference, VTrace) {
  for (const Case& c : Cases("vtrace")) {
    const VTraceOptions options = {c.Number("gamma"), c.Number("lam"), c.Number("rho_bar"),
                                   c.Number("c_bar"), c.Number("pg_rho_bar")};
    const Targets targets = VTrace(c.AllSteps(), c.Input("values"), c.Input("next_values"),
                                   c.Input("log_rhos"), options, GetParam().form);
    c.Expect({{"vs", targets.returns}, {"pg_advantages", targets.advantages}});
  }
}

TEST_P(Reference, ImpalaLoss) {
  for (const Case& c : Cases("impala_loss")) {
    Steps steps = c.AllSteps();
    steps.rewards =
        ClipRewards(steps.rewards, c.json.at("params").at("reward_clipping").get<std::string>());
    const Tensor logits = c.Variable("logits");
    const Tensor values = c.Variable("values");
    const ActionStatistics actions =
        EvaluateActions("categorical", {logits.flatten(0, 1)},
                        c.Input("actions").flatten().to(at::kLong), {}, GetParam().form);
    const ImpalaResult result = ImpalaLoss(
        {steps, c.Input("behaviour_log_probs"), c.Input("next_values"),
         actions.log_prob.view_as(values), actions.entropy.view_as(values), values},
        {.gamma = c.Number("gamma")},
        {c.Number("policy_weight"), c.Number("baseline_weight"), c.Scalar("entropy_weight")},
        GetParam().form);
    result.loss.backward();
    c.Expect(
        {{"loss", result.loss}, {"grad_logits", logits.grad()}, {"grad_values", values.grad()}});
  }
}

TEST_P(Reference, A3cLoss) {
  for (const Case& c : Cases("a3c_loss")) {
    const auto distribution = c.json.at("params").at("distribution").get<std::string>();
    const bool categorical = distribution == "categorical";
    const Tensors parameters = categorical ? Tensors{c.Variable("logits")}
                                           : Tensors{c.Variable("mean"), c.Variable("log_std")};
    const ActionStatistics actions = EvaluateActions(
        distribution, parameters, c.Input("actions").to(categorical ? at::kLong : at::kFloat), {},
        GetParam().form);
    const Tensor values = c.Variable("values");
    const A3cResult result =
        A3cLoss({c.Input("advantages"), c.Input("returns"), c.Input("old_values"),
                 at::ones_like(values), actions.log_prob, actions.entropy, values},
                {1, c.Number("value_weight"), c.Number("value_clip"), c.Scalar("entropy_weight")});
    result.loss.backward();
    c.Expect({{"loss", result.loss},
              {"grad_values", values.grad()},
              {categorical ? "grad_logits" : "grad_mean", parameters.front().grad()},
              {"grad_log_std", parameters.back().grad()}});
  }
}

TEST_P(Reference, PpoLoss) {
  for (const Case& c : Cases("ppo_loss")) {
    const auto distribution = c.json.at("params").at("distribution").get<std::string>();
    const bool categorical = distribution == "categorical";
    const auto names = categorical ? std::vector<std::string>{"logits"}
                                   : std::vector<std::string>{"mean", "log_std"};
    Tensors parameters;
    Tensors old;
    for (const std::string& name : names) {
      parameters.push_back(c.Variable(name));
      old.push_back(c.Input("old_" + name));
    }
    const Tensor actions = c.Input("actions").to(categorical ? at::kLong : at::kFloat);
    const Tensor values = c.Variable("values");
    const PpoResult result = PpoLoss(
        {EvaluateActions(distribution, old, actions, {}, GetParam().form).log_prob,
         c.Input("old_values"), c.Input("advantages"), c.Input("returns"), at::ones_like(values),
         EvaluateActions(distribution, parameters, actions, old, GetParam().form), values},
        {c.Scalar("clip"), c.Number("value_clip"), 1, c.Number("value_weight"),
         c.Scalar("entropy_weight"), c.Scalar("kl_weight")},
        GetParam().form);
    result.loss.backward();

    TensorMap results = {{"loss", result.loss}, {"grad_values", values.grad()}};
    for (size_t i = 0; i < names.size(); ++i) results["grad_" + names[i]] = parameters[i].grad();
    for (int64_t i = 0; i < std::ssize(PpoResult::kNames); ++i)
      results[PpoResult::kNames[i]] = result.statistics[i];
    c.Expect(results);
  }
}

TEST_P(Reference, Projection) {
  for (const Case& c : Cases("projection")) {
    c.Expect({{"probs", Project(c.Input("source_atoms"), c.Input("source_probs"),
                                c.Input("support"), GetParam().form)}});
  }
}

TEST_P(Reference, DistributionalLoss) {
  for (const Case& c : Cases("distributional_loss")) {
    const Tensor logits = c.Variable("logits");
    const DistributionalResult result = DistributionalLoss(
        logits, {c.Input("rewards"), c.Input("discounts")}, c.Input("next_probs"),
        c.Input("support"), c.Input("weights"), GetParam().form);
    result.loss.backward();
    c.Expect({{"cross_entropy", result.cross_entropy},
              {"loss", result.loss},
              {"grad_logits", logits.grad()}});
  }
}

INSTANTIATE_TEST_SUITE_P(, Reference,
                         testing::Values(Place{"Plain", Form::kPlain, at::kCPU},
                                         Place{"Fused", Form::kFused, at::kCPU},
                                         Place{"PlainOnGpu", Form::kPlain, at::kCUDA},
                                         Place{"FusedOnGpu", Form::kFused, at::kCUDA}),
                         [](const auto& place) { return place.param.name; });

}  // namespace
}  // namespace greenroom
