// Who may join a run, and what each is told as it does.
#pragma once

#include <optional>
#include <string>

#include "learner/route.h"
#include "learner/server/member_streams.h"

namespace greenroom {

inline bool IsActor(const v1::ProcessInfo& process) { return process.role() == "actor"; }
inline bool IsEvaluator(const v1::ProcessInfo& process) { return process.role() == "evaluator"; }
inline bool IsShard(const v1::ProcessInfo& process) { return process.role() == "replay"; }

// A refusal is kFailedPrecondition, which the member takes as final. `spec` is the run's, once an
// actor has reported it.
class Admission {
 public:
  Admission(const Config& config, std::string run_id, int64_t incarnation, bool has_credentials)
      : config_(config),
        run_id_(std::move(run_id)),
        incarnation_(incarnation),
        has_credentials_(has_credentials) {}

  absl::Status CheckReleaseAndRun(const v1::Hello& hello) const;

  // `shards` have joined already. One too many gets kResourceExhausted, and tries again.
  absl::StatusOr<v1::LearnerMessage> Welcome(MemberId id, const v1::ProcessInfo& process,
                                             const std::optional<EnvSpec>& spec, int64_t shards);

  // The spaces that a member reports, if they fit the run's.
  static absl::StatusOr<EnvSpec> CheckSpaces(const v1::Ready& ready,
                                             const std::optional<EnvSpec>& spec);

  Route::ShardContents ShardContents(const std::optional<EnvSpec>& spec) const;

 private:
  void WelcomeActor(v1::Welcome& welcome);
  void WelcomeEvaluator(v1::Welcome& welcome) const;
  void WelcomeShard(MemberId id, const std::optional<EnvSpec>& spec, v1::Welcome& welcome) const;

  const Config& config_;
  const std::string run_id_;
  const int64_t incarnation_;
  const bool has_credentials_;
  int64_t actors_joined_ = 0;
};

}  // namespace greenroom
