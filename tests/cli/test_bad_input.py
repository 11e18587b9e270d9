"""Mistakes exit 2 before anything starts, and name their cause."""

import pytest
from driver import ROOT
from needs import need_atari, need_games, need_module, need_torch


@pytest.mark.parametrize("command", ["train", "check"])
@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("ppo.learning_rte=1", "did you mean 'ppo.learning_rate'?"),
        ("actors=two", "actors must be a whole number"),
        ("ppo.gamma=1.5", "ppo.gamma must be a number from 0 to 1"),
        ("env=cartpol", "did you mean 'cartpole'?"),
        ("env=gym:Nowhere-v0", "Nowhere"),
        ("env=python:no_such_module:make", "no module 'no_such_module'"),
        ("env=python:simulators:with_a_list_of_actions", "action space is Sequence"),
        ("network.encoder=nature", "network.encoder is for images"),
        ("network.convolutions=[{kernal: 3}]", "did you mean 'kernel'?"),
        ("atari.life_loss=true", "'atari' holds options for a game"),
        ("algorithm=td3", "td3 does not fit the action space Discrete(2)"),
        ("exploration.kind=ou", "off-policy"),
        ("algorithm=ppo2", "did you mean 'ppo'?"),
        ("device=cuda:99", "cuda:99"),
        ("replay.max_bytes=10", "cannot hold one chunk"),
        ("network.hidden=[65536,65536,65536,65536,65536,65536,65536,65536,65536]", "of memory"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_option(greenroom, command, override, cause):
    result = greenroom.run(command, "config.yaml", override, status=2)
    assert cause in result.stderr
    assert not result.stdout
    assert not greenroom.run_dir.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "train"),
        (["trian"], "did you mean 'train'?"),
        (["train", "absent.yaml"], "absent.yaml"),
        (["train", "config.yaml", "--fast"], "--fast"),
        (["train", "--resume", "."], "holds no run"),
        (["eval", "config.yaml", "--json"], "not a safetensors file"),
        (["status", ".", "--json"], "holds no run"),
        (["stop", "."], "holds no run"),
        (["actor"], "--learner"),
        (["replay"], "--learner"),
        (["replay", "config.yaml"], "needs 'tables'"),
        (["learner", "config.yaml", "--listen", "0.0.0.0:0"], "--insecure"),
        (["learner", "config.yaml", "env=cartpol"], "cartpole"),
    ],
)
def test_a_bad_command(greenroom, arguments, cause):
    result = greenroom.run(*arguments, status=2)
    assert cause in result.stderr
    assert not result.stdout
    assert not greenroom.run_dir.exists()


def test_a_run_is_never_overwritten(greenroom):
    def contents():
        return {path: path.read_bytes() for path in greenroom.run_dir.rglob("*") if path.is_file()}

    greenroom.train("stop.steps=1")
    before = contents()
    assert "--resume" in greenroom.run("train", "config.yaml", status=2).stderr
    assert "seed" in greenroom.run("learner", "config.yaml", "seed=5", status=2).stderr
    assert contents() == before


def test_a_config_saved_on_windows_means_the_same(greenroom):
    text = "env: cartpole\nalgorithm: ppo\nstop:\n  steps: {}\n"
    (greenroom.folder / "a.yaml").write_text(text.format("1e6"))
    (greenroom.folder / "b.yaml").write_text(text.format("1_000_000"), "utf-8-sig", newline="\r\n")
    resolved = greenroom.run("check", "a.yaml").stdout
    assert "steps: 1000000\n" in resolved
    assert "Memory" in resolved
    assert greenroom.run("check", "b.yaml").stdout == resolved


def test_odd_folder_names_stay_text(greenroom):
    name = "my run; $(touch x) #1 'é' " + "long" * 40
    greenroom.run("train", "config.yaml", f"run_dir={name}", "stop.steps=1")
    assert greenroom.summary(name)["stop_reason"] == "steps"


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/**/*.yaml")), ids=lambda p: p.stem)
def test_shipped_configs_are_valid(greenroom, config):
    if "gym:ALE/" in config.read_text():
        need_atari(greenroom.environment)
    if "python:examples.encoder" in config.read_text():
        need_torch(greenroom.environment)
        (greenroom.folder / "examples").symlink_to(ROOT / "examples")
    if any(name in config.read_text() for name in ("openspiel:", "pettingzoo", "mpe2")):
        need_games(greenroom.environment)
    if "gym:minigrid" in config.read_text():
        need_module("minigrid", greenroom.environment, "tasks")
    # Only the benchmarks install Box2D and the robots.
    is_absent = any(name in config.read_text() for name in ("LunarLander", "gymnasium_robotics"))
    flags = ["--config-only"] * is_absent
    assert "algorithm: " in greenroom.run("check", config, *flags).stdout


@pytest.mark.parametrize(
    ("replay", "cause"),
    [
        ("{capacity: 2e9}", "TB of memory"),
        ("{capacity: 10, min_size: 11}", "replay.min_size (11) must be"),
        ("{samples_per_insert: 0}", "must be above 0"),
    ],
)
def test_a_replay_that_could_never_work_is_refused_at_the_start(greenroom, replay, cause):
    arguments = ["algorithm=dqn", "env=python:simulators:Pixels", f"replay={replay}"]
    assert cause in greenroom.run("train", "config.yaml", *arguments, status=2).stderr
    assert not greenroom.run_dir.exists()
