#pragma once

#include <memory>
#include <string>

#include "cli/status/run_status.h"
#include "common/rpc/address.h"
#include "common/rpc/credentials.h"
#include "greenroom/v1/learner.grpc.pb.h"

namespace greenroom {

class LearnerClient {
 public:
  // `learner` is an address or a run folder. It is looked up again after each failure.
  explicit LearnerClient(std::string learner, SharedCredentials credentials = nullptr)
      : learner_(std::move(learner)), credentials_(std::move(credentials)) {}

  absl::StatusOr<v1::RunStatus> GetStatus(double timeout_seconds);
  absl::Status Stop(double timeout_seconds);
  // Returns the new values of the keys that have changed.
  absl::StatusOr<Json> Set(const std::vector<std::string>& assignments, double timeout_seconds);

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (v1::Learner::Stub::*method)(grpc::ClientContext*,
                                                                          const Request&,
                                                                          Response*),
                                double timeout_seconds, const Request& request = {});

  const std::string learner_;
  const SharedCredentials credentials_;
  Address address_;
  std::unique_ptr<v1::Learner::Stub> stub_;
};

// The learner's status, or for a run folder with none, the stored one.
absl::StatusOr<v1::RunStatus> FindStatus(const std::string& run,
                                         const SharedCredentials& credentials,
                                         double timeout_seconds);

}  // namespace greenroom
