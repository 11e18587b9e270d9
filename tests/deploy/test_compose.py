"""The compose target. The real Compose reads the project and every flag, but there is no engine."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import User, assert_kept, hosts_of, members
from containers import Container
from driver import ROOT, wait_for
from needs import need_program
from stand_in import StandIn

COUNT_TARGETS = """\
import json, urllib.request
with urllib.request.urlopen("http://prometheus:9090/api/v1/targets") as reply:
    print(sum(target["health"] == "up" for target in json.load(reply)["data"]["activeTargets"]))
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
        if build := service.get("build"):
            paths += [build["context"], build["dockerfile"], *build["additional_contexts"].values()]
    assert [path for path in paths if not Path(path).exists()] == []
    return project


class Engine:
    """Answers for `docker`. It runs each service but Grafana as a local process."""

    def __init__(self, network, image):
        self.network, self.image = network, image
        self.containers = {}

    def __call__(self, words):
        plugin, file, command, *rest = words
        assert plugin == "compose"
        # With --help, Compose checks the flags and does nothing.
        compose(self.network.folder, file, command, "--help", *rest)
        if command == "up":
            self.project = read_project(self.network.folder, file)
        return getattr(self, command)([word for word in rest if word[0] != "-"], rest) or (0, b"")

    def build(self, *_):
        pass

    def up(self, named, words):
        for name, service in self.project["services"].items():
            if name == "grafana" or (named and name not in named):
                continue
            wanted = service.get("deploy", {}).get("replicas", 1)
            for word in words:
                wanted = int(word.partition(f"--scale={name}=")[2] or wanted)
            names = {f"{name}-{number + 1}" for number in range(wanted)}
            for surplus in self.of(name) - names:
                assert self.containers.pop(surplus).stop() == 0
            for missing in names - self.of(name):
                self.start(name, missing, service)

    def of(self, service):
        return {name for name in self.containers if name.rpartition("-")[0] == service}

    def start(self, service_name, name, service):
        mounts = [
            (v["source"], v["target"], not v.get("read_only")) for v in service.get("volumes", [])
        ]
        for secret in service["secrets"]:
            file = self.project["secrets"][secret["source"]]["file"]
            mounts.append((file, secret["target"], False))
        made = Container(self.network, name, self.image, service["user"], mounts)
        made.variables, made.service = service.get("environment", {}), service
        self.network.name(made.machine, service_name)
        made.start((service["entrypoint"] or [need_program("prometheus")]) + service["command"])
        self.containers[name] = made

    def ps(self, *_):
        rows = [
            {
                "Name": f"{self.project['name']}-{name}",
                "Service": name.rpartition("-")[0],
                "State": "running" if container.is_running() else "restarting",
            }
            for name, container in self.containers.items()
        ]
        return 0, "".join(json.dumps(row) + "\n" for row in rows).encode()

    def exec(self, named, words):
        return self.containers[f"{named[0]}-1"].execute(words[words.index(named[0]) + 1 :])

    def logs(self, named, _):
        names = [name for service in named for name in self.of(service)] or self.containers
        return 0, "".join(self.containers[name].process.output() for name in names).encode()

    def down(self, *_):
        while self.containers:
            _, container = self.containers.popitem()
            assert not container.is_running() or container.stop() == 0


def test_the_project_is_valid_with_every_option(tmp_path):
    need_program("docker-compose")
    user = User(tmp_path)
    (user.folder / "task.py").write_text("# mine\n")
    options = {"grafana_port": 3001, "learner": {"gpus": 1, "cpus": 1.5, "memory": "2G"}}
    deploy = {"target": "compose", "compose": options, "files": ["task.py"], "setup": "pip list"}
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
    assert [call[2] for call in docker.calls] == ["build", "up", "down"]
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
    assert json.loads(stored.read_text())["device"] == "cuda"
    build = services["learner"]["build"]
    assert build["args"] == {"VARIANT": "cuda"}
    context = Path(build["additional_contexts"]["environment"])
    assert {file.name: file.read_text() for file in context.iterdir()} == {
        "task.py": "# mine\n",
        "greenroom-setup.sh": "pip list",
    }
    shipped = {Path(volume["source"]) for volume in services["grafana"]["volumes"]}
    assert set((ROOT / "deploy/monitoring/grafana").iterdir()) <= shipped


@pytest.fixture
def user(network, image):
    for program in ("docker-compose", "prometheus"):
        need_program(program)
    user = User(network.folder, network.desk)
    user.engine = Engine(network, image)
    user.configure({"target": "compose"})
    with StandIn(["docker"], user.engine) as docker:
        user.environment["PATH"] = docker.first_on(network.desk.environment["PATH"])
        yield user


def test_the_services_train_and_prometheus_follows_them(user):
    assert "Dashboard: https://127.0.0.1:9400/" in user.up().stdout
    user.wait_until_learnt()
    user.cluster("scale", 3)
    assert len(members(user.wait_for_actors(3), "replay")) == 1
    wait_for(lambda: user.run(sys.executable, "-c", COUNT_TARGETS, status=None).stdout == "5\n")
    for name, container in user.engine.containers.items():
        if name != "prometheus-1":
            assert container.execute(container.service["healthcheck"]["test"][1:])[0] == 0
        assert container.path("/run/secrets/learner.pem").exists() == (name == "learner-1")
    assert user.cluster("logs", "actor").stdout.count("joined run") == 3
    machines = [container.machine for container in user.engine.containers.values()]
    assert_kept(user.secrets(), machines, user.machine.folder)

    steps = user.status()["env_steps"]
    user.cluster("down")
    status = user.status()
    assert status["state"] == "stopped"
    assert status["env_steps"] >= steps

    error = user.up("--resume", "device=cuda:7", status=1).stderr
    assert "learner-1 failed" in error
    assert "cuda:7" in error
    assert user.engine.containers == {}


def test_fewer_shards_take_over_the_items_of_the_others(user):
    user.configure({"target": "compose"}, algorithm="dqn", ppo=None, actors=1, replay={"shards": 2})
    user.up()
    user.wait_until(lambda status: status.get("updates"))
    user.cluster("down")
    assert list(user.folder.glob("**/replay-1/transitions/index-*"))
    user.up("--resume", "replay.shards=1")
    wait_for(lambda: "items out anew" in user.cluster("logs", "replay", "-n", 1000).stdout)
    wait_for(lambda: not list(user.folder.glob("**/replay-1/transitions/*")))


def test_several_learners(user):
    user.up("learners=2")
    assert hosts_of(user.wait_for_group(2), "follower") == ["follower-1"]
    assert not user.engine.containers["follower-1"].path("/run/secrets/learner.pem").exists()
    wait_for(lambda: user.run(sys.executable, "-c", COUNT_TARGETS, status=None).stdout == "5\n")
    user.cluster("down")
