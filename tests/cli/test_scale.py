"""Actors that come and go on purpose, and what a watcher sees of them."""

import json
import os
import signal
import urllib.request

import pytest
from driver import PATIENCE, children_of, scrape, wait_for

SLOW = "env_args.step_seconds=0.001"


def get(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=PATIENCE) as response:
        return json.load(response)


@pytest.mark.parametrize("algorithm", ["impala", "dqn"])
def test_scale_adds_and_removes_actors_and_none_counts_as_lost(greenroom, algorithm):
    process = greenroom.start_training(f"algorithm={algorithm}", SLOW, "eval.every_steps=0")
    first = greenroom.pids("actor")
    for count in (5, 0, 1):
        assert f"The run has {count} actor" in greenroom.run("scale", "run", count).stdout
        assert len(actors := greenroom.pids("actor")) == count
        assert (set(first) < set(actors)) == (count == 5)
        # Each role has a process that writes its log.
        wait_for(lambda n=count: len(children_of(process.pid)) == 2 * (n + 2))
    greenroom.wait_for_progress(actors=1)
    url = greenroom.status()["dashboard_url"]
    assert f"Dashboard: {url}\n" in process.output()
    assert [group["labels"]["role"] for group in get(f"{url}/targets")] == [
        "learner",
        "replay",
        "actor",
    ]
    series = scrape(f"{url}/metrics")
    assert series['greenroom_member_joins_total{member="actor"}'] == 6
    assert series['greenroom_member_losses_total{member="actor"}'] == 0


def test_scale_counts_actors_started_by_hand_and_says_how_many_are_useful(greenroom):
    greenroom.start_training(SLOW)
    greenroom.start("actor", "--learner", "run")
    wait_for(lambda: greenroom.status()["actors"] == 3)
    assert "Only 2 can work at once" in greenroom.run("scale", "run", 4).stdout
    assert len(greenroom.pids("actor")) == 4
    assert "cannot go below 1" in greenroom.run("scale", "run", 0, status=2).stderr
    wait_for(lambda: "ppo.max_lag" in greenroom.status()["advice"])


def test_scale_refuses_what_it_cannot_do(greenroom):
    assert "holds no run" in greenroom.run("scale", "run", 2, status=2).stderr
    process = greenroom.start("train", "config.yaml", "--inline", SLOW)
    wait_for(greenroom.updates)
    assert "no 'greenroom train' is running" in greenroom.run("scale", "run", 2, status=1).stderr
    assert "-1" in greenroom.run("scale", "run", "-1", status=2).stderr
    greenroom.run("stop", "run")
    process.wait(PATIENCE)
    assert "has finished" in greenroom.run("scale", "run", 2, status=1).stderr


def test_a_leaving_actor_sends_the_steps_of_a_chunk_that_it_cannot_finish(greenroom):
    chunk = ("ppo.rollout_steps=10000", "actors=1", "env_args.step_seconds=0.05")
    greenroom.start("learner", "config.yaml", *chunk)
    greenroom.start("replay", "--learner", "run")
    actor = greenroom.start("actor", "--learner", "run")
    wait_for(lambda: any(p.get("busy") for p in greenroom.status().get("processes", [])))
    assert greenroom.status()["env_steps"] == 0
    actor.terminate()
    assert actor.wait(PATIENCE) == 0
    wait_for(greenroom.updates)
    assert 0 < greenroom.status()["env_steps"] < 10000
    assert greenroom.status()["discarded_steps"] == 0


def test_a_restarted_learner_keeps_its_dashboard_and_counts_the_restart(greenroom):
    greenroom.start_training(SLOW)
    url = greenroom.status()["dashboard_url"]
    os.kill(victim := greenroom.pids("learner")[0], signal.SIGKILL)
    wait_for(lambda: greenroom.pids("learner") not in ([], [victim]))
    greenroom.wait_for_progress()
    assert scrape(f"{url}/metrics")["greenroom_learner_restarts_total"] == 1
    steps = get(f"{url}/api/runs")["runs"][0]["series"]["env_steps"]
    assert steps == sorted(steps)
