"""A shipped config by its name, and a run with no config at all."""

import json

import pytest
from driver import ROOT


def resolved(greenroom, *words):
    return json.loads(greenroom.run("check", *words, "--json", "--config-only").stdout)


@pytest.mark.parametrize("name", ["cartpole-ppo", "deploy/cartpole"])
def test_a_name_means_its_file(greenroom, name):
    file = ROOT / f"configs/{name}.yaml"
    assert resolved(greenroom, name, "seed=3") == resolved(greenroom, file, "seed=3")


def test_the_users_own_file_comes_first_and_a_folder_does_not(greenroom):
    for name in ("cartpole-ppo", "lr=3.yaml"):
        (greenroom.folder / name).write_text("env: pendulum\nalgorithm: sac\n")
        assert resolved(greenroom, name)["algorithm"] == "sac"
    (greenroom.folder / "cartpole-dqn").mkdir()
    assert resolved(greenroom, "cartpole-dqn")["algorithm"] == "dqn"


def test_pairs_alone_train(greenroom):
    greenroom.run("train", "env=gym:Acrobot-v1", "algorithm=ppo", "run_dir=run", "stop.steps=500")
    assert greenroom.summary()["env_steps"] >= 500
    assert resolved(greenroom, "run_dir=a/b", "env=cartpole", "algorithm=dqn")["run_dir"] == "a/b"


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("cartpole-pop", "did you mean 'cartpole-ppo'?"),
        # It may be a copy that the user has changed, so the shipped one does not take its place.
        ("configs/cartpole-ppo.yaml", "did you mean 'cartpole-ppo'?"),
        ("runs/lr=3/config.yaml", "there is no file runs/lr=3/config.yaml"),
        ("../configs/cartpole-ppo", "there is no file"),
        ("env=cartpole", "algorithm is required"),
    ],
)
def test_a_mistake_is_named(greenroom, word, cause):
    assert cause in greenroom.run("train", word, status=2).stderr
