// What becomes of each agent's steps, on the games of tests/simulators/games.py.
#include <filesystem>

#include "actor/chunk_maker.h"
#include "learner/run_plan.h"
#include "policy/acting/local_policy.h"
#include "replay/table/table.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::ElementsAreArray;

struct Row {
  bool operator==(const Row&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Row& row) {
    return out << "{" << row.seen << ", " << row.reward << ", " << row.end << "}";
  }

  float seen = 0;
  float reward = 0;
  std::string end;  // "terminated", "truncated", or "final" for a row that is not valid.
};

struct Policies final : PolicySource {
  absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion /*oldest*/) override {
    return latest;
  }
  absl::StatusOr<std::shared_ptr<const PolicyFile>> Opponent(int64_t number) override {
    fetched.push_back(number);
    return opponents.at(number);
  }

  std::shared_ptr<const PolicyFile> latest;
  std::map<int64_t, std::shared_ptr<const PolicyFile>> opponents;
  std::vector<int64_t> fetched;
};

// One actor with one environment.
struct Harness {
  Harness(const std::string& game, const std::vector<std::string>& overrides)
      : config(Must(ParseConfig(
            "{algorithm: ppo, envs_per_actor: 1, env: 'python:games:" + game + "'}", overrides))),
        environment(Must(MakeEnvironment(config.env, 1))),
        plan(Must(PlanRun(config, environment->spec(), nullptr, {}))),
        actor(MakeChunkMaker({.plan = plan.chunk, .seed = 1, .boot = 1}, *environment, policies,
                             written)) {
    policies.latest = Policy();
  }

  // Its weights are random. With a `favourite`, it always takes that action.
  std::shared_ptr<const PolicyFile> Policy(std::optional<int64_t> favourite = {}) const {
    auto file = std::make_shared<PolicyFile>(OutlineOf(plan));
    Random random(1);
    for (size_t i = 0; i < plan.All().size(); ++i) {
      Columns weights = Allocate(Must(InferTypes(plan.All()[i]->policy)).weights);
      for (auto& [name, column] : weights) {
        for (float& x : column.As<float>()) x = static_cast<float>(random.Uniform(0.01, 0.05));
      }
      if (favourite) weights.at("logits.bias").As<float>()[*favourite] = 100;
      AddPolicyPart(i, std::move(weights), file->weights);
    }
    return file;
  }

  Chunk Serve(const Pairing& pairing = {}) {
    CHECK_OK(actor->Serve({.pairing = pairing}));
    return written.chunks.back();
  }

  Config config;
  Policies policies;
  const std::unique_ptr<Environment> environment;
  ChunkList written;
  const Plan plan;
  const std::unique_ptr<ChunkMaker> actor;
};

// From the first valid row to the one that follows the last.
std::vector<Row> RowsOf(const Columns& chunk, int64_t column) {
  const Shape& shape = chunk.at(kValid).shape();
  std::vector<Row> rows;
  size_t used = 0;
  for (int64_t row = 0; row <= shape[0]; ++row) {
    const int64_t cell = row * shape[1] + column;
    const float seen = chunk.at(kObservation).As<float>()[cell];
    if (row == shape[0] || chunk.at(kValid).As<uint8_t>()[cell] == 0) {
      if (!rows.empty()) rows.push_back({seen, 0, "final"});
      continue;
    }
    rows.push_back({seen, chunk.at(kReward).As<float>()[cell],
                    chunk.at(kTerminated).As<uint8_t>()[cell] != 0  ? "terminated"
                    : chunk.at(kTruncated).As<uint8_t>()[cell] != 0 ? "truncated"
                                                                    : ""});
    used = rows.size() + 1;
  }
  rows.resize(used);
  return rows;
}

TEST(GamesTest, AnAgentsRewardIsAllThatCameBetweenItsTurnsTheLosersLastToo) {
  const Chunk chunk = Harness("Duel", {"ppo.rollout_steps=3"}).Serve();
  EXPECT_THAT(RowsOf(chunk.columns, 0),
              ElementsAre(Row{100, 0.75}, Row{102, -0.75, "terminated"}, Row{104, 0, "final"}));
  EXPECT_THAT(RowsOf(chunk.columns, 1),
              ElementsAre(Row{201, 0}, Row{203, 1, "terminated"}, Row{204, 0, "final"}));
  EXPECT_THAT(std::span(chunk.columns.at(kAgentIndex).As<int64_t>()).subspan(2),
              ElementsAre(0, 1, 0, 1, 0, 1));
  EXPECT_EQ(chunk.work.steps, 4);
  ASSERT_EQ(chunk.work.episodes.size(), 1);
  EXPECT_EQ(chunk.work.episodes[0].length, 4);
  EXPECT_THAT(chunk.work.episodes[0].returns, ElementsAre(0.5));
}

TEST(GamesTest, EachPolicyHasItsOwnPartOfAChunkAndItsOwnReturn) {
  const Chunk chunk =
      Harness("Duel", {"ppo.rollout_steps=3", "agents.policies={x: b, y: a}"}).Serve();
  const std::vector<Columns> parts = SplitByPolicy(chunk.columns, 2);
  EXPECT_EQ(RowsOf(parts[0], 0).front().seen, 201);
  EXPECT_EQ(RowsOf(parts[1], 0).front().seen, 100);
  EXPECT_FALSE(parts[0].contains(kAgentIndex));
  EXPECT_THAT(chunk.work.episodes.at(0).returns, ElementsAre(1, 0));
}

TEST(GamesTest, AgentsLeaveEarlyAndJoinLateInOneEpisode) {
  const Chunk chunk = Harness("Visits", {"ppo.rollout_steps=6"}).Serve();
  EXPECT_EQ(RowsOf(chunk.columns, 0).size(), 5 + 1);
  EXPECT_EQ(RowsOf(chunk.columns, 1).size(), 5 + 1);
  EXPECT_THAT(RowsOf(chunk.columns, 2),
              ElementsAre(Row{300, 1}, Row{301, 1, "terminated"}, Row{302, 0, "final"}));
  EXPECT_THAT(RowsOf(chunk.columns, 3),
              ElementsAre(Row{403, 1}, Row{404, 1, "terminated"}, Row{405, 0, "final"}));
  EXPECT_EQ(chunk.work.steps, 5 + 5 + 2 + 2);
  EXPECT_EQ(chunk.work.episodes.size(), 1);
}

TEST(GamesTest, AColumnWithTooFewRowsIsCutAsByATimeLimitAndGoesOnInTheNextChunk) {
  Harness harness("Duel", {"ppo.rollout_steps=3", "ppo.gamma=0.5", "env_args.turns=100"});
  const Columns first = harness.Serve().columns;
  EXPECT_THAT(RowsOf(first, 0), ElementsAre(Row{100, 0.75}, Row{102, 0.75}, Row{104, 0, "final"}));
  EXPECT_THAT(RowsOf(first, 1), ElementsAre(Row{201, 0, "truncated"}, Row{203, 0, "final"}));
  const Columns second = harness.Serve().columns;
  EXPECT_EQ(RowsOf(second, 0).front().seen, 104);
  EXPECT_EQ(RowsOf(second, 1).front().seen, 203);
  EXPECT_THAT(second.at(kRunningReturn).As<float>(), ElementsAre(0.75 + 0.5 * 0.75, 0));
}

TEST(GamesTest, ATimeLimitTruncatesEveryAgentWithWhatItHasEarned) {
  const Columns chunk =
      Harness("Duel", {"ppo.rollout_steps=3", "max_episode_steps=3"}).Serve().columns;
  EXPECT_THAT(RowsOf(chunk, 0),
              ElementsAre(Row{100, 0.75}, Row{102, 0.25, "truncated"}, Row{103, 0, "final"}));
  EXPECT_THAT(RowsOf(chunk, 1), ElementsAre(Row{201, 0, "truncated"}, Row{203, 0, "final"}));
}

TEST(GamesTest, ACrashCutsEachAgentAtItsLastObservation) {
  const std::string mark = testing::TempDir() + absl::StrCat("crashed-", UniqueId());
  const Columns chunk =
      Harness("Duel", {"ppo.rollout_steps=5", "env_args.crash_once=" + mark}).Serve().columns;
  std::filesystem::remove(mark);
  EXPECT_THAT(RowsOf(chunk, 0),
              ElementsAre(Row{100, 0.75, "truncated"}, Row{102, 0, "final"}, Row{100, 0.75},
                          Row{102, -0.75, "terminated"}, Row{104, 0, "final"}));
  EXPECT_THAT(RowsOf(chunk, 1),
              ElementsAre(Row{201, 0}, Row{203, 1, "terminated"}, Row{204, 0, "final"}));
}

TEST(GamesTest, AnAgentsMemoryAndFramesHoldOnlyItsOwnObservations) {
  Harness harness("Duel",
                  {"ppo.rollout_steps=4", "env_args.turns=100", "network.lstm=3", "frame_stack=3",
                   "ppo.normalize_observations=false", "network.hidden=[]"});
  harness.Serve();
  const Columns chunk = harness.Serve().columns;
  ASSERT_EQ(RowsOf(chunk, 1).front().seen, 205);
  EXPECT_THAT(chunk.at("history/obs").As<float>(), ElementsAre(102, 104, 201, 203));

  LocalPolicy alone(1, LocalPolicy::Mode::kLikeliest);
  ASSERT_OK(alone.Load(harness.policies.latest));
  std::vector<float> state;
  for (const float seen : {201.F, 203.F}) {
    const Columns observation = {{kObservation, FloatColumn({1, 1}, {seen})},
                                 {kAgentIndex, Column::Of(std::array<int64_t, 1>{1})}};
    const std::array<uint8_t, 1> starts = {seen == 201};
    state = Values<float>(Must(alone.Act(observation, starts))->at(kNextState));
  }
  EXPECT_THAT(chunk.at(kState).As<float>().subspan(state.size()), ElementsAreArray(state));
}

TEST(GamesTest, ATablesItemsAreTheSameForAnyLengthOfChunk) {
  // Of each: the frames that it starts from, its rewards, and the frames that it ends on.
  using Item = std::vector<float>;
  const auto items_of = [](int rows) {
    Harness actor("Visits", {"algorithm=dqn", "dqn.n_step=2", "frame_stack=2",
                             "replay.sampler=uniform", absl::StrCat("dqn.rollout_steps=", rows)});
    Table table(actor.config.ShardTable(1), 1);
    for (int64_t steps = 0; steps < 100;) {
      Chunk chunk = actor.Serve();
      steps += chunk.work.steps;
      if (!chunk.columns.empty()) CHECK_OK(table.Insert(chunk, 0));
    }
    constexpr int kCount = 2000;
    const Columns drawn = Must(table.Sample(kCount, 0)).columns;
    const auto seen = drawn.at(kObservation).As<float>();
    const auto rewards = drawn.at(kReward).As<float>();
    std::set<Item> items;
    for (size_t i = 0; i < kCount; ++i) {
      items.insert({seen[2 * i], seen[2 * i + 1], rewards[i] + rewards[kCount + i],
                    seen[2 * (kCount + i)], seen[2 * (kCount + i) + 1]});
    }
    return items;
  };
  const std::set<Item> items = items_of(1);
  EXPECT_EQ(items.size(), 5 + 5 + 2 + 2);
  EXPECT_THAT(items,
              testing::IsSupersetOf({Item{101, 102, 2, 103, 104}, Item{300, 300, 2, 301, 302},
                                     Item{403, 404, 1, 404, 405}}));
  for (const int rows : {2, 3, 7}) EXPECT_EQ(items_of(rows), items) << rows;
}

TEST(GamesTest, AnOpponentStaysToTheEndOfItsGameAndNoneOfItsRowsIsKept) {
  Harness harness("Tally", {"ppo.rollout_steps=1"});
  harness.policies.latest = harness.Policy(0);
  harness.policies.opponents = {{1, harness.Policy(1)}, {2, harness.Policy(0)}};
  std::map<int64_t, std::set<int64_t>> outcomes;  // By opponent.
  std::set<int64_t> sides;
  int64_t steps = 0;
  int64_t games = 0;
  // A game takes several chunks, and each names another opponent.
  Random random(1);
  while (games < 40) {
    const Chunk chunk = harness.Serve({1 + random.Below(2), 1, 1});
    steps += chunk.work.steps;
    EXPECT_THAT(chunk.columns.at(kReward).As<float>(), Each(0));
    for (const Episode& game : chunk.work.episodes) {
      ++games;
      outcomes[game.opponent].insert(game.outcome);
      sides.insert(game.side);
    }
  }
  EXPECT_THAT(outcomes[1], ElementsAre(-1));
  EXPECT_THAT(outcomes[2], ElementsAre(0));
  EXPECT_THAT(sides, ElementsAre(0, 1));
  EXPECT_EQ(steps, 3 * games);
  EXPECT_THAT(harness.policies.fetched, testing::UnorderedElementsAre(1, 2));
}

TEST(GamesTest, ATeamPlaysTheLatestPolicyTogether) {
  Harness harness("Visits",
                  {"ppo.rollout_steps=120", "agents.teams={long: [a, b], short: [c, d]}"});
  harness.policies.opponents = {{1, harness.Policy()}};
  std::set<std::tuple<int64_t, double, int64_t>> results;
  for (const Episode& game : harness.Serve({1, 0.5, 1}).work.episodes)
    results.emplace(game.side, game.total_reward, game.outcome);
  EXPECT_THAT(results,
              ElementsAre(std::tuple(-1, 3.5, 0), std::tuple(0, 5.0, 1), std::tuple(1, 2.0, -1)));
}

}  // namespace
}  // namespace greenroom
