"""Mistakes are refused, by name, before any engine is touched."""

import fcntl
import json

import pytest
from clusters import User
from stand_in import StandIn

ENGINES = ["ssh", "sbatch", "squeue", "scancel", "sinfo", "helm", "kubectl", "docker"]
ONE = [{"host": "a"}]


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    user.configure({}, stop={"steps": 1})
    with StandIn(ENGINES, lambda _: (1, b"not here")) as engines:
        user.environment["PATH"] = engines.first_on("/usr/bin")
        yield user
    assert engines.calls == []


def assert_refused(result, complaint):
    assert complaint in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("deploy", "complaint"),
    [
        ({"target": "slrum"}, "slurm"),
        ({"target": "ssh"}, "deploy.hosts is empty"),
        ({"hosts": [{"actors": 1}]}, "deploy.hosts[0].host is required"),
        ({"hosts": [{"host": "-v"}]}, "deploy.hosts[0].host must be HOST or USER@HOST"),
        ({"hosts": [{"host": "a b"}]}, "deploy.hosts[0].host must be"),
        ({"hosts": [{"host": "a:22"}]}, "must be a name with no port"),
        ({"hosts": [*ONE, {"host": "b", "pyhton": "x"}]}, "[1].pyhton'; did you mean 'python'"),
        ({"hosts": [{"host": "a", "roles": ["actors"]}]}, "did you mean 'actor'"),
        ({"hosts": [{"host": "a", "roles": "actor"}]}, "roles must be a list of roles"),
        ({"hosts": [{"host": "a", "actors": -1}]}, "actors must be a whole number from 0"),
        ({"hosts": [{"host": "a", "actors": True}]}, "actors must be a whole number"),
        ({"hosts": [{"host": "a", "roles": ["learner"], "actors": 2}]}, "not among its roles"),
        ({"hosts": ONE * 2}, "lists a twice"),
        ({"hosts": [{"host": n, "roles": ["learner"]} for n in "ab"]}, "one learner, not a and b"),
        ({"target": "ssh", "hosts": [{"host": "a", "roles": ["actor"]}]}, "the role learner"),
        ({"target": "ssh", "hosts": [{"host": "a", "roles": ["learner"]}]}, "the role actor"),
        ({"target": "ssh", "hosts": [{"host": "a", "actors": 1}]}, "room for 1 actors, not 2"),
        ({"target": "ssh", "hosts": ONE, "files": ["absent"]}, "'absent' does not exist"),
        ({"target": "ssh", "hosts": ONE, "files": ["venv"]}, "is a Python environment"),
        ({"target": "compose", "files": ["venv/bin"]}, "is a Python environment"),
        ({"ssh": {"port": 22}}, "deploy.ssh.port must be a whole number from 1024"),
        ({"slurm": {"actors": {}}}, "'deploy.slurm.actors'; did you mean 'actor'"),
        ({"slurm": {"actor": 4}}, "deploy.slurm.actor must be a map, not 4"),
        ({"slurm": {"actor": {"cpus": 1.5}}}, "deploy.slurm.actor.cpus must be a whole number"),
        ({"slurm": {"actor": {"memory": 4}}}, "memory must be a size such as 512M or 4G, not 4"),
        ({"slurm": {"time": "2h"}}, "deploy.slurm.time must be a time"),
        ({"slurm": {"time": "1:30"}}, "nothing but requeue"),
        ({"slurm": {"options": ["exclusive"]}}, "must be a list of --option"),
        ({"slurm": {"check": "no"}}, "check must be true or false"),
        ({"target": "kubernetes"}, "deploy.kubernetes.image is required"),
        ({"kubernetes": {"namespace": "My Lab"}}, "namespace must be a namespace's name"),
        ({"kubernetes": {"actor": {"storage": "1G"}}}, "'deploy.kubernetes.actor.storage'"),
        ({"kubernetes": {"autoscaler": {"min": 4, "max": 2}}}, "from min, which is 4"),
        ({"kubernetes": {"pull_policy": "always"}}, "one of Always, IfNotPresent, Never"),
        ({"compose": {"learner": {"cpus": 0}}}, "cpus must be a number above 0"),
        ({"compose": {"image": "a", "base_image": "b"}}, "for an image that is built"),
        ({"compose": {"grafana_port": 9090}}, "ports must differ"),
    ],
)
def test_a_bad_deploy_section(user, deploy, complaint):
    (user.folder / "venv/bin").mkdir(parents=True)
    (user.folder / "venv/pyvenv.cfg").touch()
    user.configure(deploy, stop={"steps": 1})
    assert_refused(user.up(status=2), complaint)
    assert not list(user.folder.glob("runs/.clusters/*/"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "required"),
        (["up", "absent.yaml"], "absent.yaml"),
        (["up", "pole.yaml", "actros=2"], "did you mean 'actors'"),
        (["up", "pole.yaml", "--resum", "--nmae"], "unrecognized arguments: --nmae"),
        (["up", "pole.yaml", "--name=../up"], "cannot name a cluster"),
        (["up", "pole.yaml", "--resume"], "runs/first holds none"),
        (["image", "pole.yaml", "--tag=-x"], "--tag must be"),
        (["image", "pole.yaml", "--tag=x", "--base=a b"], "--base must be"),
        (["image", "pole.yaml", "--context=x", "--base=y"], "give the base to your builder"),
        (["image", "pole.yaml"], "--tag --context is required"),
        (["scale", "many"], "'many' is not a whole number"),
        (["scale", "-1"], "'-1' is not a whole number"),
        (["logs", "lerner"], "invalid choice"),
        (["down", "now"], "unrecognized arguments: now"),
        *(([*words], "no cluster was started") for words in (["status"], ["down"], ["scale", 1])),
    ],
)
def test_a_bad_command(user, words, complaint):
    assert_refused(user.cluster(*words, status=2), complaint)


@pytest.mark.parametrize(
    ("deploy", "complaint"),
    [
        ({"hosts": [{"host": n, "roles": ["learner"]} for n in "abcde"]}, "has 4 learners, not a"),
        ({"slurm": {"learners_per_node": 3}}, "must be a divisor of learners (4), not 3"),
    ],
)
def test_a_bad_place_for_several_learners(user, deploy, complaint):
    user.configure(deploy, learners=4)
    assert_refused(user.up(status=2), complaint)


@pytest.mark.parametrize(
    ("target", "options"), [("slurm", {"learners_per_node": 1}), ("kubernetes", {"image": "mine"})]
)
def test_gpu_learners_on_several_hosts_need_a_network_that_is_trusted(user, target, options):
    user.configure({"target": target, target: options | {"learner": {"gpus": 1}}}, learners=2)
    assert_refused(user.up(status=2), "set learner.nccl_trusted_network=true")
    user.environment["PATH"] = str(user.folder)
    for remedy in ("learner.nccl_trusted_network=true", "device=cpu"):
        assert_refused(user.up(remedy, status=1), "is needed, and is not on PATH")


def test_a_missing_build_or_engine(user):
    user.environment["PATH"] = str(user.folder)
    assert_refused(user.up("deploy.target=slurm", status=1), "sbatch is needed")
    user.environment["GREENROOM_BINARY"] = "absent"
    assert_refused(user.up(status=2), "GREENROOM_BINARY is absent")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("{", "is damaged"), ("[]", "is damaged"), (json.dumps({"format_version": 2}), "version 2")],
)
def test_a_record_that_cannot_be_read(user, text, complaint):
    record = user.folder / "runs/.clusters/pole/cluster.json"
    record.parent.mkdir(parents=True)
    record.write_text(text)
    assert_refused(user.cluster("status", status=1), complaint)


def test_two_commands_at_once(user):
    (user.folder / "runs/.clusters").mkdir(parents=True)
    with (user.folder / "runs/.clusters/pole.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert_refused(user.up(status=1), "another command is changing pole")
