"""Several learners: that they learn, and what happens when one is lost."""

import json
import os
import re
import signal
import urllib.request

import pytest
from driver import PATIENCE, ROOT, is_alive, wait_for

GROUP = ["learners=2", "learner.threads=1"]
# Only a save on the way out can carry the run's progress over.
RARELY = "checkpoint.every_seconds=3600"


def log(greenroom):
    return (greenroom.run_dir / "logs/learner.log").read_text()


def saved_updates(greenroom):
    return max(int(path.stem) for path in greenroom.run_dir.glob("checkpoints/0*.safetensors"))


def wait_for_incarnation(greenroom, number):
    wait_for(lambda: greenroom.last_metrics().get("incarnation") == number)


def test_two_learners_learn_cartpole(greenroom):
    config = ROOT / "configs/cartpole-ppo.yaml"
    greenroom.run("train", config, "run_dir=run", *GROUP, "stop.return=400")
    assert greenroom.summary()["stop_reason"] == "return"
    assert "is learner 1 of 2" in (greenroom.run_dir / "logs/follower-1.log").read_text()


def test_two_learners_learn_off_policy_with_priorities(greenroom):
    config = ROOT / "configs/cartpole-dqn.yaml"
    # A policy that has not learnt scores about 22.
    greenroom.run(
        "train", config, "run_dir=run", *GROUP, "replay.sampler=prioritized", "stop.return=100"
    )
    assert greenroom.summary()["stop_reason"] == "return"


@pytest.mark.parametrize(
    "arguments",
    [
        "algorithm=impala network.lstm=8 frame_stack=2",
        "algorithm=r2d2 replay.min_size=20 exploration.random_steps=0",
        "algorithm=d4pg env=pendulum replay.min_size=500",
    ],
)
def test_every_kind_of_batch_can_be_shared(greenroom, arguments):
    process = greenroom.start("train", "config.yaml", *GROUP, *arguments.split())
    wait_for(lambda: greenroom.last_metrics() or process.poll() is not None)
    assert process.poll() is None, process.output()


def test_the_group_starts_again_from_its_checkpoint_when_any_rank_dies(greenroom):
    process = greenroom.start_training(*GROUP, "checkpoint.every_seconds=0.2")
    for incarnation, role in enumerate(["follower", "learner"], 2):
        saved = wait_for(lambda: saved_updates(greenroom))
        others = set(greenroom.pids()) - {victim := greenroom.pids(role)[0]}
        os.kill(victim, signal.SIGKILL)
        wait_for_incarnation(greenroom, incarnation)
        assert greenroom.updates() >= saved
        wait_for(lambda others=others: others < set(greenroom.pids()))
    first, second = map(int, re.findall(r"resuming at step (\d+)", log(greenroom)))
    assert 0 < first <= second
    assert "has gone; the group starts again" in process.output()
    pids = greenroom.pids()
    greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 0
    assert not any(map(is_alive, pids))


def test_the_group_draws_from_every_shard_and_outlives_one(greenroom):
    greenroom.start_training(*GROUP, "algorithm=impala", "actors=3", "replay.shards=2", actors=3)
    for victim in wait_for(lambda: len(pids := greenroom.pids("replay")) == 2 and pids):
        os.kill(victim, signal.SIGKILL)
        wait_for(lambda victim=victim: len(set(greenroom.pids("replay")) - {victim}) == 2)
        updates = greenroom.updates()
        wait_for(lambda updates=updates: greenroom.updates() > updates + 10)
    assert greenroom.last_metrics()["incarnation"] == 1


def test_a_frozen_follower_is_dropped_and_comes_back(greenroom):
    # Its gradients are more than a socket holds, so writes to it get stuck.
    wide = ["algorithm=impala", "network.hidden=[512, 512]"]
    process = greenroom.start_training(*GROUP, *wide)
    (frozen,) = greenroom.pids("follower")
    os.kill(frozen, signal.SIGSTOP)
    wait_for(lambda: "1 of 2 are here" in greenroom.status().get("waiting_for", ""))
    assert re.search(r"has said nothing for \d+ s", log(greenroom)), log(greenroom)
    os.kill(frozen, signal.SIGCONT)
    wait_for_incarnation(greenroom, 2)
    assert greenroom.pids("follower") == [frozen]

    os.kill(frozen, signal.SIGSTOP)
    greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 0
    assert greenroom.summary()["stop_reason"] == "requested"


def test_a_signal_loses_no_update_and_a_resume_may_change_the_learners(greenroom):
    process = greenroom.start_training(*GROUP, RARELY)
    updates = greenroom.updates()
    os.kill(greenroom.pids("follower")[0], signal.SIGTERM)
    wait_for_incarnation(greenroom, 2)
    assert saved_updates(greenroom) >= updates
    process.terminate()
    assert process.wait(PATIENCE) == 0
    assert saved_updates(greenroom) == greenroom.summary()["updates"]
    for learners in (4, 1):
        before = greenroom.summary()
        more = f"stop.steps={before['env_steps'] + 1}"
        greenroom.run("train", "--resume", "run", f"learners={learners}", more)
        assert greenroom.summary()["updates"] > before["updates"]


def test_by_hand_a_run_waits_for_its_follower_and_keeps_its_address(greenroom):
    learner = greenroom.start("learner", "config.yaml", *GROUP)
    address = wait_for(lambda: greenroom.status().get("processes"))[0]["address"]
    for role in ("replay", "actor"):
        greenroom.start(role, "--learner", address)
    wait_for(lambda: "1 of 2 are here" in greenroom.status().get("waiting_for", ""))
    follower = greenroom.start("learner", "--follow", address)
    wait_for(greenroom.last_metrics)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(greenroom.status()["dashboard_url"] + "/targets") as targets:
        assert "follower" in [group["labels"]["role"] for group in json.load(targets)]

    spare = greenroom.start("learner", "--follow", "run")
    wait_for(lambda: len(greenroom.pids("follower")) == 2)
    follower.kill()
    wait_for_incarnation(greenroom, 2)
    assert greenroom.status()["processes"][0]["address"] == address

    spare.terminate()
    assert spare.wait(PATIENCE) == 0
    wait_for(lambda: "1 of 2 are here" in greenroom.status().get("waiting_for", ""))
    greenroom.run("stop", "run")
    assert learner.wait(PATIENCE) == 0
    assert greenroom.summary()["stop_reason"] == "requested"


def test_a_lone_learner_refuses_a_follower(greenroom):
    greenroom.start("learner", "config.yaml")
    assert "has learners: 1" in greenroom.run("learner", "--follow", "run", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("check learners=3", "envs_per_actor (4) must be a multiple"),
        ("check ppo.batch_size=63", "ppo.batch_size (63) must be a multiple of learners (2)"),
        ("check algorithm=impala learners=3", "rollout_steps (4) must be a multiple"),
        ("check algorithm=dqn learners=3", "dqn.batch_size (64) must be a multiple"),
        ("check device=cuda:1", "cuda:1 is one GPU, and there are 2 learners"),
        ("train --inline", "cannot have 2 learners"),
    ],
)
def test_what_learners_cannot_share_is_refused(greenroom, arguments, complaint):
    command, *rest = arguments.split()
    assert complaint in greenroom.run(command, "config.yaml", *GROUP, *rest, status=2).stderr
    assert not greenroom.run_dir.exists()
