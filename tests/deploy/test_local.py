"""The local target."""

import json
import os
import re
import subprocess
import sys

import pytest
from clusters import SCRIPT, User, members
from driver import BINARY, ROOT, is_alive, wait_for
from log_files import LIMIT
from needs import need_module


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    # The limit ends a run that a broken `down` leaves behind.
    user.configure({}, stop={"seconds": 300})
    yield user
    for record in user.folder.glob("runs/.clusters/*/cluster.json"):
        user.cluster("down", "--name", record.parent.name)


def test_a_run_from_up_to_down_and_up_again(user):
    assert "Dashboard: http://127.0.0.1:" in user.up().stdout
    assert len(members(user.status(), "actor")) == 2
    assert "already up" in user.up(status=2).stderr
    for actors in (4, 0, 1):
        user.cluster("scale", actors)
        status = user.wait_for_actors(actors)
    assert "1 actor\n" in user.cluster("status").stdout
    assert "train.log" in user.cluster("logs").stdout
    learners = user.cluster("logs", "learner").stdout
    assert "listens on" in learners
    assert "actor-0.log" not in learners

    user.cluster("down")
    assert not any(is_alive(process["pid"]) for process in status["processes"])
    steps = user.summary()["env_steps"]
    assert steps >= status["env_steps"]
    assert user.status()["state"] == "stopped"
    assert "is down" in user.cluster("scale", 1, status=1).stderr
    user.cluster("down")

    assert "add --resume" in user.up(status=2).stderr
    assert "cannot change seed" in user.up("--resume", "seed=2", status=2).stderr
    for more in (1000, 3000):
        user.up("--resume", f"stop.steps={steps + more}")
        status = user.wait_until(lambda status: not status["cluster"]["units"][0]["active"])
        assert status["state"] == "finished"
        assert steps + more <= status["env_steps"] < steps + more + 2000


def test_the_run_gets_the_config_that_was_given(user):
    arguments = {"text": "1e3", "face": "\N{GRINNING FACE}: #", "list": [1.0, True], "none": None}
    (user.folder / "task.py").write_text(
        "import gymnasium\n\ndef make(**given):\n"
        f"    assert repr(sorted(given.items())) == {repr(sorted(arguments.items()))!r}, given\n"
        "    return gymnasium.make('CartPole-v1')\n",
        encoding="utf-8",
    )
    overrides = [
        "env=python:task:make",
        f"env_args={json.dumps(arguments, ensure_ascii=False)}",
        f"seed={2**63 - 1}",
        "stop.steps=1",
    ]
    user.up(*overrides)
    user.wait_until(lambda status: status["state"] == "finished")
    configs = [
        json.loads(user.run(BINARY, "check", *given, "--json", "--spaces-only").stdout)
        for given in (["pole.yaml", *overrides], ["runs/first/config.yaml", "run_dir=runs/first"])
    ]
    assert configs[1] == configs[0] | {"python_path": [str(user.folder)]}


def test_an_image_task_gets_the_preset_that_train_would_give_it(user):
    user.up("env=catch", "stop.steps=1")
    (record,) = user.folder.glob("runs/.clusters/*/cluster.json")
    config = json.loads(record.read_text())["config"]
    assert (config["preset"], config["network"]["activation"]) == ("images", "relu")


def test_logs_follows(user):
    user.up()
    command = [sys.executable, SCRIPT, "logs", "learner", "--follow", "--lines=0"]
    environment = os.environ | user.environment
    with subprocess.Popen(
        command, cwd=user.folder, env=environment, stdout=subprocess.PIPE
    ) as logs:
        assert b"learner.log" in logs.stdout.readline()
        user.cluster("scale", 3)
        assert any(b"has joined" in line for line in logs.stdout)
        logs.terminate()
    assert logs.returncode == 130


def test_a_flood_fills_no_log_and_hides_no_failure(user):
    user.environment["PYTHONPATH"] = str(ROOT / "tests/simulators")
    flood = ["env=python:noisy:Noisy", "actors=1", "envs_per_actor=1", "env_args.first_lines=30000"]
    reason = "RuntimeError: licence error: the licence has run out"
    assert reason in user.up(*flood, "env_args.licensed=false", status=2).stderr
    assert reason in user.cluster("logs").stdout
    user.up(*flood)
    user.wait_for_actors(1)
    assert "step " in user.cluster("logs", "actor").stdout
    user.cluster("down")
    sizes = {file.name: file.stat().st_size for file in user.folder.rglob("*.log*")}
    assert {"train.log.1", "actor-0.log.1"} <= set(sizes)
    assert max(sizes.values()) <= LIMIT


def test_several_clusters_are_told_apart_by_name(user):
    user.up("run_dir=")
    user.up("--name", "second", "run_dir=", "actors=1")
    assert "choose with --name: pole, second" in user.cluster("status", status=2).stderr
    assert "did you mean 'second'" in user.cluster("down", "--name=secnod", status=2).stderr
    user.cluster("down", "--name=pole")
    status = user.status()
    assert (status["cluster"]["name"], status["state"]) == ("second", "running")


def test_a_run_that_cannot_start_fails_up(user):
    assert "absent" in user.up("env=python:absent:make", status=2).stderr
    assert not user.status()["cluster"]["up"]


def test_several_learners(user):
    user.up("learners=2")
    user.wait_for_group(2)
    assert "is learner 1 of 2" in user.cluster("logs", "follower").stdout


def test_a_run_that_learns_from_a_dataset_has_no_actors_and_shows_its_updates(user):
    need_module("minari", user.environment, "datasets")
    user.environment["MINARI_DATASETS_PATH"] = str(user.folder / "datasets")
    teacher = ["env=gym:CartPole-v1", "algorithm=ppo", "run_dir=teacher", "stop.steps=1"]
    user.run(BINARY, "train", "--inline", *teacher)
    user.run(BINARY, "eval", "teacher", "--record=shown-v0")
    pupil = {"algorithm": "bc", "demonstrations": "minari:shown-v0", "stop": {"seconds": 300}}
    user.configure({}, **pupil, **dict.fromkeys(["env", "actors", "envs_per_actor", "ppo"]))
    assert "has no actors to deploy" in user.up("deploy.target=slurm", status=2).stderr

    assert "warning" not in user.up().stderr
    user.wait_until(lambda status: status.get("updates"))
    assert re.search(r"(?m)^running: [\d,]+ updates$", user.cluster("status").stdout)
    assert "has no actors" in user.cluster("scale", 1, status=1).stderr
    user.cluster("down")
    updates = user.summary()["updates"] + 10
    user.up("--resume", f"stop.updates={updates}")
    assert user.wait_until(lambda status: status["state"] == "finished")["updates"] >= updates


def test_the_shipped_config_runs(user):
    user.cluster("up", ROOT / "configs/deploy/cartpole.yaml", "stop.steps=5000")
    wait_for(lambda: user.status()["state"] == "finished")
