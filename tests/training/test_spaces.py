"""Images, frame stacks and structured spaces, through the commands."""

import json
import shutil
from pathlib import Path

import pytest
from driver import ROOT

WORKSHOP = "env=python:simulators:Workshop"
OFF_POLICY = ["replay.min_size=100", "exploration.random_steps=100", "replay.samples_per_insert=4"]


def test_every_kind_of_leaf_is_learned_from_and_acted_on(greenroom):
    greenroom.write_config(
        "algorithm: ppo\nnetwork: {image_features: 16, hidden: [64], initial_std: 0.3}\n"
        "ppo: {rollout_steps: 32, epochs: 4, learning_rate: 3e-3}\n"
    )
    greenroom.train("--inline", WORKSHOP, "stop.steps=6000")
    # Of 5. Ignoring any one cue costs 0.5 or more.
    assert greenroom.evaluate("run", "--episodes=200")["mean_return"] > 4.7


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "the observation['panel'][1]['dial'] is missing"),
        ("range", "is not in MultiDiscrete"),
    ],
)
def test_a_bad_leaf_is_named(greenroom, fault, cause):
    arguments = ["--inline", WORKSHOP, f"env_args.fault={fault}"]
    assert cause in greenroom.run("train", "config.yaml", *arguments, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("algorithm=dqn env=sorter", "action space is MultiDiscrete([4, 3, 2]); use ppo"),
        (f"algorithm=sac {WORKSHOP}", "hands/0: MultiBinary(2)"),
        ("env=catch network.encoder=nature", "a kernel of 4 does not fit an image of 1 by 1"),
        ("env=catch network.encoder=small network.convolutions=[{}]", "set only one"),
    ],
)
def test_what_cannot_work_is_refused(greenroom, arguments, cause):
    assert cause in greenroom.run("check", "config.yaml", *arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["env=sorter", "algorithm=impala"],
        ["env=catch", "algorithm=dqn", *OFF_POLICY],
    ],
    ids=lambda arguments: arguments[1],
)
def test_a_cluster_trains_on_stacks_resumes_and_is_evaluated(greenroom, arguments):
    first = greenroom.train(*arguments, "frame_stack=3", "stop.steps=600")
    greenroom.run("train", "--resume", "run", "stop.steps=1500")
    assert greenroom.summary()["updates"] > first["updates"] > 0
    assert greenroom.evaluate("run") == greenroom.evaluate("run/policy.safetensors")
    assert (
        "frame_stack" in greenroom.run("train", "--resume", "run", "frame_stack=2", status=2).stderr
    )


def test_an_inline_resume_keeps_the_stacks(greenroom):
    common = ["--inline", "env=catch", "algorithm=impala", "frame_stack=3"]
    greenroom.train(*common, "stop.steps=300")
    greenroom.run("train", "--resume", "run", "--inline", "stop.steps=600")
    greenroom.run("train", "config.yaml", *common, "stop.steps=600", "run_dir=unbroken")
    assert greenroom.weights() == greenroom.weights("unbroken")


@pytest.mark.parametrize(("env", "loaded"), [("cartpole", False), ("catch", True)])
def test_an_actor_loads_onednn_only_for_images(greenroom, env, loaded):
    greenroom.start_training(f"env={env}", "algorithm=impala", "actors=1", actors=1)
    libraries = Path(f"/proc/{greenroom.pids('actor')[0]}/maps").read_text()
    assert ("libdnnl" in libraries) == loaded
    assert "libtorch" not in libraries


def ops_of(policy):
    data = policy.read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return [node["op"] for node in json.loads(header["__metadata__"]["policy"])["graph"]]


@pytest.mark.parametrize("learners", [1, 2])
def test_a_stored_run_keeps_its_stack_and_its_raw_images(greenroom, learners):
    shutil.copytree(ROOT / "tests/data/run-v1-convolutions", greenroom.run_dir)
    before = ops_of(greenroom.run_dir / "policy.safetensors")
    for steps in (200, 300):
        greenroom.run("train", "--resume", "run", f"learners={learners}", f"stop.steps={steps}")
        assert greenroom.summary()["env_steps"] >= steps
        assert ops_of(greenroom.run_dir / "policy.safetensors") == before


@pytest.mark.parametrize("warm", [False, True])
def test_only_a_new_network_is_pooled_and_sees_normalised_images(greenroom, warm):
    stored = ROOT / "tests/data/run-v1-convolutions"
    greenroom.write_config("env: catch\nalgorithm: impala\nframe_stack: 2\n")
    greenroom.train("--inline", "stop.steps=100", *[f"init_from={stored}"] * warm)
    new = {"normalize_image", "max_pool"}
    assert new & set(ops_of(greenroom.run_dir / "policy.safetensors")) == (set() if warm else new)
    assert "preset: images\n" in (greenroom.run_dir / "config.yaml").read_text()


def test_a_stored_run_that_flattened_its_images_goes_on(greenroom):
    shutil.copytree(ROOT / "tests/data/run-v1-image", greenroom.run_dir)
    before = greenroom.summary()["updates"]
    greenroom.run("train", "--resume", "run", "--inline", "--trust-code", "stop.steps=200")
    assert greenroom.summary()["updates"] > before
    assert greenroom.evaluate("run")["episodes"] == 10
