// The LibTorch twin of policy/ops/module.cc.
#include "learner/module/program.h"
#include "learner/nn/fused/shared_rows.h"
#include "learner/nn/ops.h"
#include "policy/module/module.h"

namespace greenroom {
namespace {

// A row's multiply-adds, for each byte of its values: a guess, for layers some tens of units wide.
constexpr int64_t kCostOfAByte = 32;

template <Form kForm>
Function Module(const Json& attributes, const WeightLookup& weight) {
  Tensors weights;
  for (const Json& entry : attributes.at("weights"))
    weights.push_back(weight(entry.at("name").get<std::string>()));
  const auto program = std::make_shared<const ModuleProgram>(attributes, kForm);
  const WeightedFunction run = [program](const Tensors& inputs, const Tensors& own) {
    return program->Run(inputs, own);
  };
  const int64_t cost = kCostOfAByte * attributes.at("row_bytes").get<int32_t>();
  return [run, weights, cost](const Tensors& x) -> Tensors {
    return {kForm == Form::kFused ? ShareRowsAmongThreads(run, x, weights, cost) : run(x, weights)};
  };
}

const bool kRegistered =
    Registry<TorchOp>::Add(kModuleOp, {Module<Form::kPlain>, Module<Form::kFused>});

}  // namespace
}  // namespace greenroom
