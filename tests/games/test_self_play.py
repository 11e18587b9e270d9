"""A pool, as separate processes keep it."""

import json
import os
import re
import signal

import numpy as np
import pytest
from driver import wait_for
from safetensors.numpy import load_file

POOL = ["self_play={pool: 3, every_steps: 1000}", "ppo.rollout_steps=16", "actors=2"]


def table(greenroom):
    return json.loads((greenroom.run_dir / "checkpoints/pool/table.json").read_text())


def files(greenroom):
    return {
        p.name: p.read_bytes() for p in greenroom.run_dir.glob("checkpoints/pool/*.safetensors")
    }


@pytest.mark.parametrize("how", [[], ["--inline"]])
def test_a_resumed_run_plays_on_against_its_pool(greenroom, how):
    first = greenroom.train(*POOL, *how, "stop.steps=20_000", "eval.every_steps=2000")
    before, saved = table(greenroom), files(greenroom)
    assert len(saved) == 3
    assert first["rating"] == before["latest"]["rating"]
    assert first["eval_return"] > 0

    keys = ["self_play.every_steps=1e9", "stop.steps=30_000"]
    greenroom.run("train", "--resume", "run", *how, *keys)
    after = table(greenroom)
    assert after["members"] == before["members"]
    assert files(greenroom) == saved
    games = {
        entry["opponent"]: entry["wins"] + entry["losses"] for entry in after["latest"]["record"]
    }
    assert all(games[member["number"]] > 50 for member in after["members"])
    member = greenroom.run_dir / "checkpoints/pool" / min(saved)
    assert greenroom.evaluate("run", f"--against={member}")["against"] == str(member)


def test_the_pool_outlives_every_role(greenroom):
    greenroom.start_training(*POOL, "self_play.every_steps=5000", "checkpoint.every_seconds=0.3")
    wait_for(lambda: len(files(greenroom)) == 3)
    for role in ("actor", "replay", "learner"):
        added, victim = table(greenroom)["added"], greenroom.pids(role)[0]
        os.kill(victim, signal.SIGKILL)
        wait_for(lambda role=role, victim=victim: set(greenroom.pids(role)) - {victim})
        wait_for(lambda added=added: table(greenroom)["added"] > added + 1)
        assert len(table(greenroom)["members"]) == 3
    log = (greenroom.run_dir / "logs/learner.log").read_text()
    assert int(re.search(r"resuming at step (\d+)", log)[1]) >= 10_000
    assert "lost a member" not in log


def test_the_best_policy_and_the_stop_go_by_play_against_a_file(greenroom):
    keys = ["ppo.rollout_steps=16", "ppo.learning_rate=3e-3"]
    greenroom.train("--inline", *keys, "stop.steps=10_000")
    greenroom.run_dir.rename(greenroom.folder / "expert")
    against = ["eval={against: expert/policy.safetensors, every_steps: 500}", "stop.return=0"]
    summary = greenroom.train(*keys, *against, "stop.steps=1e6")
    # Whoever begins can always win, so an expert allows no more than an even score.
    assert (summary["stop_reason"], summary["eval_return"]) == ("return", 0)
    played = greenroom.evaluate("run", "--checkpoint=best", "--episodes=20")
    assert played["sides"] == {
        "a": {"wins": 10, "draws": 0, "losses": 0},
        "b": {"wins": 0, "draws": 0, "losses": 10},
    }


def test_each_policy_has_a_table_that_a_resume_keeps(greenroom):
    keys = ["env=python:games:Roles", "algorithm=dqn", "replay.shards=2", "network.hidden=[32]"]
    greenroom.train(*keys, "self_play.pool=2", "stop.steps=6000")
    steps = greenroom.summary()["env_steps"]
    greenroom.run("train", "--resume", "run", f"stop.steps={steps + 1000}")
    last = greenroom.metrics()[-1]
    assert last["replay_items"] > 0.9 * steps
    assert {"twin/critic_loss", "other/critic_loss"} <= last.keys()
    assert greenroom.evaluate("run", "--against=self", "--episodes=30")["mean_return"] == 1


def test_the_saved_policy_is_the_mean_of_the_actors_and_a_resume_goes_on_with_it(greenroom):
    keys = ["--inline", "ppo={rollout_steps: 16, learning_rate: 1e-2}", "eval.every_steps=200"]
    greenroom.train(
        *keys, "self_play={pool: 200, every_steps: 1, average_steps: 1e9}", "stop.steps=1"
    )
    for steps in (500, 1500):
        greenroom.run("train", "--resume", "run", "--inline", f"stop.steps={steps}")
    members = table(greenroom)["members"]
    spans = np.diff([0, *(member["env_steps"] for member in members)])
    pool = [
        load_file(greenroom.run_dir / f"checkpoints/pool/{member['number']:06}.safetensors")
        for member in members
    ]
    assert len(pool) > 5
    for name, weight in load_file(greenroom.run_dir / "policy.safetensors").items():
        mean = np.average([member[name] for member in pool], axis=0, weights=spans)
        assert weight == pytest.approx(mean, abs=1e-5)
    assert load_file(greenroom.run_dir / "policy.safetensors")["logits.bias"] != pytest.approx(
        pool[-1]["logits.bias"], abs=1e-4
    )
