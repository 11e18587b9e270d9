"""The slurm target, on a real Slurm with four nodes. The tests share one run, in order."""

import re
import shutil
import time

import pytest
from clusters import User, assert_kept, hosts_of, members
from driver import BINARY, wait_for
from log_files import both_files
from machines import Network
from slurm_engine import start_slurm

# It also makes a shard take two seconds more to end, as a large table's would. Slurm signals each
# process in turn, so the shard may have ended, with SIGTERM's status, before its shell hears
# anything. A second signal may still cut a wait short. Each actor starts with a flood.
PROLOGUE = """\
export FROM_PROLOGUE=yes
[[ $0 != */actor.sh ]] || seq 3000000
[[ $0 != */replay-0.sh ]] || exec() {
  "$@" &
  trap 'kill -TERM $! 2>/dev/null || true; told=1' TERM
  wait $! || { status=$?; [[ $told || $status == 143 ]] || exit $status; }
  trap '' TERM
  until wait; do :; done
  sleep 2
  echo "the slow save is whole"
}
"""
# The GPUs are not real, so a run that is to train has `device: cpu`.
SLURM = {
    "time": "1:00:00",
    "interface": "eth0",
    "prologue": PROLOGUE,
    "learner": {"partition": "big", "cpus": 2, "memory": "1G", "gpus": 1},
    "replay": {"partition": "store", "memory": "300M"},
    "actor": {"partition": "small", "cpus": 3},
}


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("slurm")) as network:
        user = User(network.folder, network.desk)
        partitions = {"big": ["n1", "n2"], "urgent": ["n1", "n2"], "small": ["n3"], "store": ["n4"]}
        user.nodes = start_slurm(network, partitions)
        setup = 'echo "$HOSTNAME $FROM_PROLOGUE" >>ran-setup'
        deploy = {"target": "slurm", "slurm": SLURM, "setup": setup}
        # Only a save on the way out can carry the run's progress over.
        user.configure(deploy, checkpoint={"every_seconds": 3600}, device="cpu")
        yield user
    shutil.rmtree(user.folder / "runs/.clusters", ignore_errors=True)


def queue(user, form="%i"):
    return user.run("squeue", "--noheader", "--array", f"--format={form}").stdout.splitlines()


def job(user):
    return min(int(name.partition("+")[0]) for name in queue(user) if "+" in name)


def variables_of(user, process):
    text = user.nodes[process["host"]].path(f"/proc/{process['pid']}/environ").read_text()
    return dict(pair.partition("=")[::2] for pair in text.split("\0"))


def slow_saves(user):
    return (user.run_dir / "logs/replay-0.log").read_text().count("the slow save is whole")


def wait_for_return(user, incarnation):
    """Returns the first report of the learner that follows that one."""
    parts = [f"{job(user)}+{part}" for part in range(3)]
    wait_for(lambda: {f"{part} PENDING" for part in parts} <= set(queue(user, "%i %T")))
    # Slurm holds a requeued job for two minutes. Within the same second, nodes would refuse it.
    requeued = int(time.time())
    wait_for(lambda: time.time() > requeued + 2)
    for part in parts:
        user.run("scontrol", "update", f"JobId={part}", "StartTime=now")
    wait_for(lambda: user.incarnation() > incarnation)
    return user.wait_until(lambda status: status["state"] == "running" and status["env_steps"])


def test_a_job_that_slurm_refuses_is_reported(user):
    error = user.up("deploy.slurm.actor.partition=none", status=1).stderr
    assert "partition" in error
    assert queue(user) == []
    assert not user.status()["cluster"]["up"]


def test_an_environment_that_fails_is_found_before_the_queue(user):
    error = user.up("env=python:absent:make", status=1).stderr
    assert "the environment does not work here" in error
    assert "absent" in error
    assert queue(user) == []


def test_a_run_too_big_for_the_login_node_waits_in_the_queue(user):
    overrides = ["actors=50000", "envs_per_actor=60000", "ppo.rollout_steps=16"]
    here = user.run(BINARY, "check", "pole.yaml", "deploy.target=local", *overrides, status=2)
    assert "of memory" in here.stderr
    warning = user.up(*overrides, "deploy.slurm.replay.partition=small").stderr
    assert "replay, actor need 2 different nodes, and their partitions have 1" in warning
    status = user.status()
    assert status["state"] == "unknown"
    assert [unit["state"] for unit in status["cluster"]["units"]] == ["pending"] * 3
    user.cluster("down")
    assert queue(user) == []


def test_one_job_gives_each_role_its_partition_and_resources(user):
    (user.folder / "ran-setup").unlink()
    user.up("restart_frozen_seconds=10")
    status = user.wait_for_actors(2)
    assert hosts_of(status, "learner")[0] in ("n1", "n2")
    assert hosts_of(status, "replay") + hosts_of(status, "actor") == ["n4", "n3", "n3"]
    assert members(status, "replay")[0]["address"].startswith(user.nodes["n4"].address + ":")
    first = job(user)
    assert sorted(queue(user, "%i %P %C %m %l")) == [
        f"{first}+0 big 2 512M 1:00:00",
        f"{first}+1 store 1 300M 1:00:00",
        f"{first}+2 small 6 100M 1:00:00",
    ]
    assert (user.folder / "ran-setup").read_text() == "desk yes\n"
    for actor in members(status, "actor"):
        assert variables_of(user, actor)["FROM_PROLOGUE"] == "yes"


def test_each_step_has_its_own_memory_and_not_the_learners(user):
    steps = user.run("scontrol", "show", "steps").stdout
    assert sorted(re.findall(r"TRES=cpu=(\d+),mem=(\w+)", steps)) == [("1", "300M"), ("6", "100M")]


def test_a_log_keeps_its_newest_lines(user):
    assert "3000000" in both_files(user.run_dir / "logs/actor-0.log")


def test_the_learner_gets_its_gpu(user):
    (learner,) = members(user.status(), "learner")
    assert variables_of(user, learner)["CUDA_VISIBLE_DEVICES"] == "0"


def test_it_learns(user):
    user.wait_until_learnt()


def test_it_sheds_and_gains_actors(user):
    user.cluster("scale", 1)
    user.wait_for_actors(1)
    user.cluster("scale", 4)
    user.wait_for_actors(4)
    assert len(queue(user)) == 5
    user.cluster("scale", 3)
    user.wait_for_actors(3)
    wait_for(lambda: len(queue(user)) == 4)
    assert user.cluster("status").stdout.count("actor (job") == 2


def test_a_role_that_dies_is_started_again(user):
    (victim,) = members(user.status(), "replay")
    user.nodes["n4"].run("bash", "-c", f"kill -KILL {victim['pid']}")
    back = user.wait_until(lambda s: {p["pid"] for p in members(s, "replay")} - {victim["pid"]})
    user.wait_until(lambda status: status["updates"] > back["updates"] + 200)
    assert "it died with status 137" in user.cluster("logs", "replay", "-n", 1000).stdout


def test_a_role_that_stays_frozen_is_started_again(user):
    (victim,) = members(user.status(), "replay")
    user.nodes["n4"].run("bash", "-c", f"kill -STOP {victim['pid']}")
    user.wait_until(lambda s: {p["pid"] for p in members(s, "replay")} - {victim["pid"]})
    assert "it has not answered for 10 s" in user.cluster("logs", "replay", "-n", 1000).stdout


def test_a_preempted_job_saves_and_resumes_on_another_node(user):
    before, incarnation = user.status(), user.incarnation()
    (node,) = hosts_of(before, "learner")
    urgent = ["--partition=urgent", f"--nodelist={node}", "--cpus-per-task=16", "--job-name=urgent"]
    user.run("sbatch", *urgent, "--output=/dev/null", "--wrap=sleep 600")
    wait_for(lambda: "urgent RUNNING" in queue(user, "%j %T"))
    after = wait_for_return(user, incarnation)
    user.run("scancel", "--name=urgent")
    assert slow_saves(user) == 1, user.cluster("logs", "replay").stdout
    # A learner reports its checkpoint's steps while it is still making its trainer.
    log = user.run_dir / "logs/learner.log"
    resumed = wait_for(lambda: re.findall(r"resuming at step (\d+)", log.read_text()))
    assert int(resumed[-1]) >= before["env_steps"]
    assert hosts_of(after, "learner") == [{"n1": "n2", "n2": "n1"}[node]]
    user.wait_for_actors(3)
    user.wait_until_learnt()


def test_a_job_near_its_time_limit_requeues_itself(user):
    before, incarnation = user.status(), user.incarnation()
    user.run("scancel", "--batch", "--signal=USR1", f"{job(user)}+0")
    assert wait_for_return(user, incarnation)["env_steps"] >= before["env_steps"]
    user.wait_for_actors(3)
    assert slow_saves(user) == 2
    assert "after 2 requeues" in user.cluster("logs").stdout


def test_a_further_job_near_its_time_limit_requeues_only_itself(user):
    user.cluster("scale", 2)
    user.wait_for_actors(2)
    user.cluster("scale", 4)
    user.wait_for_actors(4)
    first, last = sorted(
        row.split()[0] for row in queue(user, "%i %T") if "_" in row and "RUN" in row
    )
    user.run("scancel", "--batch", "--signal=USR1", last)
    wait_for(lambda: f"{last} PENDING" in queue(user, "%i %T"))
    assert f"{first} RUNNING" in queue(user, "%i %T")


def test_secrets_stay_in_their_files(user):
    assert_kept(user.secrets(), user.nodes.values(), user.folder)
    user.run("scontrol", "show", "jobs")
    assert not any(secret in user.printed for secret in user.secrets())


def test_every_job_ends_with_the_run(user):
    user.cluster("scale", 8)
    wait_for(lambda: "PENDING" in queue(user, "%T"))
    first = job(user)
    user.run(BINARY, "stop", "runs/first")
    wait_for(lambda: queue(user) == [])
    assert "JobState=COMPLETED" in user.run("scontrol", "show", "job", f"{first}+0").stdout
    assert user.status()["state"] == "finished"


def test_down_saves_an_off_policy_run_with_its_replay(user):
    deploy = {"target": "slurm", "slurm": SLURM | {"actor": {"partition": "small", "gpus": 1}}}
    replay = {"shards": 2, "snapshot_seconds": 3600}
    user.configure(deploy, algorithm="dqn", ppo=None, actors=1, replay=replay, run_dir="runs/dqn")
    user.up("device=cpu")
    status = user.wait_until(lambda s: s.get("updates") and members(s, "evaluator"))
    sharing = members(status, "actor") + members(status, "evaluator")
    assert sorted(variables_of(user, each)["CUDA_VISIBLE_DEVICES"] for each in sharing) == [
        "0",
        "1",
    ]
    user.cluster("down")
    assert queue(user) == []
    assert not user.credentials.exists()
    stored = user.status()
    assert stored["state"] == "stopped"
    assert stored["env_steps"] >= status["env_steps"]
    for shard in ("replay-0", "replay-1"):
        assert any(file.stat().st_size for file in (user.folder / "runs/dqn" / shard).iterdir())


def test_learners_fill_nodes_and_see_their_gpus(user):
    slurm = SLURM | {"learners_per_node": 2}
    changes = {"checkpoint": {"every_seconds": 3600}, "run_dir": "runs/group", "device": "cpu"}
    user.configure({"target": "slurm", "slurm": slurm}, **changes)
    assert (
        "learner, follower need 3 different nodes"
        in user.up("learners=6", "envs_per_actor=3", "ppo.batch_size=6", "actors=50000").stderr
    )
    user.cluster("down")
    user.up("learners=4")
    status = user.wait_for_group(4)
    learners = members(status, "learner") + members(status, "follower")
    assert sorted(each["host"] for each in learners) == ["n1", "n1", "n2", "n2"]
    assert {variables_of(user, each)["CUDA_VISIBLE_DEVICES"] for each in learners} == {"0,1"}
    assert user.cluster("logs", "follower").stdout.count(" of 4, on cpu") == 3
    user.cluster("down")
    updates = user.status()["updates"]
    assert updates >= status["updates"]
    assert (user.folder / f"runs/group/checkpoints/{updates:012}.safetensors").exists()


def test_with_no_options_two_nodes_are_enough(user):
    user.configure({"target": "slurm"}, algorithm="dqn", ppo=None, actors=1, run_dir="runs/two")
    assert "warning" not in user.up().stderr
    status = user.wait_until(lambda status: status.get("updates") and "eval_return" in status)
    assert {process["host"] for process in status["processes"]} <= {"n1", "n2"}
    assert sorted(queue(user, "%C")) == ["2", "2"]


def test_further_jobs_end_when_the_runs_job_is_cancelled(user):
    user.cluster("scale", 2)
    user.wait_for_actors(2)
    user.run("scancel", job(user))
    wait_for(lambda: queue(user) == [])
    assert "has ended" in user.cluster("scale", 2, status=1).stderr


def test_a_role_that_cannot_start_ends_the_job(user):
    user.up("--resume", "device=cuda:7")
    wait_for(lambda: queue(user) == [])
    logs = user.cluster("logs").stdout
    assert "error: the learner failed" in logs
    assert "cuda:7" in logs


def test_a_gpu_that_was_asked_for_and_is_not_there_ends_the_job(user):
    user.configure({"target": "slurm", "slurm": SLURM}, actors=1, run_dir="runs/gpu")
    user.up()
    wait_for(lambda: queue(user) == [])
    assert "there is no cuda" in user.cluster("logs").stdout
