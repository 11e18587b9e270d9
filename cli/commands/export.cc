#include "policy/onnx/export.h"

#include <iostream>

#include "absl/strings/str_join.h"

#include "cli/commands/commands.h"
#include "common/core/text.h"
#include "envs/withheld.h"
#include "learner/store/checkpoints.h"
#include "policy/file/one_agent.h"
#include "policy/file/wrapper_statistics.h"

namespace greenroom {
namespace {

absl::StatusOr<PolicyFile> LoadPolicy(const Arguments& arguments) {
  std::error_code ignored;
  if (std::filesystem::is_directory(arguments.target, ignored)) {
    const RunFolder folder(arguments.target);
    GR_RETURN_IF_ERROR(folder.Check());
    return CheckpointStore(folder).LoadPolicy(arguments.checkpoint);
  }
  if (arguments.checkpoint != "latest") {
    return Invalid("--checkpoint needs a run folder, not a policy file");
  }
  absl::StatusOr<PolicyFile> policy = ReadPolicyFile(arguments.target);
  if (!policy.ok()) return Invalid(policy.status().message());
  return policy;
}

absl::Status CheckOutput(const Path& output) {
  if (output.extension() != ".safetensors" && output.extension() != ".onnx") {
    return Invalid("--output must end in .safetensors or .onnx, and is '", output.string(), "'");
  }
  std::error_code ignored;
  const Path folder = std::filesystem::canonical(output.parent_path() / ".", ignored);
  if (!std::filesystem::is_directory(folder, ignored)) {
    return Invalid("--output: there is no folder ", output.parent_path().string());
  }
  const RunFolder here(folder);
  const RunFolder above(folder.parent_path());
  if ((here.HoldsRun() && output.filename() == here.policy().filename()) ||
      (above.HoldsRun() && folder == above.checkpoints())) {
    return Invalid("--output: ", output.string(), " is among a run's own files");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Export(const Arguments& arguments) {
  const Path output = arguments.output;
  GR_RETURN_IF_ERROR(CheckOutput(output));
  GR_ASSIGN_OR_RETURN(PolicyFile policy, LoadPolicy(arguments));
  if (!arguments.agent.empty()) {
    GR_ASSIGN_OR_RETURN(policy, Within("--agent", PolicyOfAgent(policy, arguments.agent)));
  }
  if (!arguments.keep_text) {
    GR_ASSIGN_OR_RETURN(policy.environment, WithholdText(policy.environment));
  }
  onnx::Exported exported;
  if (output.extension() == ".onnx") {
    if (!arguments.normalized) GR_RETURN_IF_ERROR(CheckNeedsNoWrappers(policy));
    GR_ASSIGN_OR_RETURN(exported, onnx::Export(policy));
  } else {
    Metadata more;
    if (arguments.normalized) more[kNormalized] = "true";
    const bool whole_game = !CheckPlaysOneAgent(policy).ok();
    exported = {
        absl::StrJoin(PiecesOf(policy, more).pieces(), ""),
        absl::StrCat("  ",
                     (whole_game ? policy.EnvironmentSpec() : policy.description.spec).ToString(),
                     "\n")};
  }
  GR_RETURN_IF_ERROR(Disk().WriteDurably(output, exported.bytes));
  std::cout << "Wrote " << output.string() << " ("
            << FormatBytes(static_cast<double>(exported.bytes.size())) << ")\n"
            << exported.signature;
  return absl::OkStatus();
}

}  // namespace greenroom
