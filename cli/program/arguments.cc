#include "cli/program/arguments.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"

#include "CLI/CLI.hpp"
#include "cli/program/program.h"
#include "common/core/release.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

constexpr int kBadUsage = 2;
constexpr const char* kConfigHelp =
    "A YAML file or a shipped config's name; or leave it out, and give env= and algorithm=";

// Each example is what follows the command's name.
CLI::App& AddCommand(CLI::App& app, const char* name, const char* summary,
                     const std::vector<std::string>& examples) {
  std::string footer = "EXAMPLES:";
  for (const std::string& example : examples) {
    absl::StrAppend(&footer, "\n  greenroom ", name, " ", example);
  }
  return *app.add_subcommand(name, summary)->footer(footer);
}

// Returns the option `name`.
CLI::Option* AddConfig(CLI::App& command, Arguments& arguments, const char* name,
                       const char* help) {
  CLI::Option* config = command.add_option(name, arguments.target, help)->required();
  command.add_option("overrides", arguments.overrides,
                     "key=value pairs that override the config; 'greenroom options' lists them");
  command.add_flag("--trust-code", arguments.trust_code,
                   "Run the code that a run folder's config names, though someone else wrote it");
  command.add_option("--pickles", arguments.pickles)->group("");
  return config;
}

void AddCheckpoint(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--checkpoint", arguments.checkpoint, "latest, best, or a checkpoint's number")
      ->capture_default_str();
}

void AddCredentials(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--credentials", arguments.credentials,
                  "A folder from 'greenroom credentials', for TLS and a token")
      ->envname("GREENROOM_CREDENTIALS");
}

// What `train` passes on to its learner.
void AddHttp(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--metrics", arguments.metrics,
                  "HOST:PORT for Prometheus, and a learner's dashboard")
      ->capture_default_str();
  command.add_option("--advertise", arguments.advertise,
                     "The name or address by which other machines know this one");
  AddCredentials(command, arguments);
  command.add_flag("--insecure", arguments.insecure,
                   "Let other machines and users in, with no TLS or token");
}

void AddServer(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--listen", arguments.listen, "HOST:PORT or unix:PATH for gRPC; port 0 picks one")
      ->capture_default_str();
  AddHttp(command, arguments);
  command.add_flag("--stay", arguments.stay, "Idle, and do not exit, once the run has finished");
}

CLI::Option* AddPatience(CLI::App& command, Arguments& arguments) {
  return command
      .add_option("--patience", arguments.patience_seconds,
                  "Seconds to wait for a learner; 0 is for ever")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
}

// Returns the --learner option.
CLI::Option* AddMember(CLI::App& command, Arguments& arguments) {
  CLI::Option* learner = command.add_option("--learner", arguments.learner,
                                            "The learner's address, or its run folder");
  AddPatience(command, arguments);
  AddServer(command, arguments);
  return learner;
}

void AddTraining(CLI::App& app, Arguments& arguments) {
  CLI::App& train = AddCommand(
      app, "train", "Train with a whole cluster on this machine",
      {"cartpole-ppo run_dir=runs/first", "env=gym:Acrobot-v1 algorithm=ppo stop.steps=2e5",
       "--resume runs/first stop.steps=1e6"});
  AddConfig(train, arguments, "config", kConfigHelp);
  train.add_flag("--resume", arguments.resume,
                 "Take a run folder in place of a config, and continue from its last checkpoint");
  train.add_flag("--inline", arguments.run_inline,
                 "Run every role on one thread, the same way for the same seed");
  AddHttp(train, arguments);

  CLI::App& sweep = AddCommand(app, "sweep", "Train every combination of some values, and compare",
                               {"cartpole-ppo seed=1,2,3 ppo.clip=0.1,0.2 run_dir=runs/clip"});
  AddConfig(sweep, arguments, "config", kConfigHelp);
  sweep
      .add_option("--jobs", arguments.jobs, "Runs at once; by default, as many as the cores allow")
      ->check(CLI::Range(1, 10'000));
  sweep.add_flag("--inline", arguments.run_inline, "Give each run one thread, as for 'train'");

  CLI::App& check = AddCommand(
      app, "check", "Validate a config and step its environment; print the config resolved",
      {"cartpole-ppo env=gym:Acrobot-v1"});
  AddConfig(check, arguments, "config", kConfigHelp);
  check.add_flag("--json", arguments.json, "Print the config as one JSON object");
  check.add_flag("--config-only", arguments.config_only, "Do not make the environment");
  check.add_flag("--spaces-only", arguments.spaces_only,
                 "Make it only to settle the preset, and do not step it");

  CLI::App& eval = AddCommand(app, "eval", "Play episodes with a trained policy",
                              {"runs/first --episodes 100 --checkpoint best",
                               "policy.safetensors eval.deterministic=false"});
  AddConfig(eval, arguments, "policy", "A run folder or a policy file");
  eval.add_option("--episodes", arguments.episodes, "How many")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
  eval.add_option("--seed", arguments.seed, "Chooses the episodes")->capture_default_str();
  AddCheckpoint(eval, arguments);
  eval.add_option("--against", arguments.against,
                  "In a game, who plays the other sides: random, self, a run or a policy file")
      ->type_name("OPPONENT");
  eval.add_flag("--json", arguments.json, "Print one JSON object");
  eval.add_option("--video", arguments.video, "A file in which to record an episode")
      ->type_name("FILE");
  eval.add_option("--record", arguments.record, "A new Minari dataset, to hold the episodes")
      ->type_name("DATASET_ID");

  CLI::App& exported = AddCommand(app, "export", "Write a trained policy for other programs to run",
                                  {"runs/first --output policy.onnx",
                                   "runs/first --output policy.safetensors --checkpoint best"});
  exported.add_option("policy", arguments.target, "A run folder or a policy file")->required();
  exported.add_option("-o,--output", arguments.output, "Its name ends in .safetensors or .onnx")
      ->type_name("FILE")
      ->required();
  AddCheckpoint(exported, arguments);
  exported.add_option("--agent", arguments.agent, "In a game, the agent whose policy it is")
      ->type_name("NAME");
  exported.add_flag("--keep-text", arguments.keep_text,
                    "Keep the text in env_args, which may hold paths or keys");
  exported.add_flag("--normalized", arguments.normalized,
                    "Your program will apply the statistics of the environment's wrappers");

  AddCommand(app, "options", "Print every config key, with its default and meaning",
             {"| grep ppo"});
}

void AddControls(CLI::App& app, Arguments& arguments) {
  CLI::App& status =
      AddCommand(app, "status", "Show a run's progress and processes", {"runs/first"});
  status.add_option("run", arguments.target, "A run folder, or its learner's address")->required();
  status.add_flag("--json", arguments.json, "Print one JSON object");
  AddCredentials(status, arguments);

  CLI::App& stop = AddCommand(app, "stop", "Save a live run and end it", {"runs/first"});
  stop.add_option("run", arguments.target, "A run folder, or its learner's address")->required();
  AddCredentials(stop, arguments);

  CLI::App& set = AddCommand(app, "set", "Change keys of a run while it trains",
                             {"runs/first ppo.learning_rate=1e-4 stop.steps=2e6"});
  set.add_option("run", arguments.target, "A run folder, or its learner's address")->required();
  set.add_option("changes", arguments.overrides,
                 "key=value pairs; 'greenroom options' marks the keys that are live")
      ->required();
  set.add_flag("--json", arguments.json, "Print the new values as one JSON object");
  AddCredentials(set, arguments);

  CLI::App& scale =
      AddCommand(app, "scale", "Add or remove actors in a live 'train'", {"runs/first 8"});
  scale.add_option("run", arguments.target, "A run folder")->required();
  scale.add_option("actors", arguments.actors, "How many the run is to have")
      ->required()
      ->check(CLI::Range(0, 100'000));

  CLI::App& dashboard = AddCommand(app, "dashboard", "Show runs side by side in a browser",
                                   {"runs/first runs/second"});
  dashboard.add_option("runs", arguments.runs, "Run folders, or folders of them")->required();
  dashboard.add_option("--listen", arguments.metrics, "HOST:PORT; port 0 picks one")
      ->capture_default_str();
  AddCredentials(dashboard, arguments);
  dashboard.add_flag("--insecure", arguments.insecure,
                     "Let other machines in, with no TLS or token");

  CLI::App& health =
      AddCommand(app, "health", "Exit with status 0 if a role is serving", {"127.0.0.1:7000"});
  health.add_option("address", arguments.target, "Its gRPC address")->required();
  AddCredentials(health, arguments);

  AddCommand(app, "credentials", "Make the certificates and token for a run across machines",
             {"keys"})
      .add_option("folder", arguments.target, "Where to put them")
      ->required();
}

void AddRoles(CLI::App& app, Arguments& arguments) {
  CLI::App& learner = AddCommand(
      app, "learner", "Run a learner alone; it resumes a run_dir that holds a run",
      {"config.yaml run_dir=runs/first --listen 127.0.0.1:7000", "--follow 127.0.0.1:7000"});
  CLI::Option* config = AddConfig(learner, arguments, "config", kConfigHelp)->required(false);
  CLI::Option* follow =
      learner
          .add_option("--follow", arguments.follow,
                      "Join the first learner of a run that has several, in place of a config")
          ->type_name("ADDR|RUN_DIR")
          ->excludes(config);
  AddPatience(learner, arguments)->needs(follow);
  // These two are for `train`, and are not shown.
  learner.add_flag("--inline", arguments.run_inline)->group("");
  learner.add_flag("--cuda-support", arguments.cuda_support)->group("");
  learner.callback([config, follow, &arguments] {
    if (config->empty() && follow->empty() && !arguments.cuda_support)
      throw CLI::RequiredError("config or --follow");
  });
  AddServer(learner, arguments);

  CLI::App& replay = AddCommand(
      app, "replay", "Run a replay server, for a learner or alone",
      {"--learner 127.0.0.1:7000 --dir snapshots", "tables.yaml --listen 127.0.0.1:7001"});
  CLI::Option* member = AddMember(replay, arguments);
  replay.add_option("config", arguments.target, "A YAML file of tables, to serve alone")
      ->excludes(member);
  replay.add_option("--dir", arguments.dir, "A folder in which to keep snapshots of the tables");

  CLI::App& actor = AddCommand(app, "actor", "Run an actor for a learner",
                               {"--learner 127.0.0.1:7000", "--learner runs/first --evaluate"});
  AddMember(actor, arguments)->required();
  actor.add_flag("--evaluate", arguments.evaluate,
                 "Play the run's evaluations, and make no training data");
  actor.add_option("--python", arguments.python,
                   "This host's interpreter, in place of the config's");
  actor
      .add_option("--workdir", arguments.workdir,
                  "The folder in which to find and run the environment")
      ->check(CLI::ExistingDirectory);

  AddCommand(app, "write-log", "Copy standard input to a log that keeps its newest lines",
             {"actor.log"})
      .add_option("file", arguments.target, "The log; its older lines go to FILE.1")
      ->required();
}

}  // namespace

std::variant<Arguments, int> ParseArguments(std::vector<std::string> words) {
  Arguments arguments;
  CLI::App app("Distributed reinforcement learning. Every command has --help.", "greenroom");
  app.get_formatter()->enable_footer_formatting(false);  // Examples stay as they are written.
  app.require_subcommand(1);
  AddTraining(app, arguments);
  AddControls(app, arguments);
  AddRoles(app, arguments);
  app.footer(
      absl::StrCat("START WITH:\n  greenroom train cartpole-ppo\n\nThe shipped configs are in ",
                   ShippedConfigs().string()));
  app.set_version_flag("--version", kRelease, "Print the version and exit");

  std::vector<std::string> commands;
  for (CLI::App* command : app.get_subcommands({})) {
    commands.push_back(command->get_name());
    // Each role is a program too.
    command->set_version_flag("--version", kRelease, "Print the version and exit");
  }
  if (words.empty()) {
    std::cerr << app.help();
    return kBadUsage;
  }
  arguments.command = words.front();
  if (!arguments.command.starts_with('-') && std::ranges::count(commands, arguments.command) == 0) {
    std::cerr << "error: unknown command '" << arguments.command << "'; "
              << Suggest(arguments.command, commands) << "\n";
    return kBadUsage;
  }
  try {
    std::ranges::reverse(words);  // As CLI11 takes them.
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    std::cerr << "error: " << error.what() << "; see --help\n";
    return kBadUsage;
  }
  return arguments;
}

}  // namespace greenroom
