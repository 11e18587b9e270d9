#include "learner/config.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

#include "common/core/registry.h"
#include "common/core/text.h"
#include "common/os/run_folder.h"
#include "envs/atari_scores.h"
#include "learner/config_keys.h"
#include "learner/preset.h"
#include "learner/route.h"
#include "learner/stages.h"

namespace greenroom {
namespace {

using Algorithms = Registry<AlgorithmDefinition>;

absl::Status CheckNoUnusedOptions(const Config& config, Json defaults, Json values) {
  const Json usual = RouteOf(config).TakeUnusedOptions(config, defaults);
  const Json chosen = RouteOf(config).TakeUnusedOptions(config, values);
  for (const auto& [key, value] : chosen.items()) {
    if (value != usual[key]) return Invalid(RouteOf(config).WhyUnused(config, key));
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
  std::map<std::string, Schedule*> schedules = DeclareKeys(config).Schedules();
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
  const std::optional<int64_t> then = before.Length();
  const std::optional<int64_t> now = config.Length();
  if (!then || !now) return;
  const std::map<std::string, Schedule*> old = FadingSchedules(before);
  for (const auto& [key, schedule] : FadingSchedules(config)) {
    if (old.contains(key) && old.at(key)->steps == schedule->steps && schedule->steps >= *then)
      schedule->steps = std::max(schedule->steps, *now);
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
    GR_RETURN_IF_ERROR(DeclareKeys(config).Read(layer));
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
  if (config.offline() && config.env.name.empty()) layers.emplace_back("eval: {every_steps: 0}");
  std::erase(layers, "");
  return layers;
}

absl::StatusOr<Config> Resolve(const std::vector<Setting>& layers) {
  Config config = {.settings = layers};
  GR_RETURN_IF_ERROR(SetDefaults(layers, config));
  const std::string chosen = config.algorithm_name;
  const std::string preset = std::exchange(config.preset, "auto");
  config.env.name.clear();
  Options options = DeclareKeys(config);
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
  if (config.env.name.empty() && !config.offline())
    return Invalid("env is required, as in 'env: cartpole'");
  if (!config.algorithm)
    return Invalid("algorithm is required; ", Suggest("", Algorithms::Names()));
  if (config.env.workers > config.envs_per_actor) {
    return Invalid("env_workers (", config.env.workers, ") cannot exceed envs_per_actor (",
                   config.envs_per_actor, ")");
  }
  GR_RETURN_IF_ERROR(CheckNoUnusedOptions(config, defaults, options.Values()));
  GR_RETURN_IF_ERROR(RouteOf(config).CheckDemonstrations(config));
  if (config.offline()) config.actors = config.replay.shards = 0;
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
  GR_RETURN_IF_ERROR(options.CompleteSchedules(config.Length()));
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
  return DeclareKeys(ours).ChangesFrom(DeclareKeys(theirs));
}

bool Config::IsLive(std::string_view key) const {
  Config copy = *this;
  return DeclareKeys(copy).IsLive(key);
}

void Config::TakeLive(std::string_view key, const Config& other) {
  Config theirs = other;
  DeclareKeys(*this).TakeLive(key, DeclareKeys(theirs));
}

absl::Status Config::CheckKeepsLearning() const {
  Config copy = *this;
  for (const auto& [key, schedule] : FadingSchedules(copy)) {
    if (Length().value_or(INT64_MAX) <= schedule->steps) continue;
    return Invalid(key, " falls to 0 at step ", schedule->steps,
                   ", and the run could go on past that and learn nothing; set ", key,
                   ".steps to at least stop.", offline() ? "updates" : "steps",
                   ", or give it an end above 0");
  }
  return absl::OkStatus();
}

std::string Config::Reference() {
  Config config;
  const Options options = DeclareKeys(config);
  std::vector<std::unique_ptr<Algorithm>> algorithms;
  for (const std::string& name : Algorithms::Names()) {
    algorithms.emplace_back(Algorithms::Find(name)->make())->Declare(options.Section(name));
  }
  return options.Reference();
}

Json Config::ToJson() const {
  Config copy = *this;
  Json values = DeclareKeys(copy).Values();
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
  const std::vector<std::string> changes = DeclareKeys(ours).FixedChanges(DeclareKeys(theirs));
  if (changes.empty()) return absl::OkStatus();
  return Invalid("a resumed run cannot change ", absl::StrJoin(changes, ", "));
}

}  // namespace greenroom
