#pragma once

#include <list>
#include <string>
#include <vector>

#include "cli/program/arguments.h"
#include "cli/supervisor/child.h"
#include "common/os/run_folder.h"
#include "learner/config.h"

namespace greenroom {

// The processes of a run on one machine.
class LocalProcesses {
 public:
  // They talk through sockets in the folder `sockets`. Of `train`'s arguments, the learner gets
  // those that concern it.
  LocalProcesses(const RunFolder& folder, const Config& config, const Arguments& train,
                 Path sockets);

  std::list<Child>& children() { return children_; }  // Rank 0 of the learners is first.
  Child& learner() { return children_.front(); }

  absl::Status Start();

  // Starts or dismisses actors. An inline run stays as it is.
  absl::Status SetActors(int64_t count);

  // Forgets the dismissed actors that have gone, and kills those that are late.
  void Sweep();

  // Tells every process to stop, and waits for them. Those that save take as long as that does, and
  // `waiting` is told of them now and then.
  void Stop(const std::function<void(const Child&)>& waiting);

 private:
  Child& Add(Child::Role role, const std::string& name, std::string_view program,
             std::vector<std::string> words);
  Child& AddMember(Child::Role role, const std::string& name, std::string_view program,
                   std::vector<std::string> words = {});
  Child& AddActor();
  std::string Socket(const std::string& name) const;

  const RunFolder folder_;  // By its absolute path.
  const Path sockets_;
  const bool inline_;
  const double seconds_to_close_;  // What an actor may need for its simulators.
  std::list<Child> children_;      // The actors are last, in the order of their numbers.
  int64_t actors_ = 0;
  int64_t sockets_made_ = 0;
  std::list<std::pair<Child, double>> dismissed_;  // Each with its deadline.
};

}  // namespace greenroom
