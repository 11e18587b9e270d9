"""Demonstrations beside an off-policy algorithm's own experience."""

import os
import signal

import numpy as np
import pytest
from driver import PATIENCE, wait_for
from lessons import Dial, Lock

LOCK = {"algorithm": "dqn", "env": "python:lessons:Lock", "network": {"hidden": [32]}}


def test_a_lock_opens_with_demonstrations_and_not_without(train):
    keys = LOCK | {"stop": {"steps": 10_000}}
    assert train(**keys, demonstrations=Lock.shown()).evaluate()["mean_return"] == 1
    assert train(**keys, run_dir="alone").evaluate()["mean_return"] == 0


def test_they_outlast_evictions_and_a_killed_replay_server(greenroom, store):
    store(Lock.shown(), Lock())
    greenroom.write_config(
        "algorithm: dqn\nenv: python:lessons:Lock\ndemonstrations: minari:shown-v0\n"
        "replay: {capacity: 1500}\neval: {every_steps: 500}\ndqn: {learning_rate: 0}\n"
    )
    process = greenroom.start_training(actors=1)
    wait_for(lambda: greenroom.status()["env_steps"] > 3000)
    (replay,) = greenroom.pids("replay")
    os.kill(replay, signal.SIGKILL)
    wait_for(lambda: greenroom.pids("replay") not in ([], [replay]))
    assert greenroom.last_metrics().get("eval_return", 0) == 0
    greenroom.run("set", "run", "dqn.learning_rate=5e-4", "stop.return=1")
    assert process.wait(PATIENCE) == 0
    assert greenroom.summary()["stop_reason"] == "return"


@pytest.mark.parametrize("share", [None, 0.25])
def test_they_make_up_their_share_of_each_batch(train, greenroom, share):
    """All of Echo's steps pay -1 and look alike, so its value is the batch's mean reward."""
    shown = {"observations": np.zeros((2, 1)), "rewards": [1], "terminations": [True]}
    train(
        algorithm="dqn",
        env="python:tasks:Echo",
        demonstrations=[shown | {"actions": [action]} for action in (0, 1)],
        dqn={"gamma": 0, "n_step": 1, "learning_rate": 5e-3},
        exploration={"kind": "uniform"},
        replay={"sampler": "uniform"} | ({"demonstration_share": share} if share else {}),
        stop={"steps": 6000},
    )
    assert greenroom.metrics()[-1]["mean_q"] == pytest.approx(2 * (share or 0.5) - 1, abs=0.06)


@pytest.mark.parametrize(
    "keys",
    [
        "algorithm=sac",
        "algorithm=sac network.lstm=4 replay.min_size=8",
        "algorithm=td3 frame_stack=3 replay.shards=2",
        "algorithm=d4pg previous_action=true previous_reward=true",
        "algorithm=r2d2 env_args.continuous=false replay.min_size=8",
    ],
)
def test_each_algorithm_takes_them(greenroom, store, keys):
    env = Dial("r2d2" not in keys)
    store(env.shown(5), env)
    greenroom.write_config("env: python:lessons:Dial\ndemonstrations: minari:shown-v0\n")
    assert greenroom.train(*keys.split(), "network.hidden=[8]", "stop.steps=1500")["updates"] > 0
