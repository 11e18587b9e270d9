#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace greenroom {

// The command line of any of Greenroom's programs.
struct Arguments {
  std::string command;
  std::string target;  // CONFIG, RUN_DIR, POLICY_FILE or ADDR.
  std::vector<std::string> overrides;

  bool resume = false;
  bool run_inline = false;
  bool json = false;
  bool trust_code = false;
  bool config_only = false;
  bool spaces_only = false;
  int64_t actors = 0;             // scale
  std::vector<std::string> runs;  // dashboard
  int64_t jobs = 0;               // sweep
  std::string pickles;            // From the Python package: a folder of pickled code.

  // Roles
  std::string learner;
  std::string listen = "127.0.0.1:0";
  std::string metrics = "127.0.0.1:0";
  bool insecure = false;
  std::string credentials;
  std::string advertise;
  std::string dir;
  bool stay = false;
  double patience_seconds = 600;
  std::string python;
  std::string workdir;
  bool evaluate = false;
  std::string follow;
  bool cuda_support = false;  // The learner prints its CudaSupport as JSON, and does no more.

  // eval and export
  std::string output;
  bool keep_text = false;
  bool normalized = false;
  std::string video;
  std::string record;
  std::string against;
  std::string agent;
  int64_t episodes = 10;
  uint64_t seed = 0;
  std::string checkpoint = "latest";
};

// `words` starts with the command. If there is nothing left to do, as after --help or a mistake,
// returns the exit status.
std::variant<Arguments, int> ParseArguments(std::vector<std::string> words);

}  // namespace greenroom
