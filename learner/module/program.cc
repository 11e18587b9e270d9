#include "learner/module/program.h"

#include "absl/strings/str_split.h"

#include "learner/nn/break_point.h"
#include "learner/nn/fused/attention.h"

namespace greenroom {
namespace {

void Append(c10::IValue result, Tensors& values) {
  if (result.isTensor()) return values.push_back(std::move(result).toTensor());
  std::ranges::move(result.toTensorVector(), std::back_inserter(values));
}

}  // namespace

ModuleProgram::ModuleProgram(const Json& attributes, Form form)
    : given_(attributes.at("inputs").get<size_t>() + attributes.at("weights").size()),
      result_(attributes.at("result")) {
  std::map<size_t, size_t> last_readers;
  size_t count = given_;
  for (const Json& json : attributes.at("calls")) {
    std::vector<size_t> reads;
    try {
      calls_.push_back(ReadCall(json, reads));
    } catch (const c10::Error& error) {
      TORCH_CHECK(false, "network.encoder calls ", json.at("op").dump(), ": ",
                  error.what_without_backtrace());
    }
    if (form == Form::kFused && json.at("op") == "aten::scaled_dot_product_attention")
      calls_.back().shortcut = TryFusedAttention;
    for (const size_t number : reads) {
      TORCH_CHECK(number < count, "a module reads its value ", number, " before it is made");
      last_readers[number] = calls_.size() - 1;
    }
    count += calls_.back().results;
  }
  TORCH_CHECK(result_ < count, "a module's result is never made");
  for (const auto& [number, call] : last_readers) {
    if (number >= given_ && number != result_) calls_[call].last_reads.push_back(number);
  }
}

ModuleProgram::Call ModuleProgram::ReadCall(const Json& json, std::vector<size_t>& reads) {
  const std::pair<std::string, std::string> name =
      absl::StrSplit(json.at("op").get<std::string>(), '.');
  const Json& given = json.at("arguments");
  const auto op =
      c10::Dispatcher::singleton().findSchemaOrThrow(name.first.c_str(), name.second.c_str());
  Call call = {op, ReadArguments(op.schema(), given, reads), json.at("results").get<uint16_t>(),
               json.value("gradients", true)};
  if (json.contains("momentum")) {
    const auto read = [&](const char* role) {
      return reads.emplace_back(given.at(role).at("value").get<size_t>());
    };
    call.norm = {read("input"), read("running_mean"), read("running_var"), json.at("momentum")};
  }
  return call;
}

Tensor ModuleProgram::Run(const Tensors& inputs, const Tensors& weights,
                          const NormObserver& observer) const {
  Tensors values = inputs;
  values.insert(values.end(), weights.begin(), weights.end());
  TORCH_CHECK(values.size() == given_, "a module of ", given_, " values got ", values.size());
  std::vector<c10::IValue> stack;
  for (const Call& call : calls_) {
    BreakScope::BreakPoint();
    if (observer && call.norm) observer(*call.norm, values);
    stack.clear();
    for (const ArgumentMaker& make : call.arguments) stack.push_back(make(values));
    const at::AutoGradMode mode(call.gradients && at::GradMode::is_enabled());
    if (call.shortcut == nullptr || !call.shortcut(stack)) call.op.callBoxed(stack);
    const size_t expected = values.size() + call.results;
    for (c10::IValue& result : stack) Append(std::move(result), values);
    TORCH_CHECK(values.size() == expected, call.op.schema().name(), " gave other results");
    for (const size_t number : call.last_reads) values[number].reset();
  }
  return values[result_];
}

std::vector<ModuleProgram::Norm> ModuleProgram::norms() const {
  std::vector<Norm> norms;
  for (const Call& call : calls_) {
    if (call.norm) norms.push_back(*call.norm);
  }
  return norms;
}

}  // namespace greenroom
