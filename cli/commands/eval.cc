#include <cmath>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

#include "actor/evaluate.h"
#include "actor/python_runtime.h"
#include "cli/commands/commands.h"
#include "cli/commands/diverted_output.h"
#include "cli/commands/game_summary.h"
#include "cli/preflight/trust.h"
#include "cli/status/run_status.h"
#include "common/core/statistics.h"
#include "envs/datasets/recorder.h"
#include "envs/recording.h"
#include "envs/withheld.h"
#include "learner/config.h"
#include "learner/store/checkpoints.h"

namespace greenroom {
namespace {

struct Subject {
  PolicyFile policy;
  EnvConfig env;
  int64_t batch = 1;
  bool deterministic = true;
  std::string advice;
  std::string against = "self";  // As eval.against, once that is settled.
  std::string dataset;           // The folder in which its episodes have been recorded.
};

// Names the best policy, if it scored more than the latest.
std::string BetterThanLatest(const RunFolder& folder, const Config& config) {
  const CheckpointStore store(folder);
  const absl::StatusOr<Checkpoint> latest = store.Newest();
  const std::optional<double> best = store.BestScore();
  const std::optional<double> score =
      latest.ok() ? latest->progress.Score(config.eval.every_steps > 0) : std::nullopt;
  if (!score || !best || FormatReturn(*best) == FormatReturn(*score) || *best < *score) return "";
  return absl::StrCat("In training, the best policy scored ", FormatReturn(*best),
                      " and the latest ", FormatReturn(*score),
                      "; to play the best, add --checkpoint best\n");
}

absl::StatusOr<Subject> LoadRun(const RunFolder& folder, const Arguments& arguments) {
  GR_RETURN_IF_ERROR(folder.Check());
  GR_ASSIGN_OR_RETURN(Config config, Config::Load(folder.config(), {}));
  GR_RETURN_IF_ERROR(CheckTrust(folder, arguments, config.env));
  const bool advises = !arguments.json && arguments.checkpoint == "latest";
  GR_ASSIGN_OR_RETURN(PolicyFile policy, CheckpointStore(folder).LoadPolicy(arguments.checkpoint));
  return Subject{std::move(policy),
                 config.EvalEnvironment(),
                 config.envs_per_actor,
                 config.eval.deterministic,
                 advises ? BetterThanLatest(folder, config) : "",
                 config.EvaluatesOneSide() ? config.eval.against : "self"};
}

absl::StatusOr<Subject> LoadFile(const Arguments& arguments) {
  if (arguments.checkpoint != "latest")
    return Invalid("--checkpoint needs a run folder, not a policy file");
  absl::StatusOr<PolicyFile> policy = ReadPolicyFile(arguments.target);
  if (!policy.ok()) return Invalid(policy.status().message());
  GR_ASSIGN_OR_RETURN(EnvConfig env, ReadPolicyEnvironment(policy->environment));
  env.python = EnvConfig().python;
  env.python_path.clear();
  env.pickles = {RunFolder(Path(arguments.target).parent_path()).pickles()};
  // A policy file may come from anyone.
  if (env.ImportsCode() && !arguments.trust_code && !IsOverridden(arguments, "env")) {
    return Invalid("this policy was trained on ", env.name, " with ", ArgumentNames(env),
                   ", which runs ", env.IsPlugin() ? "a library's" : "Python",
                   " code; to allow that, add env=", env.name);
  }
  const bool samples = policy->description.samples;
  return Subject{*std::move(policy), env, 1, !samples, "", samples ? "random" : "self"};
}

absl::Status ApplyOverrides(const Arguments& arguments, Subject& subject) {
  if (IsOverridden(arguments, "env")) subject.env.python_path.clear();
  if (!arguments.pickles.empty()) subject.env.pickles.push_back(arguments.pickles);
  subject.env.trains = false;
  Options options;
  subject.env.Declare(options);
  options.Add("envs_per_actor", subject.batch, "").Between(1, 65'536);
  options.Section("eval").Add("deterministic", subject.deterministic, "");
  for (const std::string& assignment : arguments.overrides) {
    GR_ASSIGN_OR_RETURN(const Setting setting, ParseOverride(assignment));
    GR_RETURN_IF_ERROR(options.Read(setting));
  }
  if (subject.env.IsBuiltin()) subject.env.log_info = subject.env.log_info_sum = {};
  if (const auto keys = WithheldKeys(subject.env); !keys.empty()) {
    return Invalid("this policy was exported without the text of its env_args; add ",
                   absl::StrJoin(keys, "=... "), "=...");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Episode>> Play(Subject& subject, const Arguments& arguments,
                                          const std::stop_token& stop) {
  const bool one_side = subject.against != "self";
  GR_ASSIGN_OR_RETURN(const auto opponent,
                      LoadOpponent(one_side && subject.against != "random" ? subject.against : ""));
  const DivertedOutput diverted;
  EnvConfig& env = subject.env;
  UseOnnxRuntimeOf(env.python);
  env.render = !arguments.video.empty();
  GR_ASSIGN_OR_RETURN(auto environment,
                      MakeRawEnvironment(env, std::min(subject.batch, arguments.episodes), stop));
  EpisodeRecorder* recorder = nullptr;
  if (!arguments.record.empty()) {
    GR_ASSIGN_OR_RETURN(auto started,
                        Within("--record", EpisodeRecorder::Start(std::move(environment), env,
                                                                  arguments.record, stop)));
    recorder = started.get();
    environment = std::move(started);
  }
  GR_ASSIGN_OR_RETURN(environment, WithChosenLeaves(std::move(environment), env));
  if (env.render) {
    GR_ASSIGN_OR_RETURN(VideoFile video,
                        Within("--video", VideoFile::Create(arguments.video, env.python, stop)));
    environment = WithRecording(std::move(environment), std::move(video));
  }
  Evaluation evaluation = {arguments.episodes,
                           arguments.seed,
                           subject.deterministic,
                           env.info_count(),
                           LongestEvaluation(env),
                           one_side,
                           opponent};
  if (recorder != nullptr)
    evaluation.on_episode = [&](int64_t i) { return Within("--record", recorder->Keep(i)); };
  GR_ASSIGN_OR_RETURN(std::vector<Episode> episodes,
                      Evaluate(std::make_shared<PolicyFile>(std::move(subject.policy)),
                               *environment, evaluation, stop));
  if (recorder != nullptr) {
    GR_ASSIGN_OR_RETURN(subject.dataset, Within("--record", recorder->Finish()));
  }
  return episodes;
}

Json Summarize(const std::vector<Episode>& episodes, const EnvConfig& env) {
  std::vector<double> returns;
  std::vector<int64_t> lengths;
  const std::vector<std::string> keys = env.InfoKeys();
  std::vector<std::vector<double>> info(keys.size());
  for (const Episode& episode : episodes) {
    returns.push_back(episode.total_reward);
    lengths.push_back(episode.length);
    for (size_t i = 0; i < info.size(); ++i) {
      if (!std::isnan(episode.info[i])) info[i].push_back(episode.info[i]);
    }
  }
  Json json = {{"env", env.name},
               {"episodes", episodes.size()},
               {"mean_return", Mean(returns)},
               {"std_return", std::sqrt(Variance(returns))},
               {"mean_length", Mean({lengths.begin(), lengths.end()})}};
  for (size_t i = 0; i < info.size(); ++i) {
    if (!info[i].empty()) json[keys[i]] = Mean(info[i]);
  }
  json["cut_episodes"] = std::ranges::count(lengths, LongestEvaluation(env));
  json["returns"] = returns;
  json["lengths"] = lengths;
  return json;
}

}  // namespace

absl::Status Eval(const Arguments& arguments, const std::stop_token& stop) {
  std::error_code ignored;
  const bool is_run = std::filesystem::is_directory(arguments.target, ignored);
  GR_ASSIGN_OR_RETURN(Subject subject, is_run ? LoadRun(RunFolder(arguments.target), arguments)
                                              : LoadFile(arguments));
  GR_RETURN_IF_ERROR(ApplyOverrides(arguments, subject));
  const std::shared_ptr<const Lineup> lineup = subject.policy.lineup;
  if (!arguments.against.empty()) {
    if (!lineup)
      return Invalid("--against is for a game of several agents, and this policy is not");
    subject.against = arguments.against;
  }
  if (lineup && subject.against != "self" && lineup->sides.size() < 2)
    return Invalid("--against needs two sides, and all this game's agents are on one");
  GR_ASSIGN_OR_RETURN(const std::vector<Episode> episodes, Play(subject, arguments, stop));

  Json summary = Summarize(episodes, subject.env);
  if (lineup) summary.update(SummarizeGames(episodes, *lineup, subject.against));
  if (!subject.dataset.empty()) summary["dataset"] = subject.dataset;
  if (arguments.json) {
    std::cout << DumpJson(summary) << "\n";
    return absl::OkStatus();
  }
  std::cout << absl::StrFormat(
      "Return %s ± %s over %d episodes of %s, with a mean length of %.1f%s\n",
      FormatReturn(summary["mean_return"].get<double>()),
      FormatReturn(summary["std_return"].get<double>()), episodes.size(), subject.env.name,
      summary["mean_length"].get<double>(),
      is_run ? ", from checkpoint " + arguments.checkpoint : "");
  for (const auto& [name, value] : summary.items()) {
    if (name.starts_with("info")) std::cout << name << " " << value.get<double>() << "\n";
  }
  if (!subject.dataset.empty())
    std::cout << "Recorded as minari:" << arguments.record << ", in " << subject.dataset << "\n";
  std::cout << DescribeGames(summary) << subject.advice;
  return absl::OkStatus();
}

}  // namespace greenroom
