#include "learner/config.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

#include "common/core/registry.h"
#include "common/core/text.h"
#include "common/os/run_folder.h"
#include "envs/atari_scores.h"
#include "learner/preset.h"
#include "learner/route.h"
#include "learner/stages.h"

namespace greenroom {
namespace {

using Algorithms = Registry<AlgorithmDefinition>;

void DeclareDeploy(Config& config, Options options) {
  auto& deploy = config.deploy;
  options.Add("target", deploy.target, "Where [`deploy/cluster`](deploying.md) starts the run.")
      .OneOf({"local", "ssh", "slurm", "kubernetes", "compose"});
  options.Add("hosts", deploy.hosts, "The machines of the `ssh` target, with their roles.");
  options.Add("files", deploy.files, "Files and folders to send along, such as a simulator's.");
  options.Add("setup", deploy.setup, "Shell commands that prepare a host.");
  options.Add("ssh", deploy.ssh, "Options of the `ssh` target.");
  options.Add("slurm", deploy.slurm, "Options of the `slurm` target.");
  options.Add("kubernetes", deploy.kubernetes, "Options of the `kubernetes` target.");
  options.Add("compose", deploy.compose, "Options of the `compose` target.");
}

Options Declare(Config& config) {
  Options options;
  config.env.DeclareTop(options);
  options.Add("curriculum", config.curriculum,
              "[Stages](curricula.md) that come before the real task, each with its own "
              "`reset_options` and an `until`.");
  options
      .Add("frame_stack", config.frame_stack,
           "How many of the latest observations the network sees. By default 1, and 4 for Atari.")
      .Between(1, kMaxFrameStack)
      .Fixed();
  options.Add("algorithm", config.algorithm_name, "Required. Its own options go under its name.")
      .OneOf(Algorithms::Names())
      .Fixed();
  options
      .Add("preset", config.preset,
           "The [kind of task](pixels.md#presets) whose defaults fill in the other keys. `auto` "
           "goes by the environment.")
      .OneOf({"auto", "vectors", "images", "atari"});
  options.Add("actors", config.actors, "Actor processes, over the whole cluster.")
      .Between(1, 100'000);
  options
      .Add("envs_per_actor", config.envs_per_actor,
           "Environments that each actor steps as a batch.")
      .Between(1, 65'536)
      .Fixed();
  options.Add(
      "device", config.device,
      "Where the learner computes: `cpu`, `cuda`, `cuda:N`, or `auto` for a GPU if there is one.");
  options
      .Add("precision", config.precision,
           "Of the learner's convolutions and hidden layers. Weights stay float32.")
      .OneOf({"float32", "bf16"});
  options.Add("learners", config.learners, "Learner processes. They share each batch evenly.")
      .Between(1, 1024);
  options.Add("inference", config.inference, "Where the policy runs for the actors.")
      .OneOf({"actor", "learner"});
  options.Add("seed", config.seed, "Behind every random number of the run.").AtLeast(0).Fixed();
  options.Add("run_dir", config.run_dir, "The run's folder. By default a fresh one under `runs/`.");
  options.Add("init_from", config.init_from,
              "A run folder or a policy file, whose weights and normalisers [a new run starts "
              "with](running.md#warm-starts).");
  options.Add("report_seconds", config.report_seconds, "Time between lines of `metrics.jsonl`.")
      .Above(0);
  options
      .Add("report_steps", config.report_steps,
           "A line is also written after this many steps. By default, a tenth of those so far.")
      .AtLeast(1);
  options
      .Add("restart_frozen_seconds", config.restart_frozen_seconds,
           "`train` replaces a role that has not answered for this long. With 0 it never does.")
      .AtLeast(0);
  options.Add("insecure", config.insecure,
              "Let other machines and users in, with [no TLS or token](security.md).");

  Options stop = options.Section("stop");
  stop.Add("steps", config.stop.steps, "Ends the run with the batch that reaches this many steps.")
      .AtLeast(1)
      .Live();
  stop.Add("seconds", config.stop.seconds, "Ends it after this much training time.")
      .Above(0)
      .Live();
  stop.Add("return", config.stop.mean_return,
           "Ends it when an evaluation, or with none the last 20 episodes, average this or more.")
      .Live();
  stop.Add("human_score", config.stop.human_score,
           "The same for an Atari game, on a scale where random play scores 0 and a person 1.")
      .Live();

  if (config.algorithm) config.algorithm->Declare(options.Section(config.algorithm_name));
  config.network.Declare(options.Section("network"));
  config.env.DeclareLeaves(options.Section("network"));

  config.exploration.Declare(options.Section("exploration"));
  config.agents.Declare(options.Section("agents"));
  config.self_play.Declare(options.Section("self_play"));

  Options replay = options.Section("replay");
  config.replay.table.DeclareShared(replay);
  replay.Add("shards", config.replay.shards, "Replay servers. They share the capacity evenly.")
      .Between(1, 1024);
  replay
      .Add("beta", config.replay.beta, "How fully importance weights undo `prioritized` sampling.")
      .Between(0, 1);
  replay
      .Add("hindsight", config.replay.hindsight,
           "The share of items whose [goals are relabelled](goals.md). By default 0.8 in a goal "
           "environment.")
      .Between(0, 0.95);

  Options eval = options.Section("eval");
  eval.Add("every_steps", config.eval.every_steps,
           "Steps between evaluations beside training. 0 turns them off.")
      .AtLeast(0);
  eval.Add("episodes", config.eval.episodes, "In each evaluation.").Between(1, 1e6);
  eval.Add("env_args", config.eval.env_args, "Amends `env_args` for evaluation.");
  eval.Add("reset_options", config.eval.reset_options, "The same for `reset_options`.").Live();
  eval.Add("deterministic", config.eval.deterministic, "Take the likeliest action.");
  eval.Add("against", config.eval.against,
           "In a game, who [plays the other sides](games.md#judging-play): `random`, a run or a "
           "policy file, or `self`. `auto` goes by the game.");

  Options learner = options.Section("learner");
  learner
      .Add("threads", config.learner.threads,
           "The learner's threads. By default the cores that actors leave, or with images or a "
           "`max_lag` of 0, all.")
      .Between(1, 1024);
  learner.Add("fused", config.learner.fused,
              "Use fused kernels. If not, plain LibTorch does it all.");
  learner.Add("graphs", config.learner.graphs, "On a GPU, replay each step from a CUDA graph.");
  learner
      .Add("nccl_timeout_seconds", config.learner.nccl_timeout_seconds,
           "With several GPUs, the longest that learning from one batch may take.")
      .Above(0);
  learner
      .Add("inference_batch", config.learner.inference_batch,
           "With `inference: learner`, observations that make a batch. By default, all actors'.")
      .Between(1, 1e9);
  learner
      .Add("inference_wait_seconds", config.learner.inference_wait_seconds,
           "The longest that an observation waits for that batch to fill.")
      .Between(0, 60);

  Options checkpoint = options.Section("checkpoint");
  checkpoint.Add("every_seconds", config.checkpoint.every_seconds, "Time between checkpoints.")
      .Above(0);
  checkpoint.Add("keep", config.checkpoint.keep, "How many to keep.").AtLeast(1);

  DeclareDeploy(config, options.Section("deploy"));
  return options;
}

absl::Status CheckNoUnusedOptions(const Config& config, Json defaults, Json values) {
  const Json usual = RouteOf(config).TakeUnusedOptions(config, defaults);
  const Json chosen = RouteOf(config).TakeUnusedOptions(config, values);
  for (const auto& [key, value] : chosen.items()) {
    if (value != usual[key])
      return Invalid(key, " is for off-policy algorithms, and ", config.algorithm_name,
                     " is on-policy");
  }
  return absl::OkStatus();
}

absl::Status CheckDevice(std::string_view device) {
  std::string_view index = device;
  if (device == "auto" || device == "cpu") return absl::OkStatus();
  if (device != "cuda" && !(absl::ConsumePrefix(&index, "cuda:") && index.size() <= 2 &&
                            !index.empty() && std::ranges::all_of(index, absl::ascii_isdigit))) {
    return Invalid("device must be auto, cpu, cuda or cuda:N, not '", device, "'");
  }
  return absl::OkStatus();
}

// Options under another algorithm's name would do nothing. That is a mistake, unless they stand
// beside that algorithm's name and a later layer chose another.
absl::StatusOr<Setting> WithoutOtherAlgorithms(Setting layer, const std::string& chosen) {
  const Setting* named = layer.Find("algorithm");
  const std::string own = named == nullptr ? "" : named->text;
  for (auto it = layer.children.begin(); it != layer.children.end();) {
    const std::string section = it->key.substr(0, it->key.find('.'));
    if (section == chosen || Algorithms::Find(section) == nullptr) {
      ++it;
    } else if (section == own || chosen.empty()) {
      it = layer.children.erase(it);
    } else {
      return Invalid(it->origin, it->origin.empty() ? "" : ": ", "'", section,
                     "' holds options of another algorithm; this run's is ", chosen);
    }
  }
  return layer;
}

absl::Status ReadLayers(const std::vector<Setting>& layers, const std::string& algorithm,
                        Options& options) {
  for (const Setting& layer : layers) {
    GR_ASSIGN_OR_RETURN(const Setting own, WithoutOtherAlgorithms(layer, algorithm));
    GR_RETURN_IF_ERROR(options.Read(own));
  }
  return absl::OkStatus();
}

// The learning rates and clips that fall to 0, after which nothing is learned.
std::map<std::string, Schedule*> FadingSchedules(Config& config) {
  std::map<std::string, Schedule*> schedules = Declare(config).Schedules();
  std::erase_if(schedules, [](const auto& entry) {
    const auto& [key, schedule] = entry;
    return !(key.ends_with("learning_rate") || key.ends_with(".clip")) || schedule->start == 0 ||
           schedule->end != 0;
  });
  return schedules;
}

// One that lasted for all of the run `before` lasts for all of a longer one, unless it was given
// another length.
void StretchSchedules(Config before, Config& config) {
  if (!before.stop.steps || !config.stop.steps) return;
  const std::map<std::string, Schedule*> old = FadingSchedules(before);
  for (const auto& [key, schedule] : FadingSchedules(config)) {
    if (old.contains(key) && old.at(key)->steps == schedule->steps &&
        schedule->steps >= *before.stop.steps)
      schedule->steps = std::max(schedule->steps, *config.stop.steps);
  }
}

// Sets the defaults that the layers' algorithm, environment and preset call for.
absl::Status SetDefaults(const std::vector<Setting>& layers, Config& config) {
  for (const Setting& layer : layers) {
    if (const Setting* name = layer.Find("algorithm")) config.algorithm_name = name->text;
    if (const Setting* env = layer.Find("env")) config.env.name = env->text;
    if (const Setting* preset = layer.Find("preset"))
      config.preset = preset->scalar() ? preset->text : "auto";
  }
  config.env.atari = AtariOptions::Of(config.env.name);
  if (config.preset == "auto" && config.env.IsAtari()) config.preset = "atari";
  const std::string& name = config.algorithm_name;
  if (name.empty()) return absl::OkStatus();
  const AlgorithmDefinition* definition = Algorithms::Find(name);
  if (definition == nullptr)
    return Invalid("algorithm cannot be '", name, "'; ", Suggest(name, Algorithms::Names()));
  config.algorithm = definition->make();
  config.algorithm->SetDefaults(config);
  for (const std::string& text : PresetLayers(config.preset, *definition)) {
    GR_ASSIGN_OR_RETURN(const Setting layer, ParseYaml(text, "the preset"));
    GR_RETURN_IF_ERROR(Declare(config).Read(layer));
  }
  return absl::OkStatus();
}

// The defaults that depend on other keys, as YAML.
std::vector<std::string> DependentDefaults(const Config& config, const Json& defaults) {
  const std::string& name = config.algorithm_name;
  std::vector<std::string> layers;
  // A user's module sees observations as they are.
  if (config.network.images.NamesModule() &&
      defaults.value(name, Json()).contains("normalize_observations")) {
    layers.push_back(absl::StrCat(name, ": {normalize_observations: false}"));
  }
  if (config.network.lstm > 0 && config.algorithm)
    layers.emplace_back(Algorithms::Find(name)->for_memory);
  const bool has_pool = config.self_play.pool > 0;
  if (has_pool && config.algorithm) {
    layers.emplace_back("eval: {deterministic: false}");
    layers.emplace_back(Algorithms::Find(name)->for_pool);
  }
  if (has_pool || config.EvaluatesOneSide())
    layers.emplace_back("eval: {every_steps: 50_000, episodes: 100}");
  std::erase(layers, "");
  return layers;
}

absl::StatusOr<Config> Resolve(const std::vector<Setting>& layers) {
  Config config = {.settings = layers};
  GR_RETURN_IF_ERROR(SetDefaults(layers, config));
  const std::string chosen = config.algorithm_name;
  const std::string preset = std::exchange(config.preset, "auto");
  config.env.name.clear();
  Options options = Declare(config);
  const Json defaults = options.Values();
  GR_RETURN_IF_ERROR(ReadLayers(layers, chosen, options));
  for (const std::string& text : DependentDefaults(config, defaults)) {
    GR_ASSIGN_OR_RETURN(const Setting layer, ParseYaml(text, "the defaults"));
    GR_RETURN_IF_ERROR(options.Read(layer));
    GR_RETURN_IF_ERROR(ReadLayers(layers, chosen, options));
  }
  config.preset = preset;
  const auto sets_workers = [](const Setting& layer) {
    return layer.Find("env_workers") != nullptr;
  };
  if (std::ranges::none_of(layers, sets_workers)) config.env.workers = DefaultWorkers(config);
  if (config.env.name.empty()) return Invalid("env is required, as in 'env: cartpole'");
  if (!config.algorithm)
    return Invalid("algorithm is required; ", Suggest("", Algorithms::Names()));
  if (config.env.workers > config.envs_per_actor) {
    return Invalid("env_workers (", config.env.workers, ") cannot exceed envs_per_actor (",
                   config.envs_per_actor, ")");
  }
  GR_RETURN_IF_ERROR(CheckNoUnusedOptions(config, defaults, options.Values()));
  config.frame_stack = config.FrameStack();
  GR_RETURN_IF_ERROR(config.env.Check());
  GR_RETURN_IF_ERROR(Within("eval", config.EvalEnvironment().Check()));
  GR_RETURN_IF_ERROR(ReadStages(config.curriculum, config.env).status());
  GR_RETURN_IF_ERROR(config.agents.Check());
  config.env.critic_state = config.agents.critic == "central";
  if (config.eval.against.empty()) return Invalid("eval.against cannot be empty");
  if (config.self_play.pool > 0 && config.eval.against == "auto") config.eval.against = "random";
  if (config.stop.human_score && !config.HumanReturn()) {
    return Invalid(
        "stop.human_score is for the 57 Atari games that have a published one, and env is ",
        config.env.name, "; use stop.return");
  }
  GR_RETURN_IF_ERROR(config.network.images.Check());
  GR_RETURN_IF_ERROR(CheckDevice(config.device));
  if (config.learners > 1 && config.device.starts_with("cuda:")) {
    return Invalid("device: ", config.device, " is one GPU, and there are ", config.learners,
                   " learners; use cuda, and choose with CUDA_VISIBLE_DEVICES");
  }
  GR_RETURN_IF_ERROR(options.CompleteSchedules(config.stop.steps));
  GR_RETURN_IF_ERROR(config.algorithm->Resolve(config));
  return config;
}

}  // namespace

absl::StatusOr<Config> Config::FromSettings(const std::vector<Setting>& layers) {
  GR_ASSIGN_OR_RETURN(Config config, Resolve(layers));
  if (layers.size() == 1) return config;
  if (const absl::StatusOr<Config> before = Resolve({layers.front()}); before.ok())
    StretchSchedules(*before, config);
  return config;
}

absl::StatusOr<Config> Config::Load(const Path& file, const std::vector<std::string>& overrides,
                                    FileSystem& files) {
  const absl::StatusOr<std::string> text = files.Read(file, kMaxConfigBytes);
  if (!text.ok()) return Invalid(text.status().message());
  std::vector<Setting> layers;
  GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseYaml(*text, file.string()));
  for (const std::string& assignment : overrides) {
    GR_ASSIGN_OR_RETURN(layers.emplace_back(), ParseOverride(assignment));
  }
  GR_ASSIGN_OR_RETURN(Config config, FromSettings(layers));
  std::error_code ignored;
  const Path pickles = RunFolder(std::filesystem::absolute(file, ignored).parent_path()).pickles();
  if (files.Exists(pickles) && IsUtf8(pickles.native())) config.env.pickles = {pickles};
  return config;
}

Json Config::ChangesFrom(const Config& before) const {
  Config ours = *this;
  Config theirs = before;
  return Declare(ours).ChangesFrom(Declare(theirs));
}

bool Config::IsLive(std::string_view key) const {
  Config copy = *this;
  return Declare(copy).IsLive(key);
}

void Config::TakeLive(std::string_view key, const Config& other) {
  Config theirs = other;
  Declare(*this).TakeLive(key, Declare(theirs));
}

absl::Status Config::CheckKeepsLearning() const {
  Config copy = *this;
  for (const auto& [key, schedule] : FadingSchedules(copy)) {
    if (stop.steps && *stop.steps <= schedule->steps) continue;
    return Invalid(key, " falls to 0 at step ", schedule->steps,
                   ", and the run could go on past that and learn nothing; set ", key,
                   ".steps to at least stop.steps, or give it an end above 0");
  }
  return absl::OkStatus();
}

std::string Config::Reference() {
  Config config;
  const Options options = Declare(config);
  std::vector<std::unique_ptr<Algorithm>> algorithms;
  for (const std::string& name : Algorithms::Names()) {
    algorithms.emplace_back(Algorithms::Find(name)->make())->Declare(options.Section(name));
  }
  return options.Reference();
}

Json Config::ToJson() const {
  Config copy = *this;
  Json values = Declare(copy).Values();
  RouteOf(*this).TakeUnusedOptions(*this, values);
  return values;
}

std::string Config::ToYaml() const {
  Json values = ToJson();
  values.erase("run_dir");
  return greenroom::ToYaml(values);
}

EnvConfig Config::EvalEnvironment() const {
  EnvConfig amended = env;
  amended.arguments.update(eval.env_args);
  amended.reset_options.update(eval.reset_options, /*merge_objects=*/true);
  return amended;
}

std::optional<double> Config::HumanReturn() const {
  if (!stop.human_score || !env.IsAtari()) return std::nullopt;
  return AtariReturn(env.name, *stop.human_score);
}

std::string Config::Task() const {
  const bool evaluated = eval.every_steps > 0;
  const EnvConfig scored = evaluated ? EvalEnvironment() : env;
  // The order of keys means nothing.
  nlohmann::json task = {{"env_args", scored.arguments},
                         {"max_episode_steps", scored.max_episode_steps.value_or(0)},
                         {"atari", scored.IsAtari() ? OptionsToYaml(scored.atari) : ""},
                         {"deterministic", evaluated ? Json(eval.deterministic) : Json()}};
  if (!scored.reset_options.empty()) task["reset_options"] = scored.reset_options;
  if (evaluated && EvaluatesOneSide()) task["against"] = eval.against;
  return task.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

TableOptions Config::ShardTable(int64_t shards) const {
  TableOptions part = replay.table;
  part.capacity = (part.capacity + shards - 1) / shards;
  if (part.max_bytes) part.max_bytes = (*part.max_bytes + shards - 1) / shards;
  part.min_size = 0;
  part.samples_per_insert = 0;
  return part;
}

TableSet Config::ShardTables(int64_t shards, int64_t policies) const {
  TableSet tables;
  for (int64_t i = 0; i < policies; ++i) tables[TableOfPolicy(i)] = ShardTable(shards * policies);
  return tables;
}

absl::Status Config::CheckCanResume(const Config& stored) const {
  Config ours = *this;
  Config theirs = stored;
  const std::vector<std::string> changes = Declare(ours).FixedChanges(Declare(theirs));
  if (changes.empty()) return absl::OkStatus();
  return Invalid("a resumed run cannot change ", absl::StrJoin(changes, ", "));
}

}  // namespace greenroom
