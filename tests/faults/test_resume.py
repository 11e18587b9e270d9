"""No resume trains in vain, or loses what a run had."""

import json
import os
import shutil
import signal

import pytest
from driver import is_alive, wait_for

FADING = "ppo: {learning_rate: {start: 1e-3, end: 0}, clip: {start: 0.2, end: 0, steps: 2000}}\n"
PAID = ["--inline", "env=python:awkward:Paid"]


@pytest.fixture
def fading(greenroom):
    greenroom.write_config(
        "env: cartpole\nalgorithm: ppo\nenvs_per_actor: 2\nstop: {steps: 2000}\n" + FADING
    )
    return greenroom


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_schedule_that_ended_at_the_old_limit_stretches_to_the_new(fading):
    fading.train("--inline")
    before = fading.weights()
    fading.run("train", "--inline", "--resume", "run", "stop.steps=4000")
    ppo = json.loads(fading.run("check", "run/config.yaml", "--json").stdout)["ppo"]
    assert ppo["learning_rate"]["steps"] == ppo["clip"]["steps"] == 4000
    assert fading.metrics()[-1]["learning_rate"] > 0
    assert fading.weights() != before


def test_so_does_a_shipped_configs(greenroom):
    for limit, length in {10**6: 10**6, 1000: 200_000}.items():
        checked = greenroom.run("check", "cartpole-ppo", f"stop.steps={limit}", "--json").stdout
        assert json.loads(checked)["ppo"]["learning_rate"]["steps"] == length


@pytest.mark.parametrize("command", ["train", "check", "learner"])
@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        (["ppo.clip.steps=1000"], "ppo.clip"),
        (["stop.steps=", "ppo.learning_rate.steps=9", "ppo.clip=0.2"], "ppo.learning_rate"),
        (
            [
                "algorithm=sac",
                "env=pendulum",
                "sac.critic_learning_rate={start: 1, end: 0, steps: 9}",
            ],
            "sac.critic_learning_rate",
        ),
    ],
)
def test_going_on_past_the_end_for_another_reason_is_refused(greenroom, command, overrides, key):
    greenroom.write_config("env: cartpole\nalgorithm: ppo\nstop: {steps: 2000}\n" + FADING)
    error = greenroom.run(command, "config.yaml", *overrides, status=2).stderr
    assert f"{key} falls to 0" in error
    assert not greenroom.run_dir.exists()


def test_a_run_that_has_lost_its_checkpoints_is_left_as_it_is(greenroom):
    greenroom.train("stop.steps=500")
    shutil.rmtree(greenroom.run_dir / "checkpoints")
    before = contents(greenroom.run_dir)
    for words in (["train", "--resume", "run", "stop.steps=1000"], ["learner", "config.yaml"]):
        assert "init_from=run/policy.safetensors" in greenroom.run(*words, status=2).stderr
    assert contents(greenroom.run_dir) == before


def test_a_run_whose_folder_is_deleted_stops_and_leaves_its_successor_alone(greenroom):
    often = ["algorithm=dqn", "checkpoint.every_seconds=0.1", "replay.snapshot_seconds=0.1"]
    old = greenroom.start_training(*often)
    roles = greenroom.pids()
    for pid in (old.pid, *roles):
        os.kill(pid, signal.SIGSTOP)
    shutil.rmtree(greenroom.run_dir)
    greenroom.train("stop.steps=500")
    before = contents(greenroom.run_dir)
    for pid in (*roles, old.pid):
        os.kill(pid, signal.SIGCONT)
    assert old.wait() == 1
    assert "was deleted or moved" in old.output()
    wait_for(lambda: not any(map(is_alive, roles)))
    assert contents(greenroom.run_dir) == before


@pytest.mark.parametrize("change", ["env_args.pay=1", "eval.env_args.pay=1"])
def test_scores_of_another_task_count_for_nothing(greenroom, change):
    evaluated = ["eval.every_steps=200"] if change.startswith("eval") else []
    greenroom.train(*PAID, "env_args.pay=5", "stop.steps=1000", *evaluated)
    best = greenroom.run_dir / "checkpoints/best.safetensors"
    old = best.read_bytes()
    greenroom.run("train", "--inline", "--resume", "run", change, "stop={steps: 2000, return: 3}")
    assert greenroom.summary()["stop_reason"] == "steps"
    (kept,) = greenroom.run_dir.glob("checkpoints/best-until-*")
    assert kept.read_bytes() == old != best.read_bytes()

    greenroom.run("train", "--inline", "--resume", "run", "stop.steps=2500")
    assert list(greenroom.run_dir.glob("checkpoints/best-until-*")) == [kept]


def test_every_line_of_metrics_parses_after_a_resume(greenroom):
    greenroom.train("--inline", "stop.steps=500")
    whole = greenroom.metrics()
    with (greenroom.run_dir / "metrics.jsonl").open("a") as file:
        file.write('{"format_version": 1, "env_st')
    greenroom.run("train", "--inline", "--resume", "run", "stop.steps=1500")
    assert greenroom.metrics()[: len(whole)] == whole != greenroom.metrics()


def test_a_frozen_learner_is_not_said_to_have_stopped(greenroom):
    greenroom.start_training()
    (learner,) = greenroom.pids("learner")
    os.kill(learner, signal.SIGSTOP)
    assert greenroom.status()["state"] == "not answering"


def test_eval_says_which_checkpoint_it_played_and_names_a_better_one(greenroom):
    greenroom.train(*PAID, "env_args.pay=0.961", "stop.steps=500")
    (line,) = greenroom.run("eval", "run").stdout.splitlines()
    assert line.startswith("Return 0.961 ")
    assert line.endswith("from checkpoint latest")

    shutil.rmtree(greenroom.run_dir)
    greenroom.train("--inline", "stop.steps=5000")
    greenroom.run(
        "train",
        "--inline",
        "--resume",
        "run",
        "stop.steps=10000",
        "ppo.learning_rate=1",
        "ppo.clip=100",
    )
    assert "--checkpoint best" in greenroom.run("eval", "run").stdout
