"""What a game combines with, what is made of its policies, and what is refused."""

import re
import subprocess

import imageio.v3 as imageio
import numpy as np
import pytest
from driver import BINARY, ROOT
from greenroom import PolicyError, Run, load_policy
from needs import need_onnx, need_torch

SHORT = ["ppo.rollout_steps=8", "ppo.epochs=1", "stop.steps=500"]
# The keys that ask for each row of the guide's table.
COMBINATIONS = {
    "A memory or a frame stack": "network.lstm=4 frame_stack=2",
    "Your own network": "network.encoder=python:networks:Small",
    "`init_from`": "init_from=source",
    "`--inline`": "--inline",
    "`log_info`": "env=python:games:Duel log_info=[turns]",
    "`network.critic_only`": "network.critic_only=[x]",
    "Several learners": "learners=2",
    "Central inference": "inference=learner",
    "Tree search": "env=python:games:Roles env_args.continuous=true agents.policies= "
    "ppo.search.end_step=400",
    "`previous_action`, `previous_reward`": "previous_action=true",
}
TABLE = re.findall(
    r"^\| (.*?) \| (yes|no) \| (yes|no) \|", (ROOT / "docs/games.md").read_text(), re.M
)


def test_the_guides_table_has_every_combination():
    assert [row[0] for row in TABLE] == list(COMBINATIONS)


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row[0])
@pytest.mark.parametrize("policies", [1, 2])
def test_a_cell_of_the_guides_table(greenroom, row, policies):
    game = ["env=python:games:Tally", *["agents.policies={x: a, y: b}"] * (policies - 1), *SHORT]
    keys = [*game, "self_play.pool=2", *COMBINATIONS[row[0]].split()]
    if row[policies] == "no":
        refusal = greenroom.run("check", "config.yaml", *keys, status=2).stderr
        assert re.search("game|one agent", refusal)
        return
    if "network.encoder" in keys[-1]:
        need_torch(greenroom.environment)
    if keys[-1] == "init_from=source":
        greenroom.run("train", "config.yaml", "--inline", *game, "run_dir=source", "seed=2")
        keys.append("ppo.learning_rate=0")
    first = greenroom.train(*keys)
    if "init_from=source" in keys:
        ours, theirs = (load_policy(greenroom.folder / run, agent="b") for run in ("run", "source"))
        assert ours.probabilities([3]) == pytest.approx(theirs.probabilities([3]), abs=1e-3)
    assert first.get("info/turns") == (4 if "log_info=[turns]" in keys else None)
    greenroom.run("train", "--resume", "run", "stop.steps=1000")
    assert greenroom.summary()["updates"] > first["updates"] > 0
    assert greenroom.evaluate("run", "--episodes=4")["episodes"] == 4


def test_each_agents_export_gives_its_own_answer(greenroom):
    keys = [
        "env=python:games:Roles",
        "ppo={rollout_steps: 16, learning_rate: 3e-3, entropy_weight: 0.2}",
        "ppo={epochs: 4, barrier_weight: 0.02}",
        "network={hidden: [64], activation: relu}",
    ]
    greenroom.train("--inline", *keys, "stop.steps=12_000")
    targets = np.arange(3)
    for shift, agent in enumerate(["twin_0", "twin_1", "other"]):
        answers = ((targets + shift) % 3).tolist()
        for name in ("own.onnx", "own.safetensors"):
            greenroom.run("export", "run", f"--agent={agent}", "-o", name)
        session = need_onnx()[1].InferenceSession(greenroom.folder / "own.onnx")
        assert session.run(["action"], {"obs": targets})[0].tolist() == answers
        own = greenroom.folder / "own.safetensors"
        for policy in (load_policy(own), load_policy(greenroom.run_dir, agent=agent)):
            assert policy.predict(targets, deterministic=True)[0].tolist() == answers
        assert greenroom.evaluate(own, "--trust-code")["mean_return"] == 1

    assert "--agent NAME" in greenroom.run("export", "run", "-o", "a.onnx", status=2).stderr
    refusal = greenroom.run("export", "run", "--agent=twin_2", "-o", "a.onnx", status=2).stderr
    assert "plays no agent 'twin_2'" in refusal
    with pytest.raises(PolicyError, match="one of twin_0, twin_1, other"):
        load_policy(greenroom.run_dir)


def run_in_cpp(greenroom, file, rows):
    """The action of each of `rows` environments that all see 0."""
    program = [BINARY.with_name("runtime_driver"), greenroom.folder / file, str(rows)]
    given = bytes([1] * rows) + np.zeros(rows, np.float32).tobytes()
    output = subprocess.run(program, input=given, capture_output=True, check=True).stdout
    return np.frombuffer(output, np.int64, rows)


@pytest.mark.parametrize("pool", [0, 2])
def test_only_a_policy_that_met_a_pool_samples_by_default(greenroom, pool):
    greenroom.train("--inline", "env=python:games:Pennies", f"self_play.pool={pool}", *SHORT)
    for name in ("a.onnx", "a.safetensors"):
        greenroom.run("export", "run", "--agent=a", "-o", name)
    chances = load_policy(greenroom.run_dir, agent="a").probabilities([0])
    expected = chances[1] if pool else chances.argmax()
    rows = 20_000
    session = need_onnx()[1].InferenceSession(greenroom.folder / "a.onnx")
    in_onnx = session.run(["action"], {"obs": np.zeros((rows, 1), np.float32)})[0]
    # That is 7 standard deviations, since a model draws its own seed.
    assert in_onnx.mean() == pytest.approx(expected, abs=0.025)
    assert run_in_cpp(greenroom, "a.safetensors", rows).mean() == pytest.approx(expected, abs=0.025)
    for target in ("run", "run/policy.safetensors"):
        played = greenroom.evaluate(target, "--trust-code", "--against=run", "--episodes=40")
        assert len(set(played["returns"][::2])) == (3 if pool else 1)


def test_eval_rotates_the_seats_whatever_the_size_of_its_batch(greenroom, monkeypatch):
    greenroom.train("--inline", *SHORT)
    played = greenroom.evaluate("run", "--against=random", "--episodes=21")
    assert [sum(side.values()) for side in played["sides"].values()] == [11, 10]
    assert played["wins"] == played["returns"].count(1)
    assert greenroom.evaluate("run", "envs_per_actor=1", "--episodes=21") == played
    text = greenroom.run("eval", "run", "--episodes=21").stdout
    assert f"Against random: won {played['wins']}, drew 0, lost {played['losses']}\n" in text

    greenroom.run("export", "run", "--agent=b", "-o", "b.safetensors")
    assert list(greenroom.evaluate("run", "--against=b.safetensors")["sides"]) == ["a"]
    for name, value in greenroom.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(greenroom.folder)
    assert Run("run").evaluate(21, against="random") == played


def test_a_game_is_filmed(greenroom):
    greenroom.train("--inline", *SHORT)
    played = greenroom.evaluate("run", "--episodes=1", "--video=game.gif")
    frames = imageio.imread(greenroom.folder / "game.gif")
    assert len(frames) == played["lengths"][0] + 1
    assert (frames[0].max(), frames[-1].max()) == (200, 0)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("env=cartpole self_play.pool=2", "'self_play' is for a game of several agents"),
        ("env=cartpole agents.critic=central", "'agents' is for a game of several agents"),
        ("env=cartpole eval.against=random", "'eval.against' is for a game of several agents"),
        ("agents.policies.x=c", "no agent matches 'c'; "),
        ("eval.against=rnadom", "must be random, self, a run folder or a policy file"),
        (f"eval.against={ROOT}/tests/data/run-v1", "not from a game of several agents"),
        ("env=python:games:Stuck", "agent a: it is to act, and its action mask allows no action"),
        ("algorithm=sac", "policy 'all': algorithm sac does not fit the action space Discrete(2)"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run_begins(greenroom, keys, cause):
    assert cause in greenroom.run("train", "config.yaml", *keys.split(), status=2).stderr
    assert not greenroom.run_dir.exists()
