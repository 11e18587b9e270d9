"""How a supervised run stops, and what happens when its parts die."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from driver import PATIENCE, children_of, is_alive, scrape, wait_for

COUNTER = "env=python:simulators:Counter"


def whole_family(greenroom):
    roles = greenroom.pids()
    keepers = [keeper for pid in roles for keeper in children_of(pid)]
    return roles + keepers + [worker for pid in keepers for worker in children_of(pid)]


def test_stop_saves_and_finishes(greenroom):
    process = greenroom.start_training()
    pids = greenroom.pids()
    assert "already running" in greenroom.run("train", "--resume", "run", status=2).stderr
    greenroom.run("stop", "run")
    assert greenroom.summary()["stop_reason"] == "requested"
    assert process.wait(PATIENCE) == 0
    assert not any(map(is_alive, pids))
    status = greenroom.status()
    assert (status["state"], status["processes"]) == ("finished", [])
    assert status["env_steps"] == greenroom.summary()["env_steps"]


def test_an_inline_run_answers_status_and_stop(greenroom):
    process = greenroom.start("train", "config.yaml", "--inline")
    wait_for(greenroom.updates)
    assert "--inline" in greenroom.run("actor", "--learner", "run", status=2).stderr
    greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_leaves_the_run_open(greenroom, number):
    process = greenroom.start_training(COUNTER)
    family, updates = whole_family(greenroom), greenroom.updates()
    process.send_signal(number)
    assert process.wait(PATIENCE) == 0
    assert not any(map(is_alive, family))
    assert greenroom.status()["state"] == "stopped"
    assert greenroom.summary()["updates"] >= updates
    assert (greenroom.run_dir / f"checkpoints/{greenroom.updates():012}.safetensors").exists()


def test_nothing_outlives_a_killed_supervisor_even_in_a_hung_step(greenroom):
    process = greenroom.start("train", "config.yaml", COUNTER, "env_args={fault: hang, once: hung}")
    wait_for(lambda: (greenroom.folder / "hung").exists() and len(whole_family(greenroom)) == 8)
    family = whole_family(greenroom)
    sockets = Path((greenroom.run_dir / "address").read_text().removeprefix("unix:")).parent
    assert sockets.stat().st_mode & 0o077 == 0
    process.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    subprocess.run(["rm", "-r", sockets], check=True)


@pytest.mark.parametrize("algorithm", ["ppo", "impala"])
def test_each_role_is_replaced_when_it_dies(greenroom, algorithm):
    process = greenroom.start_training(f"algorithm={algorithm}", "checkpoint.every_seconds=0.2")
    for role in ("actor", "replay", "learner"):
        others = set(greenroom.pids()) - {victim := greenroom.pids(role)[0]}
        os.kill(victim, signal.SIGKILL)
        wait_for(lambda dead=victim: (pids := greenroom.pids()) and dead not in pids)
        greenroom.wait_for_progress()
        assert others < set(greenroom.pids())
    greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 0
    assert greenroom.metrics()[-1]["incarnation"] == 2


def test_a_frozen_actor_stalls_nothing_and_comes_back(greenroom):
    greenroom.start_training()
    frozen = greenroom.pids("actor")[0]
    os.kill(frozen, signal.SIGSTOP)
    greenroom.wait_for_progress(actors=1)
    os.kill(frozen, signal.SIGCONT)
    greenroom.wait_for_progress(actors=2)
    assert frozen in greenroom.pids("actor")


def test_a_role_that_stays_frozen_is_replaced(greenroom):
    process = greenroom.start_training("restart_frozen_seconds=3", "env_args.step_seconds=0.001")
    for role in ("actor", "replay", "learner"):
        os.kill(victim := wait_for(lambda r=role: greenroom.pids(r))[0], signal.SIGSTOP)
        wait_for(lambda frozen=victim: not is_alive(frozen))
        greenroom.wait_for_progress()
    assert "replay-0 has not answered for 3 s" in process.output()


def test_with_the_learner_paused_actors_stop_at_their_grants(greenroom):
    greenroom.start_training("algorithm=impala")
    learner, replay, *actors = greenroom.status()["processes"]

    def chunks_made():
        return sum(scrape(a["metrics_url"])["greenroom_actor_chunks_total"] for a in actors)

    os.kill(learner["pid"], signal.SIGSTOP)
    before = chunks_made()
    for _ in range(50):
        assert scrape(replay["metrics_url"])['greenroom_replay_items{table="queue"}'] <= 4
        assert chunks_made() - before <= 4
    os.kill(learner["pid"], signal.SIGCONT)
    greenroom.wait_for_progress()


def test_a_role_that_keeps_dying_ends_the_run(greenroom):
    process = greenroom.start("train", "config.yaml")
    killed = set()
    while process.poll() is None:
        for pid in set(greenroom.pids("replay")) - killed:
            os.kill(pid, signal.SIGKILL)
            killed.add(pid)
    assert process.returncode == 1
    for fact in ("replay-0 died 5 times", "signal 9", "joined run"):
        assert fact in process.output()
    assert greenroom.summary()["stop_reason"] == "error"


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_python_worker_is_replaced(greenroom, fault):
    arguments = f"env_args={{fault: {fault}, once: happened}}"
    summary = greenroom.train(COUNTER, arguments, "env_timeout_seconds=2", "stop.steps=1000")
    assert summary["mean_return"] == 5
    logs = "".join(path.read_text() for path in greenroom.run_dir.glob("logs/actor-*"))
    assert "replacing a Python worker" in logs


@pytest.mark.parametrize(
    ("fault", "facts"),
    [
        ("raise", ["actor", "Traceback", "in misbehave", "ValueError: the reactor is too hot"]),
        ("crash", ["actor", "signal 9"]),
        ("nan", ["environment 0 returned a NaN or infinite observation at step 2"]),
    ],
)
def test_a_broken_environment_ends_the_run_with_the_cause(greenroom, fault, facts):
    result = greenroom.run("train", "config.yaml", COUNTER, f"env_args.fault={fault}", status=1)
    for fact in facts:
        assert fact in result.stderr.partition("error: ")[2]
    assert greenroom.status()["state"] == "finished"


def test_a_hung_step_and_a_long_wait_are_named(greenroom):
    process = greenroom.start("train", "config.yaml", COUNTER, "env_args.fault=hang")
    wait_for(lambda: "environment 0 has spent 20 s in one step" in process.output())
    assert "0 of 2 chunks" in process.output()
    assert "has left" not in (greenroom.run_dir / "logs/learner.log").read_text()
    process.terminate()
    assert process.wait(PATIENCE) == 0


def test_diverging_weights_end_the_run_and_are_not_saved(greenroom):
    result = greenroom.run("train", "config.yaml", "ppo.learning_rate=1e30", status=1)
    assert "NaN or infinite" in result.stderr
    assert greenroom.evaluate("run")["mean_return"] > 0
