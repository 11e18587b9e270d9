"""Runs with several shards, and with more actors than the learner sends policies to."""

import os
import signal

import pytest
from driver import scrape, wait_for

ACTORS = 14
SLOW = ["env_args.step_seconds=0.002", "network.hidden=[8]", f"actors={ACTORS}", "replay.shards=2"]


def metrics_of(greenroom, role):
    processes = greenroom.status()["processes"]
    return [scrape(each["metrics_url"]) for each in processes if each["role"] == role]


def total(metrics, name):
    return sum(value for key, value in metrics.items() if key.startswith(f"greenroom_{name}"))


@pytest.mark.parametrize(
    "keys",
    [
        "ppo={rollout_steps: 8, epochs: 1}",
        "algorithm=impala",
        "algorithm=dqn;eval.every_steps=0;replay={min_size: 50, samples_per_insert: 2}",
    ],
)
def test_shards_relay_policies_and_training_outlives_one(greenroom, keys):
    greenroom.start_training(*SLOW, *keys.split(";"), actors=ACTORS)

    def all_shards_work():
        shards = metrics_of(greenroom, "replay")
        relayed = [total(shard, "relayed_policies_total") for shard in shards]
        return len(shards) == 2 and min(relayed) > 3 * ACTORS

    wait_for(all_shards_work)
    victim = greenroom.pids("replay")[0]
    os.kill(victim, signal.SIGKILL)
    wait_for(lambda: victim not in greenroom.pids("replay"))
    wait_for(all_shards_work)
    greenroom.wait_for_progress(ACTORS)


def test_ppo_learns_from_every_shard_of_its_queue_and_discards_nothing(greenroom):
    keys = ["ppo={rollout_steps: 8, epochs: 1}"]
    greenroom.start_training(*SLOW, *keys, actors=ACTORS)

    def taken():
        return [total(shard, "replay_sampled_total") for shard in metrics_of(greenroom, "replay")]

    wait_for(lambda: len(counts := taken()) == 2 and min(counts) > ACTORS)
    assert greenroom.status()["discarded_steps"] == 0
