#include "learner/server/service.h"

#include "common/rpc/transport.h"

namespace greenroom {
namespace {

class Refusal final : public MemberStreams::Reactor {
 public:
  explicit Refusal(const std::string& reason) {
    Finish({grpc::StatusCode::FAILED_PRECONDITION, reason});
  }
  void OnDone() override { delete this; }
};

}  // namespace

void LearnerService::SetOwnProcess(const v1::ProcessInfo& process, std::string dashboard_url) {
  const MutexLock lock(mutex_);
  own_process_ = process;
  dashboard_url_ = std::move(dashboard_url);
}

v1::RunStatus LearnerService::Status() {
  v1::RunStatus status;
  const Report report = board_.Latest();
  status.set_state(finished_ ? "finished" : "running");
  status.set_env_steps(report.progress.env_steps);
  status.set_discarded_steps(report.progress.discarded_steps);
  status.set_updates(report.progress.updates);
  status.set_episodes(report.progress.episodes);
  if (const auto mean = report.progress.MeanReturn()) status.set_mean_return(*mean);
  if (report.progress.eval_return) status.set_eval_return(*report.progress.eval_return);
  status.set_steps_per_second(report.steps_per_second);
  status.set_train_seconds(report.progress.train_seconds);
  if (report.seconds_left) status.set_seconds_left(*report.seconds_left);
  if (const StageProgress& stage = report.progress.stage; stage.count > 0) {
    status.set_stage(stage.index + 1);
    status.set_stages(stage.count + 1);
  }
  status.set_actors(report.actors);
  if (report.useful_actors) status.set_useful_actors(*report.useful_actors);
  status.set_bottleneck(report.bottleneck);
  status.set_advice(report.advice);
  status.set_learning_advice(report.learning_advice);
  status.set_stop_reason(report.stop_reason);
  status.set_waiting_for(report.waiting_for);
  status.set_device(report.device);
  const int64_t taken = count_steps_ ? report.first_env_steps + count_steps_() : 0;
  {
    const MutexLock lock(mutex_);
    steps_taken_ = std::max({steps_taken_, taken, status.env_steps()});
    status.set_steps_taken(report.stop_reason.empty() ? steps_taken_ : status.env_steps());
    *own_process_.mutable_vitals() = meter_.Read();
    if (own_process_.pid() != 0) *status.add_processes() = own_process_;
    status.set_dashboard_url(dashboard_url_);
  }
  if (cluster_ != nullptr) {
    for (const v1::ProcessInfo& process : cluster_->Processes()) *status.add_processes() = process;
  }
  status.set_failed_saves(report.failed_saves);
  if (!report.save_error.empty()) status.add_save_errors(report.save_error);
  for (const v1::ProcessInfo& process : status.processes()) {
    const v1::Vitals& vitals = process.vitals();
    status.set_failed_saves(status.failed_saves() + vitals.failed_saves());
    if (!vitals.save_error().empty()) status.add_save_errors(vitals.save_error());
  }
  return status;
}

void LearnerService::Collect(MetricSink& sink) const {
  sink.Gauge("run_info", "1, with the run's names as labels.", 1,
             {{"env", config_.env.name}, {"algorithm", config_.algorithm_name}});
  sink.Gauge("finished", "1 once the run has finished.", finished_ ? 1 : 0, {});
  board_.Latest().Collect(sink);
  if (cluster_ != nullptr) cluster_->Collect(sink);
}

MemberStreams::Reactor* LearnerService::Join(grpc::CallbackServerContext* context) {
  return cluster_ != nullptr ? cluster_->Accept(*context)
                             : new Refusal("an --inline run takes no other processes");
}

grpc::Status LearnerService::GetStatus(grpc::ServerContext* /*context*/,
                                       const v1::StatusRequest* /*request*/,
                                       v1::RunStatus* status) {
  *status = Status();
  return grpc::Status::OK;
}

grpc::Status LearnerService::Stop(grpc::ServerContext* /*context*/,
                                  const v1::StopRequest* /*request*/,
                                  v1::StopResponse* /*response*/) {
  stop_.request_stop();
  return grpc::Status::OK;
}

grpc::Status LearnerService::Set(grpc::ServerContext* context, const v1::SetRequest* request,
                                 v1::SetResponse* response) {
  const absl::StatusOr<Json> changes =
      changes_.Ask({request->assignments().begin(), request->assignments().end()},
                   [&] { return finished_ || refuses_changes_ || context->IsCancelled(); });
  if (changes.ok()) response->set_changes_json(DumpJson(*changes));
  return ToGrpc(changes.status());
}

}  // namespace greenroom
