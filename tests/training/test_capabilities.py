"""Walks the table of docs/algorithms.md: each cell trains and is evaluated, or is refused."""

import re

import pytest
from driver import ROOT

PAGE = (ROOT / "docs/algorithms.md").read_text()
HEAD, _, *ROWS = (
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in re.search(r"^\| Capability \|.*?\n\n", PAGE, re.M | re.S)[0].strip().split("\n")
)
ALGORITHMS = [name.lower() for name in HEAD[1:]]
CONTINUOUS = ("d4pg", "td3", "sac")
GAMES = ["env=python:games:Roles", "env=python:games:Roles env_args.continuous=true"]

# The arguments for a discrete algorithm, and for a continuous one if they differ.
CASES = {
    "Discrete actions": ["env=cartpole"],
    "Box actions": ["env=pendulum"],
    "MultiDiscrete, MultiBinary, Dict and Tuple actions": ["env=python:simulators:Workshop"],
    "Dict and Tuple observations": [
        f"env={env} previous_action=true previous_reward=true" for env in ("catch", "pendulum")
    ],
    "Images": ["env=catch", "env=catch_continuous"],
    "`frame_stack`": ["env=cartpole frame_stack=3", "env=pendulum frame_stack=3"],
    "`network.lstm`": ["env=catch network.lstm=4", "env=pendulum network.lstm=4"],
    "`network.layer_norm`": [
        f"env={env} network.layer_norm=true" for env in ("catch", "catch_continuous")
    ],
    "Action masks": ["env=python:masked:doors"],
    "`init_from`": [f"env={env} init_from=source" for env in ("cartpole", "pendulum")],
    "[Several agents](games.md), and a pool": [f"{game} self_play.pool=2" for game in GAMES],
    "`network.critic_only`": [
        f"env=python:tasks:Secret env_args.continuous={flag} network.critic_only=[hidden]"
        for flag in ("false", "true")
    ],
    "A central critic": [f"{game} agents.critic=central" for game in GAMES],
}


def test_the_table_has_every_algorithm(greenroom):
    refusal = greenroom.run("check", "config.yaml", "algorithm=", status=2).stderr
    known = re.findall(r"\w+", refusal.partition("choose from ")[2])
    assert known == sorted([*ALGORITHMS, "bc", "iql"])  # docs/demonstrations.md has these.


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_cell(greenroom, algorithm, row):
    arguments = CASES[row[0]][-1 if algorithm in CONTINUOUS else 0].split()
    arguments += [f"algorithm={algorithm}", "network.hidden=[8]", f"{algorithm}.rollout_steps=8"]
    if row[1 + ALGORITHMS.index(algorithm)] != "yes":
        assert "; use " in greenroom.run("check", "config.yaml", *arguments, status=2).stderr
        return
    if algorithm not in ("ppo", "pqn", "impala", "a3c"):
        arguments += ["replay={min_size: 4, samples_per_insert: 1}", f"{algorithm}.batch_size=4"]
    arguments += ["--inline", "stop.steps=200"]
    if "init_from=source" in arguments:
        greenroom.run("train", "config.yaml", *arguments, "init_from=", "run_dir=source")
    assert greenroom.train(*arguments)["updates"] > 0
    assert len(greenroom.evaluate("run", "--episodes=2")["returns"]) == 2
