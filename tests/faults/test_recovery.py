"""What a death costs."""

import os
import re
import signal
from pathlib import Path

import pytest
from driver import children_of, scrape, wait_for

SLOW = "env_args.step_seconds=0.002"


def test_a_killed_learner_goes_back_to_its_checkpoint_and_keeps_its_members(greenroom):
    greenroom.start_training(SLOW, "checkpoint.every_seconds=3")
    wait_for(lambda: len(list(greenroom.run_dir.glob("checkpoints/0*.safetensors"))) > 1)
    learner, *members = greenroom.pids()
    os.kill(learner, signal.SIGSTOP)
    saved = max(int(path.stem) for path in greenroom.run_dir.glob("checkpoints/0*.safetensors"))
    os.kill(learner, signal.SIGKILL)
    log = greenroom.run_dir / "logs/learner.log"
    step = int(wait_for(lambda: re.search(r"resuming at step (\d+)", log.read_text()))[1])
    # A batch has 2 chunks of 128 rows of 2 environments, and gives 80 updates.
    assert 0.85 < step / (saved / 80 * 512) <= 1
    greenroom.wait_for_progress()
    assert sorted(greenroom.pids()[1:]) == sorted(members)


@pytest.mark.parametrize("algorithm", ["impala", "dqn"])
def test_a_killed_actor_costs_only_the_steps_that_it_had_not_sent(greenroom, algorithm):
    greenroom.start("learner", "config.yaml", SLOW, f"algorithm={algorithm}", "actors=1")
    greenroom.start("replay", "--learner", "run")
    actor = greenroom.start("actor", "--learner", "run")
    greenroom.wait_for_progress(actors=1)
    series = scrape(greenroom.status()["processes"][-1]["metrics_url"])
    actor.kill()
    # It may hold the two chunks that it can be granted, of at most 16 rows of 2 environments.
    wait_for(lambda: greenroom.status()["env_steps"] >= series["greenroom_actor_steps_total"] - 64)
    assert greenroom.status()["discarded_steps"] == 0


def test_a_python_worker_has_one_thread_with_no_variable_set(greenroom):
    for name in ("OMP", "OPENBLAS", "MKL"):
        greenroom.environment.pop(f"{name}_NUM_THREADS", None)
    greenroom.start_training("env=python:simulators:Multiplier")
    for actor in greenroom.pids("actor"):
        (keeper,) = children_of(actor)
        (worker,) = children_of(keeper)
        assert len(list(Path(f"/proc/{worker}/task").iterdir())) == 1
