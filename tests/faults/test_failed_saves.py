"""Saves that fail, as `status` and the exit status tell of them."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest
from driver import PATIENCE, obstruct, wait_for
from needs import need_program, need_root

DQN = ("algorithm=dqn", "network.hidden=[16]", "eval.every_steps=0", "replay.min_size=100")
OFTEN = ("checkpoint.every_seconds=0.1", "replay.snapshot_seconds=0.1")


@pytest.fixture
def disk(greenroom):
    """The run folder is a small file system of its own."""
    need_root()
    greenroom.run_dir.mkdir()
    mount = [need_program("mount"), "-t", "tmpfs", "-o", "size=32m", "tmpfs", greenroom.run_dir]
    subprocess.run(mount, check=True)
    yield greenroom.run_dir
    greenroom.kill_all()
    subprocess.run([need_program("umount"), "--lazy", greenroom.run_dir], check=True)


def fill_up(disk):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def errors(greenroom):
    return greenroom.status()["save_errors"]


def test_each_save_that_a_full_disk_refuses_shows_and_the_last_fails_the_run(greenroom, disk):
    process = greenroom.start_training(*DQN, *OFTEN)
    assert greenroom.status()["failed_saves"] == 0
    # A save that was under way gives some room back.
    wait_for(lambda: fill_up(disk) or len(errors(greenroom)) == 2)
    count = greenroom.status()["failed_saves"]
    wait_for(lambda: fill_up(disk) or greenroom.status()["failed_saves"] > count + 10)
    said = greenroom.run("status", "run").stdout
    for fact in ("saves failed", "no checkpoint was saved", "no snapshot of", "No space left"):
        assert fact in said

    assert "the run has stopped, but" in greenroom.run("stop", "run", status=1).stderr
    assert process.wait(PATIENCE) == 1
    assert "save" in process.output().partition("error: ")[2]
    assert len(errors(greenroom)) == 2

    os.remove(disk / "ballast")
    greenroom.run("train", "--resume", "run", f"stop.steps={greenroom.status()['env_steps'] + 500}")
    assert errors(greenroom) == []


@pytest.mark.parametrize("inline", [[], ["--inline"]])
def test_a_policy_that_cannot_be_saved_shows_until_one_is(greenroom, inline):
    process = greenroom.start("train", "config.yaml", *inline, "checkpoint.every_seconds=0.1")
    wait_for(greenroom.updates)
    obstacle = greenroom.run_dir / "policy.safetensors.partial"
    obstruct(obstacle)
    (error,) = wait_for(lambda: errors(greenroom))
    assert "policy.safetensors" in error
    obstacle.rmdir()
    wait_for(lambda: not errors(greenroom))
    assert "The latest succeeded" in greenroom.run("status", "run").stdout
    obstruct(obstacle)
    process.terminate()
    assert process.wait(PATIENCE) == 1
    assert "no checkpoint was saved" in greenroom.run("status", "run").stdout


@pytest.mark.parametrize("end", ["signal", "stop"])
def test_a_shard_whose_last_save_fails_fails_train(greenroom, end):
    process = greenroom.start_training(*DQN, "replay.snapshot_seconds=1e6")
    shutil.rmtree(greenroom.run_dir / "replay/0/transitions")
    process.terminate() if end == "signal" else greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 1
    assert "error: replay-0: no snapshot of table 'transitions' was saved" in process.output()
    assert "no snapshot of table" in greenroom.run("status", "run").stdout
