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

void AddServer(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--listen", arguments.listen, "HOST:PORT or unix:PATH for gRPC; port 0 picks one")
      ->capture_default_str();
  command.add_option("--metrics", arguments.metrics, "HOST:PORT for Prometheus")
      ->capture_default_str();
  command.add_flag("--insecure", arguments.insecure,
                   "Allow addresses that other machines can reach, with no password or encryption");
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

void AddCommands(CLI::App& app, Arguments& arguments) {
  CLI::App& train = *app.add_subcommand("train", "Train with a whole cluster on this machine");
  AddConfig(train, arguments, "config", "A YAML config, or with --resume a run folder");
  train.add_flag("--resume", arguments.resume, "Continue a run from its last checkpoint");
  train.add_flag("--inline", arguments.run_inline,
                 "Run every role on one thread, the same way for the same seed");

  AddConfig(*app.add_subcommand(
                "check", "Validate a config; print it resolved, with the memory that it needs"),
            arguments, "config", "A YAML config");

  CLI::App& eval = *app.add_subcommand("eval", "Play episodes with a trained policy");
  AddConfig(eval, arguments, "policy", "A run folder or a policy file");
  eval.add_option("--episodes", arguments.episodes, "How many")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
  eval.add_option("--seed", arguments.seed, "Chooses the episodes")->capture_default_str();
  eval.add_option("--checkpoint", arguments.checkpoint, "latest, best, or a checkpoint's number")
      ->capture_default_str();
  eval.add_flag("--json", arguments.json, "Print one JSON object");

  CLI::App& status = *app.add_subcommand("status", "Show a run's progress and processes");
  status.add_option("run", arguments.target, "A run folder, or its learner's address")->required();
  status.add_flag("--json", arguments.json, "Print one JSON object");

  app.add_subcommand("stop", "Save a live run and end it")
      ->add_option("run", arguments.target, "A run folder, or its learner's address")
      ->required();

  app.add_subcommand("options", "Print every config key, with its default and meaning");

  CLI::App& learner =
      *app.add_subcommand("learner", "Run a learner alone; it resumes a run_dir that holds a run");
  AddConfig(learner, arguments, "config", "A YAML config");
  AddServer(learner, arguments);

  CLI::App& replay = *app.add_subcommand("replay", "Run a replay server, for a learner or alone");
  CLI::Option* member = AddMember(replay, arguments);
  replay.add_option("config", arguments.target, "A YAML file of tables, to serve alone")
      ->excludes(member);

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
  AddCommands(app, arguments);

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
