"""`greenroom set`."""

import json
import os
import signal

import greenroom as package
import pytest
from driver import wait_for


def metric_becomes(greenroom, key, value):
    wait_for(lambda: greenroom.last_metrics().get(key) == pytest.approx(value))


def test_a_change_shows_at_once_and_outlives_the_learner(greenroom):
    greenroom.start_training("reset_options.pay=5", "checkpoint.every_seconds=0.1", actors=1)
    wait_for((greenroom.run_dir / "checkpoints/best.safetensors").exists)
    said = greenroom.run("set", "run", "ppo.learning_rate=0.25", "reset_options.pay=1").stdout
    assert "ppo.learning_rate is now 0.25" in said
    metric_becomes(greenroom, "mean_return", 3)
    changes = [line["changes"] for line in greenroom.metrics() if "changes" in line]
    assert changes == [{"reset_options": {"pay": 1}, "ppo.learning_rate": 0.25}]
    assert len(list(greenroom.run_dir.glob("checkpoints/best-until-*"))) == 1
    wait_for((greenroom.run_dir / "checkpoints/best.safetensors").exists)  # Though it scores less.

    os.kill(greenroom.pids("learner")[0], signal.SIGKILL)
    metric_becomes(greenroom, "incarnation", 2)
    metric_becomes(greenroom, "mean_return", 3)
    assert greenroom.last_metrics()["learning_rate"] == 0.25


def test_a_learner_that_is_given_its_first_config_again_keeps_the_change(greenroom):
    words = ["learner", "config.yaml", "--inline", "env=cartpole"]
    for incarnation, more, rate in ((1, [], 1e-3), (2, [], 0.5), (3, ["ppo.learning_rate=0"], 0)):
        learner = greenroom.start(*words, *more)
        metric_becomes(greenroom, "incarnation", incarnation)
        assert greenroom.last_metrics()["learning_rate"] == pytest.approx(rate)
        greenroom.run("set", "run", "ppo.learning_rate=0.5")
        learner.terminate()
        assert learner.wait() == 0


def test_actors_follow_a_change_of_exploration_and_the_evaluator_one_of_its_task(greenroom):
    keys = ["algorithm=dqn", "dqn.learning_rate=0", "dqn.batch_size=4", "log_info=[action]"]
    keys += ["exploration={kind: epsilon, epsilon: 0, random_steps: 0}", "eval.every_steps=200"]
    greenroom.start_training(*keys, "replay={min_size: 8, samples_per_insert: 1}", actors=1)
    assert {line.get("info/action", 0) for line in greenroom.metrics()} <= {0, 1}
    greenroom.run("set", "run", "exploration.epsilon=1", "eval.reset_options.pay=3")
    wait_for(lambda: 0.2 < greenroom.last_metrics().get("info/action", 0) < 0.8)
    metric_becomes(greenroom, "eval_return", 9)


def test_every_learner_follows(greenroom):
    greenroom.start_training("env=cartpole", "learners=2", actors=1)
    greenroom.run("set", "run", "ppo.learning_rate=0.125")
    metric_becomes(greenroom, "learning_rate", 0.125)  # It is the mean over the learners.


def test_a_bad_change_changes_nothing_and_a_limit_ends_the_run(greenroom, monkeypatch):
    keys = ["env=cartpole", "stop.steps=1e12", "ppo.learning_rate={start: 1e-3, end: 0}"]
    training = greenroom.start_training(*keys, actors=1)
    before = (greenroom.run_dir / "config.yaml").read_text()
    for key, message in {
        "ppo.gamma=0.5": "ppo.gamma cannot change while the run trains",
        "seed=5": "cannot change seed",
        "actors=3": "greenroom scale",
        "ppo.learning_rat=1": "did you mean 'ppo.learning_rate'",
        "ppo.entropy_weight=-1": "must be a number from 0",
        "reset_options.gap=1": "cartpole takes none",
        "stop.steps=": "could go on past that",
    }.items():
        assert message in greenroom.run("set", "run", "ppo.clip=0.3", key, status=2).stderr
    assert (greenroom.run_dir / "config.yaml").read_text() == before

    longer = json.loads(greenroom.run("set", "run", "stop.steps=2e12", "--json").stdout)
    assert longer["ppo.learning_rate"]["steps"] == longer["stop.steps"] == 2e12
    monkeypatch.setenv("GREENROOM_BINARY", greenroom.environment["GREENROOM_BINARY"])
    assert package.Run(greenroom.run_dir).set(stop={"steps": 10}) == {"stop.steps": 10}
    assert training.wait() == 0
    assert greenroom.summary()["stop_reason"] == "steps"
    assert greenroom.metrics()[-1]["changes"]["stop.steps"] == 10
    assert "--resume" in greenroom.run("set", "run", "stop.steps=20", status=1).stderr
