"""Real games, through ale-py."""

import sys

import pytest
from driver import ROOT
from needs import need_atari

SMALL = ["--inline", "actors=1", "envs_per_actor=2"]


@pytest.fixture
def arcade(greenroom):
    need_atari(greenroom.environment)
    greenroom.write_config("env: gym:ALE/Breakout-v5\nalgorithm: impala\n")
    return greenroom


def test_the_preprocessing_matches_the_raw_frames(arcade):
    arcade.environment["PYTHONPATH"] += f":{ROOT / 'python/greenroom/worker'}"
    script = arcade.start("-B", ROOT / "tests/atari/against_ale.py", program=sys.executable)
    assert script.wait(120) == 0, script.output()


@pytest.mark.parametrize("algorithm", ["ppo", "pqn", "impala", "dqn"])
def test_env_and_algorithm_are_enough(arcade, algorithm):
    output = arcade.run("check", "config.yaml", f"algorithm={algorithm}", "stop.steps=1e4").stdout
    assert "frame_stack: 4\n" in output
    assert "preset: atari\n" in output
    assert "reward_clipping: clamp_one\n" in output or "clip_rewards: true\n" in output
    assert "Box(0, 255, uint8[84, 84])" in output


def test_a_run_stops_at_its_human_score(arcade):
    # Breakout's returns are never below 0, and this asks for -1.2.
    small = [*SMALL, "atari.screen_size=12", "max_episode_steps=10", "stop.steps=1000"]
    summary = arcade.train(*small, "stop.human_score=-0.1")
    assert (summary["stop_reason"], summary["env_steps"] < 300) == ("human_score", True)
    arcade.run("train", "--resume", "run", "--inline", "stop.human_score=1")
    assert arcade.summary()["stop_reason"] == "steps"


def test_a_lost_life_changes_learning_and_not_the_score(arcade):
    # With no learning to speak of, both runs play the same games.
    common = [*SMALL, "stop.steps=700", "atari.screen_size=12", "impala.learning_rate=1e-12"]
    whole = arcade.train(*common, "run_dir=run", "log_info=[lives]")
    arcade.run(
        "train", "config.yaml", *common, "run_dir=lives", "log_info=[lives]", "atari.life_loss=true"
    )
    lives = arcade.summary("lives")
    assert whole["episodes"] == lives["episodes"] > 0
    assert whole["mean_return"] == lives["mean_return"]
    assert lives["info/lives"] == 0
    assert arcade.weights("run") != arcade.weights("lives")


def test_a_policy_file_keeps_the_preprocessing(arcade):
    arcade.train(*SMALL, "stop.steps=1", "atari.screen_size=12", "max_episode_steps=20")
    assert arcade.evaluate("run/policy.safetensors", "--episodes=1")["lengths"] == [20]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [("fast", []), ("impala", []), ("dqn", ["replay.min_size=100", "replay.samples_per_insert=2"])],
)
def test_pong_runs(arcade, name, overrides):
    config = ROOT / f"configs/pong-{name}.yaml"
    arcade.run(
        "train", config, "run_dir=run", *SMALL, "stop.steps=500", "eval.every_steps=0", *overrides
    )
    assert arcade.summary()["updates"] > 0


def test_an_argument_that_the_preprocessing_owns_is_refused(arcade):
    error = arcade.run("check", "config.yaml", "env_args.frameskip=2", status=2).stderr
    assert "set atari.frame_skip" in error


def test_a_missing_emulator_is_named(greenroom):
    (greenroom.folder / "ale_py.py").write_text("raise ImportError('absent')")
    error = greenroom.run("check", "config.yaml", "env=gym:ALE/Pong-v5", status=2).stderr
    assert "pip install ale-py" in error
