"""`check`, `eval --video` and vector environments, as commands."""

import json
import os
import re
import signal
import sys

import numpy as np
import pytest
from driver import ROOT, is_alive, wait_for
from needs import need_module
from PIL import Image, ImageSequence

COUNTER = "env=python:simulators:Counter"
RUN = ROOT / "tests/data/run-v1"
POOL = ["env=python:envpool:make_gymnasium", "env_args.task_id=CartPole-v1"]


def test_check_reports_what_it_saw(greenroom):
    report = greenroom.run("check", "config.yaml", COUNTER, "log_info=[won, lost]").stderr
    assert re.search(r"Took [\d,]+ random steps in a batch of 2, at [\d,.]+ steps/s", report)
    assert "rewards from 1 to 1" in report
    assert "its Counter has no get_state()" in report
    assert "'won'" not in report


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", "ValueError: the reactor is too hot"),
        ("crash", "killed by signal 9"),
        ("nan", "NaN or infinite observation at step 1"),
        ("shape", "has shape (3,), but its space has (2,)"),
    ],
)
def test_check_fails_at_the_first_fault(greenroom, fault, cause):
    arguments = [COUNTER, f"env_args={{fault: {fault}, fail_at: 1}}"]
    error = greenroom.run("check", "config.yaml", *arguments, status=2).stderr
    assert error.count(cause) == 1


def play(greenroom, *arguments):
    """A worker that fails is replaced, which the result alone would not show."""
    result = greenroom.run("eval", "run", "--json", *arguments)
    logs = "".join(log.read_text() for log in (greenroom.run_dir / "logs").iterdir())
    assert "replacing" not in result.stderr + logs
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("mode", "source"), [("NextStep", "method"), ("SameStep", "info"), ("Disabled", "dict")]
)
def test_no_member_of_a_vector_takes_a_masked_action(greenroom, mode, source):
    arguments = ["env=python:vectors:doors", f"env_args={{mode: {mode}, source: {source}}}"]
    assert greenroom.train("--inline", "actors=1", "stop.steps=100", *arguments)["mean_length"] == 3
    assert play(greenroom, "--episodes=3")["lengths"] == [3] * 3
    assert not (greenroom.folder / "took-a-masked-action").exists()


def test_gymnasiums_own_vector_plays_whole_episodes(greenroom):
    vector = ["env=python:gymnasium:make_vec", "env_args={id: CartPole-v1, max_episode_steps: 6}"]
    assert greenroom.train("--inline", "actors=1", "stop.steps=100", *vector)["mean_return"] == 6
    result = play(greenroom, "envs_per_actor=3", "--episodes=7")
    assert result["returns"] == result["lengths"] == [6] * 7


def first_actions(greenroom):
    """Of each member that was closed since the last call, the first action of each episode."""
    files = list(greenroom.folder.glob("actions-*"))
    actions = [file.read_text() for file in files]
    for file in files:
        file.unlink()
    return [text for text in actions if text]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_the_policy_plays_every_step_of_every_member(greenroom, mode):
    cues = ["env=python:vectors:three_cues", f"env_args.mode={mode}", "envs_per_actor=16"]
    ppo = "ppo={rollout_steps: 32, learning_rate: 0.003}"
    greenroom.train("--inline", "actors=1", *cues, ppo, "stop.steps=10_000")
    trained = first_actions(greenroom)
    assert len(trained) == 18
    assert all(actions[-100:].count("0") < 10 for actions in trained)
    result = greenroom.run("eval", "run", "--json", "--episodes=40")
    assert (json.loads(result.stdout)["returns"], result.stderr) == ([1] * 40, "")
    assert set("".join(first_actions(greenroom))) == {"1", "2"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["envs_per_actor=3", "inference=learner"],
        ["envs_per_actor=2", "inference=learner"],
        ["--inline", "env_args.fault=crash", "env_args.once=crashed"],
        ["--inline", "algorithm=dqn", "frame_stack=2", "replay.sampler=prioritized"],
        ["--inline", "algorithm=r2d2"],
    ],
)
def test_a_vector_that_resets_in_the_same_step_loses_no_reward(greenroom, arguments):
    vector = ["env=python:vectors:three_counters", "env_args.mode=SameStep"]
    summary = greenroom.train("actors=1", "stop.steps=300", *vector, *arguments)
    assert summary["mean_return"] == 6
    assert greenroom.evaluate("run")["returns"] == [6] * 10
    logs = "".join(log.read_text() for log in (greenroom.run_dir / "logs").iterdir())
    assert logs.count("replacing") == (greenroom.folder / "crashed").exists()


def test_an_evaluation_cuts_the_episodes_of_a_vector_that_resets_only_as_a_whole(greenroom):
    vector = ["env=python:vectors:endless", "envs_per_actor=2"]
    greenroom.train("--inline", "actors=1", "stop.steps=1", *vector)
    assert play(greenroom, "--episodes=3")["cut_episodes"] == 3


def started(greenroom):
    return [int(file.name[len("started-") :]) for file in greenroom.folder.glob("started-*")]


@pytest.mark.parametrize("victim", ["train", "actor", "worker"])
def test_what_a_simulator_starts_does_not_outlive_a_kill(greenroom, victim):
    one = ["actors=1", "envs_per_actor=1"]
    process = greenroom.start("train", "config.yaml", "env=python:awkward:Launcher", *one)
    hung = wait_for(lambda: next(greenroom.folder.glob("hung-*"), None))
    pids = wait_for(lambda: len(live := list(filter(is_alive, started(greenroom)))) >= 2 and live)
    victims = {
        "train": process.pid,
        "actor": wait_for(lambda: greenroom.pids("actor"))[0],
        "worker": int(hung.name[len("hung-") :]),
    }
    os.kill(victims[victim], signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize(("argument", "status"), [("env_args.hangs=no", 0), ("env_workers=2", 2)])
def test_what_a_simulator_starts_ends_with_a_command(greenroom, argument, status):
    launcher = ["env=python:awkward:Launcher", "env_timeout_seconds=2", argument]
    greenroom.run("check", "config.yaml", *launcher, status=status)
    assert started(greenroom)
    assert not any(map(is_alive, started(greenroom)))


def test_an_envpool_is_seeded_and_plays_whole_episodes(greenroom):
    need_module("envpool", greenroom.environment)
    sampling = [*POOL, "max_episode_steps=25", "envs_per_actor=3", "--episodes=12"]
    greenroom.train("--inline", "actors=1", "stop.steps=1", "ppo.learning_rate=1e-9", *POOL)
    first, other = (play(greenroom, *sampling, f"--seed={seed}") for seed in (1, 2))
    assert first["returns"] == first["lengths"] != other["lengths"]
    assert max(first["lengths"]) <= 25
    refusal = greenroom.run("check", "config.yaml", "env=python:vectors:unseeded_pool", status=2)
    assert "its factory must take `seed`" in refusal.stderr


def frames_of(path):
    with Image.open(path) as video:
        return [
            (np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(video)
        ]


def test_a_video_shows_the_first_episode_and_changes_no_result(greenroom):
    short = [RUN, "max_episode_steps=10", "--episodes=20"]
    assert greenroom.evaluate(*short, "--video=swing.gif") == greenroom.evaluate(*short)
    frames = frames_of(greenroom.folder / "swing.gif")
    assert [duration for _, duration in frames] == [50] * 11
    assert (frames[0][0] != frames[-1][0]).any()


def test_a_python_environment_is_recorded_at_its_own_speed(greenroom):
    greenroom.evaluate(RUN, "env=python:simulators:Flicker", "--episodes=1", "--video=a.GIF")
    frames = frames_of(greenroom.folder / "a.GIF")
    assert sum(duration for _, duration in frames) == pytest.approx(21 * 8, abs=20)
    assert min(duration for _, duration in frames) >= 20
    reds = [pixels[0, 0, 0] for pixels, _ in frames]
    assert reds == sorted(set(reds))


def test_an_mp4_has_every_frame(greenroom):
    need_module("imageio_ffmpeg", greenroom.environment)
    greenroom.evaluate(RUN, "env=python:simulators:Flicker", "--episodes=1", "--video=a.mp4")
    count = "import imageio_ffmpeg as f; print(f.count_frames_and_secs('a.mp4')[0])"
    process = greenroom.start("-c", count, program=sys.executable)
    assert (process.wait(120), process.output()) == (0, "21\n")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--video=a.avi"], 2, "must end in .gif or .mp4"),
        (["--video=absent/a.gif"], 1, "cannot write absent/a.gif"),
        (["--video=a.mp4"], 2, "needs imageio[ffmpeg]"),
        (["--video=a.gif", "env=python:simulators:unseen_flicker"], 2, "gave no picture"),
    ],
)
def test_a_video_that_cannot_be_made_says_why(greenroom, arguments, status, cause):
    (greenroom.folder / "imageio_ffmpeg.py").write_text("raise ImportError('absent')")
    assert cause in greenroom.run("eval", RUN, *arguments, status=status).stderr
