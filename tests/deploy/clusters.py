"""Uses deploy/cluster as a user would."""

import json
import os
import re
import subprocess
import sys

from driver import BINARY, PATIENCE, ROOT, wait_for
from needs import need_module

SCRIPT = ROOT / "deploy/cluster"
# Whatever a shell, Slurm, Helm or Compose might read as its own.
AWKWARD = "it's $HOME, 100%j"
# A policy that has not learnt scores about 22.
LEARNT = 300
CARTPOLE = {
    "env": "cartpole",
    "algorithm": "ppo",
    "actors": 2,
    "envs_per_actor": 8,
    "report_seconds": 0.2,
    "run_dir": "runs/first",
    "learner": {"threads": 1},
    "checkpoint": {"every_seconds": 1},
    "ppo": {"rollout_steps": 64, "epochs": 10, "batch_size": 256, "learning_rate": 1e-3},
}
# Its table never fills.
OFF_POLICY = {
    "env": "cartpole",
    "algorithm": "dqn",
    "actors": 1,
    "seed": 1,
    "run_dir": "runs/moved",
    "report_seconds": 0.2,
    "learner": {"threads": 1},
    "replay": {"capacity": 3_000_000},
}


class User:
    """Works in a folder with an awkward name, on a `machine` or on this one."""

    def __init__(self, folder, machine=None, name=AWKWARD):
        self.folder, self.machine = folder / name, machine
        self.folder.mkdir()
        self.run_dir = self.folder / "runs/first"
        self.environment = {"GREENROOM_BINARY": str(BINARY)}
        self.launcher = [sys.executable, SCRIPT]
        self.printed = ""

    def use_the_wheel(self):
        """From now on it has the Greenroom that GREENROOM_TEST_WHEEL names, if that is set."""
        if not (wheel := os.environ.get("GREENROOM_TEST_WHEEL")):
            return
        venv = self.folder.parent / "venv"
        self.run(sys.executable, "-m", "venv", venv)
        self.run(venv / "bin/pip", "install", "--no-index", "--no-deps", wheel)
        self.launcher = [venv / "bin/greenroom-cluster"]
        self.environment["GREENROOM_BINARY"] = ""
        need_module("torch", self.environment, tools="torch")

    def configure(self, deploy, **changes):
        """A change to None leaves that key out."""
        config = CARTPOLE | changes | {"deploy": deploy}
        kept = {key: value for key, value in config.items() if value is not None}
        (self.folder / "pole.yaml").write_text(json.dumps(kept))

    def run(self, *words, status=0):
        if self.machine:
            result = self.machine.run(*words, status=status, cwd=self.folder, env=self.environment)
        else:
            result = subprocess.run(
                list(map(str, words)),
                cwd=self.folder,
                env=os.environ | self.environment,
                capture_output=True,
                text=True,
                timeout=3 * PATIENCE,
            )
            assert status in (None, result.returncode), result.stdout + result.stderr
        self.printed += result.stdout + result.stderr
        return result

    def cluster(self, *words, status=0):
        return self.run(*self.launcher, *words, status=status)

    def up(self, *words, status=0):
        return self.cluster("up", "pole.yaml", *words, status=status)

    def status(self):
        return json.loads(self.cluster("status", "--json").stdout)

    def wait_until(self, condition):
        """Returns the first status that meets it."""
        return wait_for(lambda: condition(status := self.status()) and status)

    def wait_for_actors(self, count):
        """Until exactly that many have joined, and each has made training data."""

        def all_at_work(status):
            actors = members(status, "actor")
            return len(actors) == count and all(actor.get("steps") for actor in actors)

        return self.wait_until(lambda status: status["state"] == "running" and all_at_work(status))

    def wait_for_group(self, learners):
        """Until that many learners have made an update together."""
        return self.wait_until(
            lambda status: (
                status.get("updates") and len(members(status, "follower")) == learners - 1
            )
        )

    def wait_until_learnt(self):
        return self.wait_until(lambda status: status.get("mean_return", 0) >= LEARNT)

    @property
    def credentials(self):
        return self.folder / "runs/.clusters/pole/credentials"

    def secrets(self):
        """The token, and a line from each key."""
        keys = [(self.credentials / name).read_text() for name in ("learner.pem", "member.pem")]
        lines = [key.partition("PRIVATE KEY-----\n")[2].splitlines()[1] for key in keys]
        return [(self.credentials / "token").read_text().strip(), *lines]

    def summary(self):
        return json.loads((self.run_dir / "summary.json").read_text())

    def incarnation(self):
        return json.loads((self.run_dir / "run.json").read_text())["incarnation"]


def members(status, role):
    return [process for process in status.get("processes", []) if process["role"] == role]


def hosts_of(status, role):
    return sorted(process["host"] for process in members(status, role))


def stored_items(folder):
    """In the newest snapshots of all the tables under it."""
    total = 0
    for table in {index.parent for index in folder.rglob("index-*.safetensors")}:
        data = max(table.glob("index-*.safetensors")).read_bytes()
        total += json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["positions"]["shape"][
            0
        ]
    return total


def last_restored(log):
    return int([0, *re.findall(r"restored (\d+) items", log)][-1])


def assert_kept(secrets, machines, *folders):
    """No command line on the machines holds one, nor any small file outside `credentials`."""
    texts = {machine.name: str(machine.processes()).encode() for machine in machines}
    for file in (file for folder in folders for file in folder.rglob("*")):
        if "credentials" not in file.parts and file.suffix in (".log", ".json", ".yaml", ".sh"):
            texts[file] = file.read_bytes()
    assert len(texts) > len(machines)
    assert [place for place, text in texts.items() for s in secrets if s.encode() in text] == []
