#include "cli/learner/spare_cores.h"

#include "absl/strings/ascii.h"

#include "common/os/machine.h"
#include "common/rpc/address.h"
#include "learner/encoder.h"

namespace greenroom {
namespace {

int64_t ActorsRunningHere(FileSystem& files) {
  constexpr size_t kMaxBytes = 64;
  const Path processes = "/proc";
  const auto is_actor = [&](const std::string& name) {
    return absl::ascii_isdigit(name.front()) &&
           files.Read(processes / name / "comm", kMaxBytes).value_or("") == "greenroom-actor\n";
  };
  return std::ranges::count_if(files.List(processes).value_or(std::vector<std::string>()),
                               is_actor);
}

}  // namespace

int64_t SpareCores(const Config& config, const std::string& listen, FileSystem& files) {
  const absl::StatusOr<Address> address = Address::Parse(listen);
  const int64_t actors =
      address.ok() && address->IsLocal() ? config.actors : ActorsRunningHere(files);
  return std::max<int64_t>(1, AvailableCores(files) - actors);
}

bool ActorsMostlyWait(const Plan& plan) {
  return plan.grants.max_lag == 0 || HasCostlyEncoder(plan.policy.graph);
}

}  // namespace greenroom
