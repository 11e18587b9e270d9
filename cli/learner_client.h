// Asking a learner how its run is doing, and telling people.
#pragma once

#include <memory>
#include <string>

#include "common/core/run_folder.h"
#include "greenroom/v1/learner.grpc.pb.h"

namespace greenroom {

class LearnerClient {
 public:
  // `learner` is an address or a run folder. It is looked up again after each failure.
  explicit LearnerClient(std::string learner) : learner_(std::move(learner)) {}

  absl::StatusOr<v1::RunStatus> GetStatus(double timeout_seconds);
  absl::Status Stop(double timeout_seconds);

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (v1::Learner::Stub::*method)(grpc::ClientContext*,
                                                                          const Request&,
                                                                          Response*),
                                double timeout_seconds);

  const std::string learner_;
  std::unique_ptr<v1::Learner::Stub> stub_;
};

// A run with no learner, as its folder has it.
struct StoredStatus {
  v1::RunStatus status;     // Its state is "finished", or "stopped" if a learner would resume it.
  std::string stop_reason;  // Empty if the last learner died.
};
absl::StatusOr<StoredStatus> ReadStoredStatus(const RunFolder& folder);

// "12,345 steps  6,789 steps/s  return 123.4  0:12 left"
std::string Describe(const v1::RunStatus& status);

}  // namespace greenroom
