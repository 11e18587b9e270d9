"""network.critic_only, network.ignore and env_index."""

import greenroom as package
import numpy as np
import pytest
from needs import need_module

SECRET = ["env=python:tasks:Secret", "network.critic_only=[hidden]"]
VALUES = dict.fromkeys(("ppo", "impala", "a3c"), "value_loss")
VALUES |= dict.fromkeys(("d4pg", "td3", "sac"), "critic_loss")
CASES = [(algorithm, "frame_stack=1") for algorithm in VALUES]
CASES += [(name, more) for name in ("ppo", "sac") for more in ("network.lstm=4", "frame_stack=2")]


@pytest.mark.parametrize(("algorithm", "more"), CASES)
def test_a_critic_only_leaf_changes_values_and_never_actions(greenroom, algorithm, more):
    keys = [*SECRET, more, f"algorithm={algorithm}", f"{algorithm}.learning_rate=0"]
    if VALUES[algorithm] == "critic_loss":
        keys += ["replay={min_size: 8, samples_per_insert: 2}", f"{algorithm}.batch_size=8"]
        keys += ["exploration.random_steps=0"]
    keys += [f"{algorithm}.rollout_steps=8", "stop.steps=300", "report_steps=1", "--inline"]
    runs = []
    for sign in (1, -1):
        greenroom.run("train", "config.yaml", *keys, f"env_args.sign={sign}", f"run_dir=run{sign}")
        runs.append(package.Run(greenroom.folder / f"run{sign}"))
    returns, values = (
        [[line[key] for line in run.metrics] for run in runs]
        for key in ("mean_return", VALUES[algorithm])
    )
    assert len(set(returns[0])) > 2
    assert returns[0] == returns[1]  # Each follows from all of an episode's actions.
    assert values[0] != values[1]

    policy, seen = runs[0].policy(), {"seen": np.ones(2)}
    action = policy.predict(seen, deterministic=True)[0]
    assert policy.predict(seen | {"hidden": {"wind": [9, 9]}}, deterministic=True)[0] == action


def test_an_export_needs_no_hidden_leaf(greenroom):
    greenroom.train(*SECRET, "stop.steps=200", "inference=learner")
    assert "hidden" not in greenroom.run("export", "run", "-o", "policy.onnx").stdout
    real = greenroom.evaluate("run", "env_args.has_hidden=false")
    assert real["returns"] == greenroom.evaluate("run")["returns"]


@pytest.mark.parametrize("leaves", ["critic_only", "ignore"])
def test_sac_remembers_a_cue(greenroom, leaves):
    keys = ["env=python:tasks:Cue", "algorithm=sac", f"network.{leaves}=[cue]"]
    keys += ["network={lstm: 16, hidden: [32]}", "sac={sequence_length: 8, burn_in: 4, n_step: 2}"]
    keys += ["sac.initial_temperature=0.1", "eval={every_steps: 500, episodes: 20}"]
    summary = greenroom.train(*keys, "stop={steps: 30_000, return: 0.8}", "--inline")
    assert summary["stop_reason"] == "return"


def test_a_leaf_that_no_network_can_read_is_refused_with_the_line_to_add(greenroom):
    refusal = greenroom.run("check", "config.yaml", "env=python:tasks:Labelled", status=2).stderr
    line = refusal.strip().splitlines()[-1]
    assert line == 'network.ignore: ["0", "2"]'
    with (greenroom.folder / "config.yaml").open("a") as file:
        file.write(line)
    greenroom.train("env=python:tasks:Labelled", "stop.steps=100", "--inline")
    assert package.load_policy(greenroom.run_dir).predict(("a", 1, "b"))[0] in (0, 1)


def test_minigrid_trains_without_its_mission(greenroom):
    need_module("minigrid", greenroom.environment, "tasks")
    env = "env=gym:minigrid:MiniGrid-Empty-5x5-v0"
    assert '["mission"]' in greenroom.run("check", "config.yaml", env, status=2).stderr
    assert greenroom.train(env, "network.ignore=[mission]", "stop.steps=200")["updates"] > 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["network.critic_only=[hiden/wind]"], "did you mean 'hidden/wind'"),
        (["network.ignore=[wind]"], "choose from hidden/wind, hidden/side, seen"),
        (["network.ignore=[seen, hidden]"], "nothing to see"),
        (["network.ignore=[seen]", "network.critic_only=[hidden]"], "nothing to see"),
        (["env=cartpole", "network.ignore=[x]"], "must be a Dict or a Tuple"),
        (["env=python:games:Roles", "network.critic_only=[x]"], "agents.critic: central"),
    ],
)
def test_a_mistake_is_named(greenroom, keys, message):
    assert message in greenroom.run("check", "config.yaml", SECRET[0], *keys, status=2).stderr


def test_no_two_live_environments_have_one_index(greenroom):
    keys = ["env=python:tasks:Slot", "actors=2", "env_workers=2", "eval.every_steps=100"]
    training = greenroom.start_training(*keys, "eval.episodes=2")
    assert len(list(greenroom.folder.glob("slot-*"))) >= 8
    greenroom.run("train", "config.yaml", keys[0], "run_dir=other", "stop.steps=100")
    greenroom.run("stop", "run")
    assert training.wait() == 0
    assert "FileExistsError" not in training.output()
