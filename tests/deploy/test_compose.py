"""The compose target, with the real Compose on Podman. Its tests there share one run, in order."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import AWKWARD, OFF_POLICY, User, assert_kept, hosts_of, last_restored, stored_items
from driver import BINARY, ROOT, wait_for
from launcher.cluster import Cluster
from launcher.targets.compose import Compose
from machines import Network
from needs import need_program
from podman_engine import BASE, start_podman
from stand_in import StandIn

COUNT_TARGETS = """\
import json, urllib.request
with urllib.request.urlopen("http://127.0.0.1:9090/api/v1/targets") as reply:
    print(sum(target["health"] == "up" for target in json.load(reply)["data"]["activeTargets"]))
"""
SIMULATOR = """\
from pathlib import Path

import gymnasium


def make():
    return gymnasium.make(Path("made-by-setup").read_text().strip())
"""
# No image of Grafana can be had.
COMPOSE = {"grafana": False}
SIGNAL_ROLE = """\
for process in /proc/[0-9]*; do
  [[ $(readlink "$process/exe") != */greenroom-* ]] || kill -s "$0" "${process#/proc/}"
done
"""


def compose(folder, *words):
    environment = {"HOME": str(folder), "DOCKER_HOST": "unix://" + str(folder / "none")}
    command = [need_program("docker-compose"), *words]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def read_project(folder, file):
    """Every path in it exists, which Compose itself does not check."""
    project = json.loads(compose(folder, file, "config", "--format=json").replace("$$", "$"))
    paths = [secret["file"] for secret in project["secrets"].values()]
    for service in project["services"].values():
        paths += [volume["source"] for volume in service.get("volumes", [])]
    assert [path for path in paths if not Path(path).exists()] == []
    return project


def test_the_project_is_valid_with_every_option(tmp_path):
    """Those that Podman cannot run here: GPUs, limits and Grafana."""
    need_program("docker-compose")
    user = User(tmp_path)
    options = {"grafana_port": 3001, "learner": {"gpus": 1, "cpus": 1.5, "memory": "2G"}}
    deploy = {"target": "compose", "compose": options | {"image": "mine:1"}}
    user.configure(deploy, algorithm="dqn", ppo=None, replay={"shards": 2}, learners=4)
    projects = []

    def answer(words):
        if words[2] != "up":
            return 0, b""
        projects.append(read_project(tmp_path, words[1]))
        return 1, b"no engine"

    with StandIn(["docker"], answer) as docker:
        user.environment["PATH"] = docker.first_on("/usr/bin")
        assert "no engine" in user.up(status=1).stderr
    assert [call[2] for call in docker.calls] == ["up", "down"]
    services = projects[0]["services"]
    roles = ["actor", "evaluator", "follower", "learner", "replay-0", "replay-1"]
    assert sorted(services) == sorted([*roles, "grafana", "prometheus"])
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {(port["host_ip"], port["published"]) for port in ports} == {
        ("127.0.0.1", number) for number in ("3001", "9090", "9400")
    }
    for service in services.values():
        assert service["logging"]["options"] == {"max-size": "8m", "max-file": "2"}
    grace = [services[role]["stop_grace_period"] for role in roles]
    assert grace == ["15s", "15s", "2m0s", "24h0m0s", "24h0m0s", "24h0m0s"]
    resources = services["learner"]["deploy"]["resources"]
    assert resources["limits"] == {"cpus": 1.5, "memory": str(2 << 30)}
    assert resources["reservations"]["devices"] == [{"capabilities": ["gpu"], "count": 4}]
    assert services["follower"]["deploy"]["resources"] == resources
    assert services["follower"]["deploy"]["replicas"] == 3
    assert {services[role].get("shm_size") for role in ("learner", "follower")} == {str(1 << 30)}
    (stored,) = user.folder.glob("runs/.clusters/*/config.json")
    config = json.loads(stored.read_text())
    assert (config["device"], config["learner"]["nccl_trusted_network"]) == ("cuda", True)
    shipped = {Path(volume["source"]) for volume in services["grafana"]["volumes"]}
    assert set((ROOT / "deploy/monitoring/grafana").iterdir()) <= shipped


@pytest.mark.parametrize(("actors", "learners", "threads"), [(20, 1, 44), (20, 4, 11), (99, 1, 1)])
def test_learners_with_no_limit_share_the_cores_that_actors_leave(
    monkeypatch, actors, learners, threads
):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    cluster = Cluster.plan("cartpole-ppo", [f"actors={actors}", f"learners={learners}"], None)
    assert Compose(cluster).learner_config()["learner"]["threads"] == threads


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    need_program("docker-compose")
    with Network(tmp_path_factory.mktemp("compose")) as network, start_podman(network) as podman:
        podman.add_prometheus()
        # Podman takes a comma in a mount's path for the start of an option.
        user = User(network.folder, network.desk, AWKWARD.replace(",", ""))
        user.podman = podman
        user.use_the_wheel()
        (user.folder / "task.py").write_text(SIMULATOR)
        deploy = {"target": "compose", "compose": COMPOSE | {"base_image": BASE}}
        deploy |= {"files": ["task.py"], "setup": "echo CartPole-v1 >made-by-setup"}
        user.configure(deploy, env="python:task:make", restart_frozen_seconds=10)
        yield user


def container(user, name):
    (found,) = (each for each in user.podman.names() if each.endswith(f"-{name}"))
    return found


def wait_for_targets(user, count):
    """Until Prometheus has scraped that many, over TLS."""
    asking = [sys.executable, "-c", COUNT_TARGETS]
    wait_for(lambda: user.run(*asking, status=None).stdout == f"{count}\n")


def test_a_setup_that_fails_starts_nothing(user):
    failure = user.up("deploy.setup=echo no licence; false; true", status=1)
    assert "\nno licence\n" in failure.stdout
    assert user.podman.names() == []


def test_up_builds_an_image_in_which_the_users_simulator_trains(user):
    assert "Dashboard: https://127.0.0.1:9400/" in user.up().stdout
    user.image = user.podman.inspect(container(user, "learner-1"))["ImageName"]
    user.wait_until_learnt()
    units = {unit["name"]: unit["state"] for unit in user.status()["cluster"]["units"]}
    names = ["actor-1", "actor-2", "learner-1", "prometheus-1", "replay-0-1"]
    assert units == dict.fromkeys(names, "running")
    for name in names:
        has_key = user.podman.has(container(user, name), "/run/secrets/learner.pem")
        assert has_key == (name == "learner-1")
        if name != "prometheus-1":
            user.podman.run("healthcheck", "run", container(user, name))
    assert_kept(user.secrets(), [user.machine], user.folder)


def test_prometheus_follows_scale(user):
    wait_for_targets(user, 4)
    user.cluster("scale", 3)
    user.wait_for_actors(3)
    wait_for_targets(user, 5)
    assert user.cluster("logs", "actor").stdout.count("joined run") >= 3
    user.cluster("scale", 1)
    user.wait_for_actors(1)
    wait_for_targets(user, 3)


@pytest.mark.parametrize(
    ("name", "signal"), [("learner-1", "KILL"), ("replay-0-1", "KILL"), ("actor-1", "STOP")]
)
def test_a_container_whose_role_dies_or_freezes_comes_back(user, name, signal):
    def started():
        return user.podman.inspect(container(user, name))["State"]["StartedAt"]

    before = started()
    # The container may end before this command does.
    user.podman.run("exec", container(user, name), "bash", "-c", SIGNAL_ROLE, signal, status=None)
    wait_for(lambda: started() != before)
    back = user.wait_for_actors(1)
    user.wait_until(lambda status: status.get("updates", 0) > back["updates"] + 200)
    logs = user.cluster("logs", name.partition("-")[0], "-n", 1000).stdout
    assert signal == "KILL" or "it has not answered for 10 s" in logs


def test_down_saves_and_leaves_no_container(user):
    steps = user.status()["env_steps"]
    user.cluster("down")
    assert user.podman.names() == []
    status = user.status()
    assert status["state"] == "stopped"
    assert status["env_steps"] >= steps


def test_a_learner_that_cannot_start_fails_up(user):
    user.built = {"target": "compose", "compose": COMPOSE | {"image": user.image}}
    user.configure(user.built, run_dir="runs/gpu")
    error = user.up("device=cuda:7", status=1).stderr
    assert "learner-1 failed" in error
    assert "cuda:7" in error
    assert user.podman.names() == []


def test_replay_follows_a_run_from_train_to_fewer_shards_and_back(user):
    config = OFF_POLICY | {"deploy": user.built, "eval": {"every_steps": 0}}
    (user.folder / "moved.yaml").write_text(json.dumps(config))
    run_dir = user.folder / "runs/moved"
    here = ["deploy.target=local", "replay.shards=2"]
    user.run(BINARY, "train", "moved.yaml", *here, "stop.steps=3000")
    held = stored_items(run_dir / "replay")
    assert held > 0

    user.cluster("up", "moved.yaml", "--resume")
    wait_for(lambda: last_restored(user.cluster("logs", "replay", "-n", 1000).stdout) == held)
    user.cluster("down")
    assert stored_items(run_dir / "replay") == 0
    now = stored_items(run_dir / "replay-0")
    assert now >= held

    steps = user.status()["env_steps"] + 1000
    user.run(BINARY, "train", "--resume", run_dir, f"stop.steps={steps}")
    assert last_restored((run_dir / "logs/replay-0.log").read_text()) == now


def test_several_learners(user):
    user.configure(user.built, run_dir="runs/group", learners=2)
    user.up()
    follower = container(user, "follower-1")
    host = user.podman.inspect(follower)["Config"]["Hostname"]
    assert hosts_of(user.wait_for_group(2), "follower") == [host]
    assert not user.podman.has(follower, "/run/secrets/learner.pem")
    wait_for_targets(user, 5)
    user.cluster("down")
