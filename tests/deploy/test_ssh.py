"""The ssh target, through a real sshd on three machines. The tests share one run, in order."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import (
    AWKWARD,
    LEARNT,
    OFF_POLICY,
    SCRIPT,
    User,
    assert_kept,
    hosts_of,
    last_restored,
    members,
    stored_items,
)
from driver import BINARY, PATIENCE, ROOT, wait_for
from log_files import both_files
from machines import Network
from ssh_engine import HOME, start_hosts

SIMULATOR = """\
from pathlib import Path

import gymnasium


def make():
    return gymnasium.make(Path("made-by-setup").read_text().strip())
"""
# A host's first actor starts with it.
FLOOD = "[[ $0 != */actor.sh || -e flooded ]] || { touch flooded; seq 3000000; }"
WORKDIRS = {"one": f"{HOME}/.greenroom/work/pole", "two": f"{HOME}/{AWKWARD}"}
RUN_DIR = f"{HOME}/.greenroom/work/pole/runs/first"


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("ssh")) as network:
        user = User(network.folder, network.desk)
        user.hosts, client = start_hosts(network, ["big", "one", "two"])
        for name, text in {
            "task/__init__.py": SIMULATOR,
            "task/name": "CartPole-v1",
            "task/venv/pyvenv.cfg": "",
            "unlisted": "",
        }.items():
            (user.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (user.folder / name).write_text(text)
        user.deploy = {
            "target": "ssh",
            "files": ["task"],
            "setup": 'cp task/name made-by-setup\necho "$GREENROOM_PYTHON" >python-of-setup',
            "ssh": {"options": ["-F", str(client)], "prologue": FLOOD},
            "hosts": [
                {"host": "big", "roles": ["learner"]},
                {
                    "host": "worker@one",
                    "roles": ["replay", "actor"],
                    "actors": 1,
                    "python": "/srv/python-one/bin/python",
                },
                {
                    "host": "far",
                    "actors": 3,
                    "python": "/srv/python-two/bin/python",
                    "workdir": f"~/{AWKWARD}",
                },
            ],
        }
        user.configure(user.deploy, env="python:task:make", eval={"every_steps": 10_000})
        yield user


@pytest.fixture(scope="module")
def services(user):
    """Every method of every gRPC server that other machines can reach, and every HTTP server."""
    status = user.wait_until(lambda status: members(status, "evaluator"))
    methods, pages = [], []
    protos = "".join(path.read_text() for path in ROOT.glob("proto/greenroom/v1/*.proto"))
    bodies = dict(re.findall(r"(?ms)^service (\w+) \{(.*?)^\}", protos))
    served = {"learner": ["Learner"], "replay": ["Replay", "Relay"]}
    for process in status["processes"]:
        pages.append(process["metrics_url"])
        if process["role"] in served:
            names = [
                f"greenroom.v1.{service}/{method}"
                for service in served[process["role"]]
                for method in re.findall(r" rpc (\w+)\(", bodies[service])
            ]
            names.append("grpc.health.v1.Health/Check")
            methods += [f"{process['address']}/{name}" for name in names]
    pages += [f"https://big:7701/{path}" for path in ("", "targets", "api/runs")]
    assert len(methods) >= 9
    assert len(pages) == 8
    return methods, pages


@pytest.fixture(scope="module")
def foreign(user):
    user.run(BINARY, "credentials", "foreign")
    return user.folder / "foreign"


def knock(user, ca, token, services):
    script = Path(__file__).with_name("knock.py")
    result = user.run(sys.executable, script, ca, token, *services)
    return json.loads(result.stdout)


def all_roles(user):
    programs = ("learner", "replay", "actor")
    return [pid for host in user.hosts.values() for role in programs for pid in host.pids(role)]


def test_a_host_that_does_not_answer_is_named(user):
    hosts = [*user.deploy["hosts"], {"host": "two", "port": 2222}]
    error = user.up(f"deploy.hosts={json.dumps(hosts)}", status=1).stderr
    assert re.search(r"error: two:2222: .*Connection refused\n$", error)


def test_a_host_whose_environment_fails_is_named_and_nothing_starts(user):
    hosts = [*user.deploy["hosts"][:2], {"host": "far", "python": "/srv/python-one/bin/python"}]
    error = user.up(f"deploy.hosts={json.dumps(hosts)}", status=1).stderr
    assert "error: far: the environment does not work there" in error
    assert "worker@one: ready" in error
    for host in user.hosts.values():
        assert not list(host.path(HOME).rglob("*.log"))
        assert not list(host.path(HOME).rglob("token"))


def test_a_setup_that_fails_is_shown(user):
    setup = 'deploy.setup=test "$HOSTNAME" != one || { echo no licence; false; }; true'
    assert "error: worker@one: deploy.setup failed: no licence" in user.up(setup, status=1).stderr


def test_up_ships_what_each_host_needs_and_no_more(user):
    output = user.up("restart_frozen_seconds=10")
    assert "MB of libraries" not in output.stderr, "they were sent again"
    assert "Dashboard: https://big:7701" in output.stdout
    status = user.wait_for_actors(2)
    places = {role: hosts_of(status, role) for role in ("learner", "replay", "actor")}
    assert places == {"learner": ["big"], "replay": ["one"], "actor": ["one", "two"]}
    for name, workdir in WORKDIRS.items():
        there = user.hosts[name].path(workdir)
        assert (there / "python-of-setup").read_text() == f"/srv/python-{name}/bin/python\n"
        assert not (there / "task/venv").exists()
        assert not (there / "unlisted").exists()
    for name, host in user.hosts.items():
        for learners_own in ("learner.pem", "libtorch_cpu.so"):
            assert any(host.path(HOME).rglob(learners_own)) == (name == "big")
        (token,) = host.path(HOME).rglob("token")
        assert token.stat().st_mode & 0o077 == 0
    assert "already up" in user.up(status=2).stderr


def test_a_log_keeps_its_newest_lines(user):
    (log,) = user.hosts["one"].path(HOME).rglob("actor-*.log")
    assert "3000000" in both_files(log)
    assert "joined run" in user.cluster("logs", "actor").stdout


def test_every_service_admits_the_token(user, services):
    methods, pages = services
    harmless = [method for method in methods if not method.endswith(("/Stop", "/Join"))]
    answers = knock(user, user.credentials / "ca.pem", user.credentials / "token", harmless + pages)
    assert answers == dict.fromkeys(harmless, "OK") | dict.fromkeys(pages, 200)


@pytest.mark.parametrize("token", ["none", "wrong"])
def test_every_service_refuses_any_other(user, services, foreign, token):
    methods, pages = services
    file = foreign / "token" if token == "wrong" else "-"
    answers = knock(user, user.credentials / "ca.pem", file, methods + pages)
    assert answers == dict.fromkeys(methods, "UNAUTHENTICATED") | dict.fromkeys(pages, 401)


def test_no_service_talks_under_a_wrong_certificate_or_none(user, services, foreign):
    methods, pages = services
    token = user.credentials / "token"
    answers = knock(user, foreign / "ca.pem", token, methods + pages)
    assert answers == dict.fromkeys(methods + pages, "untrusted")
    answers = knock(user, "-", token, methods + pages)
    assert answers == dict.fromkeys(methods, "UNAVAILABLE") | dict.fromkeys(pages, "hung up")


@pytest.mark.parametrize("wrong", ["token", "ca.pem"])
def test_greenrooms_own_commands_are_refused_too(user, foreign, wrong):
    mixed = shutil.copytree(user.credentials, user.folder / f"credentials/wrong-{wrong}")
    for name in [wrong] if wrong == "token" else ["ca.pem", "member.pem", "learner.pem"]:
        shutil.copy(foreign / name, mixed)
    cause = "token" if wrong == "token" else "certificate"
    for role in ("actor", "replay"):
        joining = user.run(BINARY, role, "--learner=big:7700", f"--credentials={mixed}", status=2)
        assert cause in joining.stderr
    for command in ("status", "stop", "health"):
        assert user.run(
            BINARY, command, "big:7700", f"--credentials={mixed}", status=None
        ).returncode
    assert user.status()["state"] == "running"


def test_a_member_with_no_credentials_cannot_join(user):
    joining = user.run(
        BINARY, "actor", "--learner=big:7700", "--insecure", "--patience=1", status=1
    )
    assert "joined" not in joining.stderr


def test_it_learns(user):
    user.wait_until_learnt()


def test_scale_keeps_to_each_hosts_limit(user):
    user.cluster("scale", 4)
    assert hosts_of(user.wait_for_actors(4), "actor") == ["one", "two", "two", "two"]
    assert "room for 4 actors" in user.cluster("scale", 5, status=2).stderr
    user.cluster("scale", 1)
    assert hosts_of(user.wait_for_actors(1), "actor") == ["one"]
    assert user.hosts["two"].pids("actor") == []


@pytest.mark.parametrize("role", ["actor", "replay", "learner"])
def test_a_role_that_dies_is_started_again(user, role):
    (victim,) = members(user.wait_for_actors(1), role)
    user.hosts[victim["host"]].run("bash", "-c", f"kill -KILL {victim['pid']}")
    back = user.wait_until(lambda s: {p["pid"] for p in members(s, role)} - {victim["pid"]})
    user.wait_until(lambda status: status.get("updates", 0) > back["updates"] + 200)
    assert "it died with status 137" in user.cluster("logs", role, "-n", 1000).stdout


@pytest.mark.parametrize("role", ["replay", "learner"])
def test_a_role_that_stays_frozen_is_started_again(user, role):
    (victim,) = members(user.wait_for_actors(1), role)
    user.hosts[victim["host"]].run("bash", "-c", f"kill -STOP {victim['pid']}")
    back = user.wait_until(lambda s: {p["pid"] for p in members(s, role)} - {victim["pid"]})
    user.wait_until(lambda status: status.get("updates", 0) > back["updates"] + 200)
    assert "it has not answered for 10 s" in user.cluster("logs", role, "-n", 1000).stdout


def test_secrets_stay_in_their_files(user):
    user.cluster("logs", "-n", 1000)
    assert re.search(r"replay-0 +running +worker@one", user.cluster("status").stdout)
    machines = list(user.hosts.values())
    assert_kept(user.secrets(), machines, user.folder, *(host.path(HOME) for host in machines))
    assert not any(secret in user.printed for secret in user.secrets())


def test_down_saves_the_run_and_brings_it_home(user):
    user.wait_until_learnt()
    user.cluster("down")
    assert all_roles(user) == []
    assert not any(any(host.path(HOME).rglob("token")) for host in user.hosts.values())
    assert not user.credentials.exists()
    status = user.status()
    assert (status["state"], status["cluster"]["up"]) == ("stopped", False)
    played = user.run(BINARY, "eval", "runs/first", "env=cartpole", "--checkpoint=best", "--json")
    assert json.loads(played.stdout)["mean_return"] >= LEARNT


def test_it_resumes_only_when_asked_and_every_role_ends_with_the_run(user):
    steps = user.summary()["env_steps"]
    assert f"big:{RUN_DIR} already holds a run" in user.up(status=2).stderr
    for more in (2000, 6000):
        user.up("--resume", f"stop.steps={steps + more}")
        wait_for(lambda: all_roles(user) == [])
        assert user.status()["state"] == "finished"
    assert "has finished" in user.cluster("scale", 2, status=1).stderr
    user.cluster("down")
    assert steps + 6000 <= user.summary()["env_steps"] < steps + 9000


def test_a_role_that_cannot_start_fails_up(user):
    error = user.up("run_dir=runs/second", "device=cuda:7", status=1).stderr
    assert "learner failed on big" in error
    assert "cuda:7" in error
    assert all_roles(user) == []


def test_learners_are_dealt_to_their_hosts_and_only_the_first_gets_the_key(user):
    hosts = [{"host": name, "roles": ["learner", "actor"]} for name in ("big", "far")]
    group = ["learners=4", "env=cartpole", "run_dir=runs/group", "checkpoint.every_seconds=3600"]
    user.up(f"deploy.hosts={json.dumps(hosts)}", *group)
    status = user.wait_for_group(4)
    assert hosts_of(status, "learner") + hosts_of(status, "follower") == ["big"] * 2 + ["two"] * 2
    assert not any(user.hosts["two"].path(HOME).rglob("learner.pem"))
    assert user.cluster("logs", "follower").stdout.count(" of 4, on cpu") == 3
    user.cluster("down")
    assert all_roles(user) == []
    assert (
        user.folder / f"runs/group/checkpoints/{user.status()['updates']:012}.safetensors"
    ).exists()
    assert user.status()["updates"] >= status["updates"]


def test_down_fails_and_deletes_nothing_until_the_run_can_be_copied(user):
    user.up("run_dir=runs/taken")
    (user.folder / "runs/taken").mkdir()
    (user.folder / "runs/taken/notes").touch()
    error = user.cluster("down", status=1).stderr
    assert re.search("error: the run stays in big:.*runs/taken .*holds something else", error)
    assert all_roles(user) == []
    assert all(any(host.path(HOME).rglob("token")) for host in user.hosts.values())
    status = user.status()
    assert (status["state"], status["cluster"]["up"]) == ("stopped", True)

    (user.folder / "runs/taken/notes").unlink()
    user.cluster("down")
    assert user.status()["updates"] == status["updates"]
    assert not any(any(host.path(HOME).rglob("token")) for host in user.hosts.values())


def test_down_tells_of_a_slow_save(user):
    user.up("run_dir=runs/slow", "restart_frozen_seconds=0")
    big = user.hosts["big"]
    (learner,) = big.pids("learner")
    big.run("bash", "-c", f"kill -STOP {learner}")
    down = user.machine.start(sys.executable, SCRIPT, "down", cwd=user.folder)
    wait_for(lambda: "big: learner is still saving" in down.output())
    big.run("bash", "-c", f"kill -CONT {learner}")
    assert down.wait(PATIENCE) == 0
    assert user.status()["state"] == "stopped"


def test_replay_follows_its_shards_to_any_number_and_any_hosts(user):
    def up(shards, *names, more=("--resume",), status=0):
        hosts = [{"host": "big", "roles": ["learner", "actor"]}]
        hosts += [{"host": name, "roles": ["replay"]} for name in names]
        deploy = {"target": "ssh", "ssh": {"options": user.deploy["ssh"]["options"]}}
        config = OFF_POLICY | {"deploy": deploy | {"hosts": hosts}}
        (user.folder / "moved.yaml").write_text(json.dumps(config))
        for host in user.hosts.values():
            for log in host.path(HOME).glob(".greenroom/work/moved/runs/moved/logs/replay-*"):
                log.unlink()
        return user.cluster("up", "moved.yaml", f"replay.shards={shards}", *more, status=status)

    def down():
        """Returns how many items each shard began with, and how many each host now has."""
        user.cluster("down")
        runs = {
            n: h.path(f"{HOME}/.greenroom/work/moved/runs/moved") for n, h in user.hosts.items()
        }
        logs = [log.read_text() for run in runs.values() for log in run.glob("logs/replay-*.log")]
        held = {name: count for name, run in runs.items() if (count := stored_items(run))}
        return [last_restored(log) for log in logs], held

    def resume(held, shards, *names):
        up(shards, *names)
        restored, now = down()
        assert len(restored) == shards
        assert min(restored) > 0
        assert sum(restored) == sum(held.values())
        return now

    up(2, "one", "two", more=())
    user.wait_until(lambda status: status.get("env_steps", 0) > 2000)
    _, held = down()
    assert list(held) == ["one", "two"]

    keys = user.hosts["two"].path(f"{HOME}/authorized_keys")
    keys.rename(hidden := keys.with_name("hidden"))
    error = up(1, "one", status=1).stderr
    hidden.rename(keys)
    assert re.search(r"replay's snapshots: two: .*delete big:.*shard_hosts.json", error, re.DOTALL)

    # As a move leaves it that is cut off before it has deleted the original.
    one, two = (f"{HOME}/.greenroom/work/moved/runs/moved/replay-{n}" for n in (77, 1))
    subprocess.run(
        ["cp", "-a", user.hosts["two"].path(two), user.hosts["one"].path(one)], check=True
    )
    assert list(held := resume(held, 1, "one")) == ["one"]
    assert list(resume(held, 3, "two", "one")) == ["one", "two"]


def test_insecure_needs_no_credentials(user):
    (user.folder / "big.yaml").write_text(
        json.dumps({"env": "cartpole", "algorithm": "dqn", "insecure": True, "deploy": user.deploy})
    )
    user.cluster("up", "big.yaml", "replay.shards=2")
    assert len(members(user.wait_for_actors(1), "replay")) == 2
    assert not any(any(host.path(HOME).rglob("token")) for host in user.hosts.values())
    assert knock(user, "-", "-", ["http://big:7701/metrics"]) == {"http://big:7701/metrics": 200}


def test_down_with_a_host_out_of_reach(user):
    user.hosts["two"].path(f"{HOME}/authorized_keys").unlink()
    assert "unreachable" in user.cluster("status").stdout
    assert "error: far: " in user.cluster("down", status=1).stderr
    assert all_roles(user) == []
    assert user.status()["cluster"]["up"]
    user.cluster("down", "--force")
    assert not user.status()["cluster"]["up"]
