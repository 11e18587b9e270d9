"""The role commands, started by hand."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from driver import BINARY, PATIENCE, ROOT, scrape, wait_for


def start_members(greenroom, *flags):
    return [greenroom.start(role, "--learner", "run", *flags) for role in ("actor", "replay")]


def test_roles_start_in_any_order_and_all_exit_at_the_end(greenroom):
    members = start_members(greenroom)
    wait_for(lambda: all("waiting for the learner" in member.output() for member in members))
    learner = greenroom.start("learner", "config.yaml", "stop.steps=5000")
    assert [process.wait(PATIENCE) for process in [learner, *members]] == [0, 0, 0]
    assert greenroom.summary()["env_steps"] >= 5000


def test_a_learner_resumes_its_folder_and_members_find_it_again(greenroom):
    members = start_members(greenroom)
    learner = greenroom.start("learner", "config.yaml")
    greenroom.wait_for_progress(actors=1)
    assert "already running" in greenroom.run("learner", "config.yaml", status=2).stderr
    learner.terminate()
    assert learner.wait(PATIENCE) == 0
    saved = greenroom.summary()["env_steps"]

    learner = greenroom.start("learner", "config.yaml")
    members.append(greenroom.start("actor", "--learner", "run"))
    greenroom.wait_for_progress(actors=2)
    assert f"resuming at step {saved} " in learner.output()
    greenroom.run("stop", (greenroom.run_dir / "address").read_text().strip())
    assert [process.wait(PATIENCE) for process in [learner, *members]] == [0] * 4


def test_a_finished_run_stays_finished(greenroom):
    summary = greenroom.train("stop.steps=1")
    learner = greenroom.start("learner", "config.yaml", "--stay")
    wait_for(greenroom.pids)
    address = (greenroom.run_dir / "address").read_text().strip()
    assert "has finished" in greenroom.run("actor", "--learner", address).stderr
    idle = greenroom.start("replay", "--learner", address, "--stay")
    wait_for(lambda: "has finished" in idle.output())
    assert greenroom.status()["state"] == "finished"
    for process in (learner, idle):
        assert process.poll() is None
        process.terminate()
        assert process.wait(PATIENCE) == 0
    greenroom.run("learner", "config.yaml")
    assert greenroom.summary() == summary


def test_a_learner_says_what_it_lacks_and_a_spare_shard_takes_over(greenroom):
    greenroom.start("learner", "config.yaml")
    wait_for(lambda: greenroom.status().get("waiting_for") == "an actor")
    greenroom.start("actor", "--learner", "run")
    wait_for(lambda: greenroom.status().get("waiting_for") == "a replay server")
    assert greenroom.status()["bottleneck"] == "replay"
    first = greenroom.start("replay", "--learner", "run")
    greenroom.wait_for_progress(actors=1)
    spare = greenroom.start("replay", "--learner", "run")
    wait_for(lambda: "spare" in spare.output())
    first.kill()
    wait_for(lambda: greenroom.pids("replay") == [spare.pid])
    greenroom.wait_for_progress(actors=1)


def test_only_actors_need_the_simulator_and_one_without_it_fails_alone(greenroom):
    home = greenroom.folder / "elsewhere"
    home.mkdir()
    shutil.copy(ROOT / "tests/simulators/simulators.py", home / "private.py")
    learner = greenroom.start(
        "learner", "config.yaml", "env=python:private:Counter", "stop.steps=9"
    )
    greenroom.start("replay", "--learner", "run")
    assert "no module 'private'" in greenroom.run("actor", "--learner", "run", status=2).stderr
    greenroom.run("actor", "--learner", "run", "--workdir", home)
    assert learner.wait(PATIENCE) == 0


def test_an_actor_gives_up_on_a_learner_that_never_comes(greenroom):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        result = greenroom.run("actor", "--learner", address, "--patience", 0.2, status=1)
    assert f"no learner at {address}" in result.stderr


def test_every_role_serves_metrics_and_health(greenroom):
    greenroom.start_training()
    documented = (ROOT / "docs/metrics.md").read_text()
    status = greenroom.status()
    assert [p["role"] for p in status["processes"]] == ["learner", "replay", "actor", "actor"]
    assert status["bottleneck"] in ("actors", "learner", "cores")
    series = {}
    for process in status["processes"]:
        own = scrape(process["metrics_url"])
        assert own[f'greenroom_resident_bytes{{role="{process["role"]}"}}'] > 1e6
        series |= own
        with grpc.insecure_channel(process["address"], [("grpc.enable_http_proxy", 0)]) as channel:
            answer = channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=PATIENCE)
        assert answer == b"\x08\x01"  # SERVING
    assert series["greenroom_actors"] == 2
    assert series["greenroom_env_steps_total"] >= status["env_steps"] > 0
    assert series["greenroom_learner_updates_total"] >= status["updates"] > 0
    assert 'greenroom_replay_items{table="queue"}' in series
    for name in series:
        assert f"`{name.partition('{')[0]}" in documented


@pytest.mark.parametrize("program", ["", "-actor", "-replay", "-learner"])
def test_only_the_learner_links_libtorch(program):
    path = Path(f"{BINARY}{program}")
    libraries = subprocess.run(["ldd", path], check=True, capture_output=True, text=True).stdout
    assert ("libtorch" in libraries) == (program == "-learner")


@pytest.mark.parametrize(
    ("chosen", "policy"), [("--other", os.SCHED_BATCH), ("--idle", os.SCHED_IDLE)]
)
def test_roles_are_batch_jobs_unless_the_user_chose_otherwise(greenroom, chosen, policy):
    greenroom.start(chosen, 0, BINARY, "replay", "--learner", "run", program="chrt")
    greenroom.start("learner", "config.yaml")
    (shard,) = wait_for(lambda: greenroom.pids("replay"))
    assert os.sched_getscheduler(shard) == policy


def test_programs_need_no_activated_environment(greenroom):
    greenroom.environment = {"PATH": str(greenroom.folder)}
    task = ["env=gym:CartPole-v1", "stop.steps=1"]
    assert "set python to" in greenroom.run("train", "config.yaml", *task, status=2).stderr
    assert greenroom.train(*task, f"python={sys.executable}")["episodes"] > 0


def test_the_deploy_script_trains(greenroom):
    script = ROOT / "deploy/roles.sh"
    process = greenroom.start("config.yaml", "run", 2, "stop.steps=2000", program=script)
    assert process.wait(PATIENCE) == 0, process.output()
    assert greenroom.summary()["env_steps"] >= 2000
