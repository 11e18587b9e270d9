#pragma once

#include <memory>
#include <string>

#include "common/monitoring/metrics.h"
#include "common/os/mutex.h"
#include "common/rpc/answerer.h"
#include "greenroom/v1/inference.grpc.pb.h"
#include "learner/inference/batcher.h"
#include "learner/loop/trainer.h"

namespace greenroom {

// Central inference over gRPC, with a slot for each stream. It does nothing until it
// is started. Its server must stop before it does. Thread-safe.
class InferenceService final
    : public v1::Inference::WithRawCallbackMethod_Infer<v1::Inference::Service> {
 public:
  // Comes once, before any actor has the plan.
  absl::Status Start(const Config& config, const Plan& plan, const EngineFactory& make_engine,
                     const std::string& device);

  // Makes a trainer as `make_trainer` does, and then starts on its device.
  TrainerFactory StartingWith(TrainerFactory make_trainer, EngineFactory make_engine);

  void Publish(std::shared_ptr<const PolicyFile> policy);
  void Collect(MetricSink& sink) const;

  ByteReactor* Infer(grpc::CallbackServerContext* context) override;

 private:
  Batcher* batcher() const;  // Null before Start.

  mutable Mutex mutex_;
  std::unique_ptr<Batcher> batcher_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
