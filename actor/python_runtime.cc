#include "actor/python_runtime.h"

#include "envs/python/interpreter.h"
#include "policy/module/onnx_runtime.h"

namespace greenroom {
namespace {

absl::StatusOr<std::string> AskForLibrary(const std::string& python) {
  GR_ASSIGN_OR_RETURN(const auto interpreter, Interpreter::Start(python, "onnx_library"));
  GR_ASSIGN_OR_RETURN(const Interpreter::Parts reply,
                      interpreter->Receive([] { return absl::OkStatus(); }));
  return std::string(reply.size() == 2 ? reply[1] : "");
}

}  // namespace

void UseOnnxRuntimeOf(std::string python) {
  // A host with no Python may have the library from elsewhere.
  onnx_runtime::FindWith([own = std::move(python)] { return AskForLibrary(own).value_or(""); });
}

}  // namespace greenroom
