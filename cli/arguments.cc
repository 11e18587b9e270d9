#include "cli/arguments.h"

#include <algorithm>
#include <iostream>

#include "CLI/CLI.hpp"
#include "common/core/text.h"

namespace greenroom {
namespace {

constexpr int kBadUsage = 2;

void AddConfig(CLI::App& command, Arguments& arguments, const char* name, const char* help) {
  command.add_option(name, arguments.target, help)->required();
  command.add_option("overrides", arguments.overrides, "key=value pairs that override the config");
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

// Returns the --learner option.
CLI::Option* AddMember(CLI::App& command, Arguments& arguments) {
  CLI::Option* learner = command.add_option("--learner", arguments.learner,
                                            "The learner's address, or its run folder");
  command
      .add_option("--patience", arguments.patience_seconds,
                  "Seconds to wait for a learner; 0 is for ever")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  AddServer(command, arguments);
  return learner;
}

void AddTraining(CLI::App& app, Arguments& arguments) {
  CLI::App& train = *app.add_subcommand("train", "Train with a whole cluster on this machine");
  AddConfig(train, arguments, "config", "A YAML config, or with --resume a run folder");
  train.add_flag("--resume", arguments.resume, "Continue a run from its last checkpoint");
  train.add_flag("--inline", arguments.run_inline,
                 "Run every role on one thread, the same way for the same seed");
  AddHttp(train, arguments);

  CLI::App& check = *app.add_subcommand(
      "check", "Validate a config; print it resolved, with the memory that it needs");
  AddConfig(check, arguments, "config", "A YAML config");
  check.add_flag("--json", arguments.json, "Print the config as one JSON object");
  check.add_flag("--config-only", arguments.config_only, "Do not make the environment");

  CLI::App& eval = *app.add_subcommand("eval", "Play episodes with a trained policy");
  AddConfig(eval, arguments, "policy", "A run folder or a policy file");
  eval.add_option("--episodes", arguments.episodes, "How many")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
  eval.add_option("--seed", arguments.seed, "Chooses the episodes")->capture_default_str();
  eval.add_option("--checkpoint", arguments.checkpoint, "latest, best, or a checkpoint's number")
      ->capture_default_str();
  eval.add_flag("--json", arguments.json, "Print one JSON object");

  app.add_subcommand("options", "Print every config key, with its default and meaning");
}

void AddControls(CLI::App& app, Arguments& arguments) {
  CLI::App& status = *app.add_subcommand("status", "Show a run's progress and processes");
  status.add_option("run", arguments.target, "A run folder, or its learner's address")->required();
  status.add_flag("--json", arguments.json, "Print one JSON object");
  AddCredentials(status, arguments);

  CLI::App& stop = *app.add_subcommand("stop", "Save a live run and end it");
  stop.add_option("run", arguments.target, "A run folder, or its learner's address")->required();
  AddCredentials(stop, arguments);

  CLI::App& scale = *app.add_subcommand("scale", "Add or remove actors in a live 'train'");
  scale.add_option("run", arguments.target, "A run folder")->required();
  scale.add_option("actors", arguments.actors, "How many the run is to have")
      ->required()
      ->check(CLI::Range(0, 100'000));

  CLI::App& dashboard = *app.add_subcommand("dashboard", "Show runs side by side in a browser");
  dashboard.add_option("runs", arguments.runs, "Run folders")->required();
  dashboard.add_option("--listen", arguments.metrics, "HOST:PORT; port 0 picks one")
      ->capture_default_str();
  AddCredentials(dashboard, arguments);
  dashboard.add_flag("--insecure", arguments.insecure,
                     "Let other machines in, with no TLS or token");

  CLI::App& health = *app.add_subcommand("health", "Exit with status 0 if a role is serving");
  health.add_option("address", arguments.target, "Its gRPC address")->required();
  AddCredentials(health, arguments);

  app.add_subcommand("credentials", "Make the certificates and token for a run across machines")
      ->add_option("folder", arguments.target, "Where to put them")
      ->required();
}

void AddRoles(CLI::App& app, Arguments& arguments) {
  CLI::App& learner =
      *app.add_subcommand("learner", "Run a learner alone; it resumes a run_dir that holds a run");
  AddConfig(learner, arguments, "config", "A YAML config");
  AddServer(learner, arguments);

  CLI::App& replay = *app.add_subcommand("replay", "Run a replay server, for a learner or alone");
  CLI::Option* member = AddMember(replay, arguments);
  replay.add_option("config", arguments.target, "A YAML file of tables, to serve alone")
      ->excludes(member);
  replay.add_option("--dir", arguments.dir, "A folder in which to keep snapshots of the tables");

  CLI::App& actor = *app.add_subcommand("actor", "Run an actor for a learner");
  AddMember(actor, arguments)->required();
  actor.add_flag("--evaluate", arguments.evaluate,
                 "Play the run's evaluations, and make no training data");
  actor.add_option("--python", arguments.python,
                   "This host's interpreter, in place of the config's");
  actor
      .add_option("--workdir", arguments.workdir,
                  "The folder in which to find and run the environment")
      ->check(CLI::ExistingDirectory);
}

}  // namespace

std::variant<Arguments, int> ParseArguments(std::vector<std::string> words) {
  Arguments arguments;
  CLI::App app(
      "Distributed reinforcement learning. Start with: greenroom train configs/cartpole-ppo.yaml",
      "greenroom");
  app.set_version_flag("--version", GREENROOM_VERSION);
  app.require_subcommand(1);
  AddTraining(app, arguments);
  AddControls(app, arguments);
  AddRoles(app, arguments);

  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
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
