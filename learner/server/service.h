#pragma once

#include <atomic>
#include <stop_token>

#include "common/monitoring/vitals.h"
#include "common/os/mutex.h"
#include "greenroom/v1/learner.grpc.pb.h"
#include "learner/loop/change_requests.h"
#include "learner/report/report.h"
#include "learner/server/remote_cluster.h"

namespace greenroom {

// The learner's address. All that it is given must outlive it.
class LearnerService final : public v1::Learner::WithRawCallbackMethod_Join<v1::Learner::Service> {
 public:
  // With no `cluster`, the run is inline, and nobody can join it.
  LearnerService(const Config& config, const ReportBoard& board, RemoteCluster* cluster)
      : config_(config), board_(board), cluster_(cluster) {}

  void SetOwnProcess(const v1::ProcessInfo& process, std::string dashboard_url);
  void SetFinished() { finished_ = true; }
  // Before it serves. `counter` is thread-safe, and gives Cluster::StepsTaken.
  void CountStepsWith(std::function<int64_t()> counter) { count_steps_ = std::move(counter); }
  ChangeRequests& changes() { return changes_; }
  void RefuseChanges() { refuses_changes_ = true; }
  std::stop_token stop_requested() const { return stop_.get_token(); }

  // These two are thread-safe.
  v1::RunStatus Status();
  void Collect(MetricSink& sink) const;

  MemberStreams::Reactor* Join(grpc::CallbackServerContext* context) override;
  grpc::Status GetStatus(grpc::ServerContext* context, const v1::StatusRequest* request,
                         v1::RunStatus* status) override;
  grpc::Status Stop(grpc::ServerContext* context, const v1::StopRequest* request,
                    v1::StopResponse* response) override;
  grpc::Status Set(grpc::ServerContext* context, const v1::SetRequest* request,
                   v1::SetResponse* response) override;

 private:
  const Config& config_;
  const ReportBoard& board_;
  RemoteCluster* const cluster_;
  std::stop_source stop_;
  std::atomic<bool> finished_ = false;
  std::function<int64_t()> count_steps_;
  ChangeRequests changes_;
  std::atomic<bool> refuses_changes_ = false;
  Mutex mutex_;
  int64_t steps_taken_ GR_GUARDED_BY(mutex_) = 0;
  v1::ProcessInfo own_process_ GR_GUARDED_BY(mutex_);
  std::string dashboard_url_ GR_GUARDED_BY(mutex_);
  VitalsMeter meter_;
};

}  // namespace greenroom
