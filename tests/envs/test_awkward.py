"""Environments that must be played rightly, or refused."""

import json
import shutil

import numpy as np
import pytest
from awkward import Narrow, Unsorted
from driver import ROOT
from greenroom import load_policy

QUICK = [
    "--inline",
    "actors=1",
    "envs_per_actor=8",
    "ppo={rollout_steps: 32, learning_rate: 0.003}",
]


def env(name, vector=False):
    if vector:
        return ["env=python:awkward:in_a_vector", f"env_args.name={name}"]
    return [f"env=python:awkward:{name}"]


def check(greenroom, *arguments, status=0):
    return greenroom.run("check", "config.yaml", *arguments, status=status)


@pytest.mark.parametrize("name", ["Prices", "Faint"])
def test_a_table_and_a_faint_number_are_learned_from(greenroom, name):
    greenroom.train(*QUICK, *env(name), "stop.steps=8000")
    assert greenroom.evaluate("run", "--episodes=200")["mean_return"] > 0.95


def test_check_and_train_say_what_each_leaf_gets(greenroom):
    # The policy is a 48-64-64-2 network, and the normaliser's mean and variance.
    said = "Network: obs normalised; the policy has 7,522 weights"
    assert said in check(greenroom, *env("Prices")).stdout
    assert said in greenroom.run("train", "config.yaml", *env("Prices"), "stop.steps=1").stdout
    as_image = check(greenroom, *env("Prices"), "network.encoder=small").stdout
    assert "obs as a normalised image, through 1 convolution;" in as_image


@pytest.mark.parametrize("learners", [1, 2])
def test_a_run_that_took_a_table_for_an_image_goes_on_so(greenroom, learners):
    greenroom.train(*env("Prices"), "network.encoder=small", "stop.steps=1")
    resumed = ["train", "--resume", "run", "stop.steps=1500", f"learners={learners}"]
    config = greenroom.run_dir / "config.yaml"
    config.write_text(config.read_text().replace("encoder: small", "encoder: auto"))
    assert "obs as a normalised image, through 1 convolution;" in greenroom.run(*resumed).stdout
    assert greenroom.summary()["env_steps"] >= 1500


def test_a_stored_run_keeps_its_normaliser(greenroom):
    def epsilon():
        data = (greenroom.run_dir / "policy.safetensors").read_bytes()
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        graph = json.loads(header["__metadata__"]["policy"])["graph"]
        return [node["attributes"]["epsilon"] for node in graph if node["op"] == "normalize"]

    shutil.copytree(ROOT / "tests/data/run-v1", greenroom.run_dir)
    greenroom.run("train", "--resume", "run", "stop.steps=8000")
    assert epsilon() == [1e-8]
    assert not list(greenroom.run_dir.glob("checkpoints/best-until-*"))


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("name", ["Unsorted", "Levers"])
def test_every_form_of_mask_is_honoured(greenroom, name, vector):
    """Each asserts so, and `check` fails at the first fault."""
    assert "Episodes that ended" in check(greenroom, *env(name, vector)).stderr


@pytest.mark.parametrize("vector", [False, True])
def test_an_action_at_its_bound_is_inside_its_space(greenroom, vector):
    greenroom.train("--inline", *env("Narrow", vector), "stop.steps=200")
    assert "replacing" not in (greenroom.run_dir / "logs/learner.log").read_text()


def test_predict_matches_masks_by_key_and_keeps_to_the_space(greenroom):
    seen = np.zeros((200, 1), np.float32)
    greenroom.train("--inline", *env("Unsorted"), "stop.steps=1")
    masks = {key: np.tile(mask, (200, 1)) for key, mask in Unsorted().action_masks().items()}
    actions, _ = load_policy(greenroom.run_dir, seed=1).predict(seen, action_masks=masks)
    assert (set(actions["steer"]), set(actions["fire"])) == ({1, 2}, {0})

    greenroom.run("train", "config.yaml", "--inline", *env("Levers"), "stop.steps=1", "run_dir=b")
    policy = load_policy(greenroom.folder / "b", seed=1)
    actions, _ = policy.predict(seen, action_masks=np.tile(np.int8([0, 1, 2]), (200, 1)))
    assert set(map(tuple, actions)) == {(0, 1, 0), (0, 1, 1)}

    greenroom.run("train", "config.yaml", "--inline", *env("Narrow"), "stop.steps=1", "run_dir=c")
    policy = load_policy(greenroom.folder / "c", action_space=Narrow.action_space, seed=1)
    assert np.abs(policy.predict(seen)[0]).max() == 0.1


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize(
    ("name", "cause"),
    [("LateMask", "had none after reset()"), ("MaskedBox", "has no choices to mask")],
)
def test_a_mask_that_cannot_be_honoured_is_refused(greenroom, name, cause, vector):
    assert cause in check(greenroom, *env(name, vector), status=2).stderr
    check(greenroom, *env(name, vector), "action_masks=false")


@pytest.mark.parametrize(("name", "number"), [("Overflow", 256), ("Fraction", 0.9)])
def test_a_number_that_bytes_cannot_hold_is_an_error(greenroom, name, number):
    error = check(greenroom, *env(name), status=2).stderr
    assert f"the observation holds {number}," in error
    assert "at step 0" in error


@pytest.mark.parametrize("vector", [False, True])
def test_the_global_generators_follow_the_seed(greenroom, vector):
    greenroom.train("--inline", *env("Dice", vector), "stop.steps=1")
    first, again, other = (greenroom.evaluate("run", f"--seed={n}")["returns"] for n in (1, 1, 2))
    assert first == again != other
    assert len(set(first)) == len(first)


@pytest.mark.parametrize("form", ["plain", "wrapped", "vector"])
def test_max_episode_steps_replaces_a_lower_limit(greenroom, form):
    limited = [*env("limited"), f"env_args.form={form}", "max_episode_steps=7"]
    assert greenroom.train("--inline", *limited, "stop.steps=200")["mean_length"] == 7


def test_an_episode_that_never_ends_is_cut_in_an_evaluation(greenroom):
    greenroom.train("--inline", *env("Endless"), "stop.steps=1")
    result = greenroom.run("eval", "run", "--episodes=2", "--json")
    assert "cut 2 of its 2 episodes at 30000 steps" in result.stderr
    assert json.loads(result.stdout)["cut_episodes"] == 2


@pytest.mark.parametrize("vector", [False, True])
def test_an_absent_number_is_left_out_and_a_dotted_name_reaches_into_dicts(greenroom, vector):
    logged = [*env("Infos", vector), "log_info=[lap, costs.fuel]"]
    summary = greenroom.train("--inline", *logged, "stop.steps=200")
    assert (summary["info/lap"], summary["info/costs.fuel"]) == (12.5, 2)


def test_a_slow_close_is_waited_for(greenroom):
    greenroom.train(*env("Tidy"), "env_args.folder=.", "actors=1", "stop.steps=1000")
    assert len(list(greenroom.folder.glob("closed-*"))) == 2


def test_the_timeout_covers_making_an_environment(greenroom):
    error = check(greenroom, *env("hanging"), "env_timeout_seconds=0.5", status=2).stderr
    assert "env_timeout_seconds (0.5) to be made" in error


def test_an_unknown_id_says_how_to_name_its_package(greenroom):
    assert "gym:MODULE:ID" in check(greenroom, "env=gym:highway-v0", status=2).stderr


@pytest.mark.parametrize(
    ("overrides", "chance"),
    [
        (["env=gym:PongNoFrameskip-v4"], 0),
        (["env=gym:PongNoFrameskip-v0"], 0.25),
        (["env=gym:ALE/Pong-v5"], 0.25),
        (["env=gym:PongNoFrameskip-v4", "atari.sticky_actions=0.25"], 0.25),
    ],
)
def test_an_atari_id_has_its_own_sticky_actions(greenroom, overrides, chance):
    resolved = json.loads(check(greenroom, *overrides, "--json", "--config-only").stdout)
    assert resolved["atari"]["sticky_actions"] == chance
