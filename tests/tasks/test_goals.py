"""Hindsight, as users meet it. tests/actor/hindsight_test.cc checks each item."""

import pytest

BITS = ["env=python:tasks:Bits", "algorithm=dqn", "log_info=[won]", "network.hidden=[128, 128]"]


def test_bits_are_learned_in_hindsight_and_not_without(greenroom):
    keys = [*BITS, "stop.steps=40_000", "eval.every_steps=0", "--inline"]
    greenroom.train(*keys)
    assert greenroom.evaluate("run", "--episodes=100")["info/won"] >= 0.9
    greenroom.run("train", "config.yaml", *keys, "replay.hindsight=0", "run_dir=plain")
    assert greenroom.evaluate("plain", "--episodes=100")["info/won"] <= 0.1


@pytest.mark.parametrize(
    "more",
    ["algorithm=r2d2", "inference=learner", "network.ignore=[achieved_goal]", "replay.shards=2"],
)
def test_a_cluster_relabels_and_resumes(greenroom, more):
    keys = [*BITS, more, "replay={min_size: 50, samples_per_insert: 1}", "stop.steps=1500"]
    assert "hindsight" in greenroom.run("train", "config.yaml", *keys).stdout
    assert "hindsight" in greenroom.run("train", "--resume", "run", "stop.steps=3000").stdout
    summary = greenroom.summary()
    assert summary["updates"] > 0
    assert summary["env_steps"] == pytest.approx(12 * summary["episodes"], rel=0.1)


def test_a_reward_wrapper_is_refused_with_the_key_that_turns_hindsight_off(greenroom):
    keys = ["check", "config.yaml", "env=python:tasks:doubled_bits", "algorithm=dqn"]
    refusal = greenroom.run(*keys, status=2).stderr
    assert "reward was -2, and compute_reward makes it -1" in refusal
    assert "replay.hindsight: 0" in refusal
    assert "in hindsight" not in greenroom.run(*keys, "replay.hindsight=0").stdout


def test_it_cannot_be_asked_for_where_it_cannot_work(greenroom):
    check = ["check", "config.yaml", "replay.hindsight=0.5"]
    assert "compute_reward" in greenroom.run(*check, "algorithm=dqn", status=2).stderr
    assert "off-policy" in greenroom.run(*check, BITS[0], status=2).stderr
