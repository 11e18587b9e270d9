#include "learner/service.h"

namespace greenroom {
namespace {

class Refusal final : public Switchboard::Reactor {
 public:
  explicit Refusal(const std::string& reason) {
    Finish({grpc::StatusCode::FAILED_PRECONDITION, reason});
  }
  void OnDone() override { delete this; }
};

}  // namespace

void LearnerService::SetOwnProcess(const v1::ProcessInfo& process) {
  const std::lock_guard lock(mutex_);
  own_process_ = process;
}

Switchboard::Reactor* LearnerService::Join(grpc::CallbackServerContext* context) {
  return cluster_ != nullptr ? cluster_->Accept(*context)
                             : new Refusal("an --inline run takes no other processes");
}

grpc::Status LearnerService::GetStatus(grpc::ServerContext* /*context*/,
                                       const v1::StatusRequest* /*request*/,
                                       v1::RunStatus* status) {
  const Report report = board_.Latest();
  status->set_state(finished_ ? "finished" : "running");
  status->set_env_steps(report.progress.env_steps);
  status->set_discarded_steps(report.progress.discarded_steps);
  status->set_updates(report.progress.updates);
  status->set_episodes(report.progress.episodes);
  if (const auto mean = report.progress.MeanReturn()) status->set_mean_return(*mean);
  if (report.progress.eval_return) status->set_eval_return(*report.progress.eval_return);
  status->set_steps_per_second(report.steps_per_second);
  status->set_train_seconds(report.progress.train_seconds);
  if (const auto left = report.SecondsLeft(config_)) status->set_seconds_left(*left);
  status->set_bottleneck(report.bottleneck);
  status->set_waiting_for(report.waiting_for);
  status->set_device(report.device);
  {
    const std::lock_guard lock(mutex_);
    if (own_process_.pid() != 0) *status->add_processes() = own_process_;
  }
  if (cluster_ != nullptr) {
    for (const v1::ProcessInfo& process : cluster_->Processes()) *status->add_processes() = process;
  }
  return grpc::Status::OK;
}

grpc::Status LearnerService::Stop(grpc::ServerContext* /*context*/,
                                  const v1::StopRequest* /*request*/,
                                  v1::StopResponse* /*response*/) {
  stop_.request_stop();
  return grpc::Status::OK;
}

}  // namespace greenroom
