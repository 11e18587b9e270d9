"""One heterogeneous job for the run, and a job for each further actor.

scripts/slurm_job.sh and scripts/slurm_task.sh are what they run. This folder must be on a disk
that the nodes share.
"""

import os
import re
import shutil
import time
from pathlib import Path

from ..build import find_build
from ..cluster import Cluster, to_json
from ..errors import ClusterError, UsageError
from ..fields import ROLES, Fields
from ..files import list_files, write_contents
from ..programs import SCRIPTS, ProgramError, need, run, say
from .roles import Commands, role_script, settings_script, watched
from .slurm_layout import Component, Request, lay_out, read_flags, shortage
from .target import NearTarget, Unit

# Slurm's default limit on an array is 1001 jobs.
JOBS_PER_ARRAY = 1000
# It may send a job's warning signal this much earlier than it was asked to.
SIGNAL_SLACK_SECONDS = 60
TIME = r"(\d+-)?\d+(:\d+){0,2}"


def seconds_in(limit: str) -> int:
    """Slurm's forms are M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    days, _, rest = limit.rpartition("-")
    parts = [int(part) for part in rest.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(a * b for a, b in zip(parts, units, strict=False))


class Slurm(NearTarget):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        fields = Fields("deploy.slurm", cluster.deploy.get("slurm"))
        self.flags = read_flags(fields, "account", "qos")
        partition = fields.text("partition", "", r"\S+", "a name")
        self.save_seconds = fields.whole("save_seconds", 60, 1, 65535)
        if limit := fields.text("time", "", TIME, "a time such as 90 (minutes) or 1-12:00:00"):
            if seconds_in(limit) <= (least := self.save_seconds + SIGNAL_SLACK_SECONDS):
                fields.refuse("time", f"over {least} s, or the job would do nothing but requeue")
            self.flags.append(f"--time={limit}")
        self.python = fields.text("python")
        self.prologue = fields.script("prologue")
        self.interface = fields.text("interface", "", r"\w[\w.:-]*", "a name such as ib0")
        self.checks = fields.flag("check", True)
        self.learners_per_node = min(
            cluster.learners, fields.whole("learners_per_node", cluster.learners, 1, 1024)
        )
        if cluster.learners % self.learners_per_node:
            fields.refuse("learners_per_node", f"a divisor of learners ({cluster.learners})")
        sections = fields.role_sections()
        self.requests = {role: Request.read(sections[role], partition) for role in ROLES}
        fields.finish()
        self.components = lay_out(cluster, self.requests, self.learners_per_node)
        self.job_name = f"{cluster.name}-{cluster.id}"
        self.further_name = f"{self.job_name}-actor"

    def check(self, resume: bool) -> None:
        super().check(resume)
        list_files(self.cluster.deploy.get("files") or [])
        if "\\" in str(self.run_dir):
            raise UsageError(f"Slurm cannot write logs to {self.run_dir}, which has a backslash")
        if self.learners_per_node < self.cluster.learners:
            self.cluster.check_gpus_may_span_hosts(self.requests["learner"].gpus)
        need("sbatch", "squeue", "scancel", "sinfo")
        nodes: dict[str, set[str]] = {}
        for line in run(["sinfo", "--noheader", "--Node", "--format=%P %N"]).splitlines():
            partition, node = line.split()
            for name in (partition[:-1], "") if partition.endswith("*") else (partition,):
                nodes.setdefault(name, set()).add(node)
        if lack := shortage(self.components, nodes):
            say(f"warning: the job may never start: {lack}")

    def write_folder(self) -> None:
        """A job may start days from now, so it gets a build that a later one cannot change."""
        cluster, folder = self.cluster, self.cluster.folder
        find_build(learner=True, gpu=cluster.may_use_gpu).copy_to(
            folder, folder.parent / ".libraries"
        )
        cluster.make_credentials()
        commands = Commands(
            program=f"{folder}/bin/greenroom",
            config=f"{folder}/config.json",
            run_dir=str(self.run_dir),
            learner_at=str(self.run_dir),
            credentials=str(cluster.credentials) if cluster.credentials else None,
            python=os.path.expanduser(self.python),
        )
        roles = {
            "learner": commands.learner(),
            "follower": commands.follower(),
            "actor": commands.actor(False),
            "evaluator": commands.actor(True),
        }
        for shard in range(cluster.shards):
            roles[f"replay-{shard}"] = commands.replay(f"{self.run_dir}/replay-{shard}")
        limit = cluster.frozen_seconds
        roles = {name: watched(words, str(folder), limit) for name, words in roles.items()}
        roles["check"] = commands.check_environment("slurm")
        steps, learner = self.components[1:], self.requests["learner"]
        contents: dict[str, Path | str] = {
            "config.json": to_json(cluster.learner_config(learner.cpus, learner.gpus)),
            "setup.sh": f"{self.prologue}\n{cluster.deploy.get('setup') or ''}\n",
            "settings.sh": settings_script(
                run_dir=str(self.run_dir),
                job_name=self.job_name,
                further_name=self.further_name,
                interface=self.interface,
                first_actors=cluster.actors,
                learners_per_node=self.learners_per_node,
                hosted=self.components[0].roles[1:],
                steps=[step.roles[0] for step in steps],
                step_tasks=[str(step.tasks) for step in steps],
                step_cpus=[str(step.request.cpus) for step in steps],
            ),
        }
        scripts = ("keep.sh", "watchdog.sh", "slurm_job.sh", "slurm_task.sh")
        contents |= {name: SCRIPTS / name for name in scripts}
        for name, words in roles.items():
            contents[f"roles/{name}.sh"] = role_script(words, str(Path.cwd()), self.prologue)
        write_contents(contents, folder)
        self.want(cluster.actors)

    def want(self, actors: int) -> None:
        """The first job's actors watch this file, and those beyond the number stand down."""
        partial = self.cluster.folder / "actors.partial"
        partial.write_text(f"{actors}\n")
        partial.replace(self.cluster.folder / "actors")

    def prepare(self) -> None:
        """It happens here, so compute nodes need no internet."""
        folder = self.cluster.folder
        python = os.path.expanduser(self.python) or self.cluster.config["python"]
        try:
            run(["env", f"GREENROOM_PYTHON={python}", "bash", "-e", folder / "setup.sh"])
        except ProgramError as error:
            raise ClusterError(f"deploy.setup or its prologue failed: {error.reason}") from error
        try:
            if self.checks:
                run(["bash", folder / "roles/check.sh"])
        except ProgramError as error:
            raise ClusterError(
                f"the environment does not work here: {error.reason}\n"
                "If it works only on compute nodes, set deploy.slurm.check=false"
            ) from error

    def sbatch_flags(self, component: Component, name: str, log: str) -> list[str]:
        logs = str(self.run_dir / "logs").replace("%", "%%")
        return [
            f"--job-name={name}",
            f"--output={logs}/{log}",
            "--open-mode=append",
            "--requeue",
            f"--signal=B:USR1@{self.save_seconds}",
            *self.flags,
            *component.flags(),
        ]

    def submit(self, flags: list[str], script: str, *arguments: str) -> str:
        folder = self.cluster.folder
        printed = run(["sbatch", "--parsable", *flags, folder / script, folder, *arguments])
        return printed.split()[-1].partition(";")[0]

    def up(self, resume: bool) -> None:
        self.write_folder()
        self.prepare()
        self.open_run()
        (self.run_dir / "logs").mkdir(exist_ok=True)
        flags = []
        for component in self.components:
            flags += [":", *self.sbatch_flags(component, self.job_name, "job.log")]
        self.cluster.facts["job"] = self.submit(flags[1:], "slurm_job.sh")
        self.cluster.save()
        say(f"Submitted job {self.cluster.facts['job']}")

    def jobs(self, name: str) -> list[list[str]]:
        """Each one's id, state, and nodes or reason for waiting."""
        query = ["squeue", "--noheader", "--array", "--all", f"--user={os.getuid()}"]
        lines = run([*query, f"--name={name}", "--format=%i|%T|%R"]).splitlines()
        rows = [line.split("|", 2) for line in lines]
        return sorted(rows, key=lambda row: [int(part) for part in re.findall(r"\d+", row[0])])

    def scale(self, actors: int) -> None:
        if not self.jobs(self.job_name):
            raise ClusterError(f"job {self.cluster.facts['job']} has ended; see 'logs'")
        self.want(actors)
        further = max(0, actors - self.cluster.actors)
        jobs = [job for job in self.jobs(self.further_name) if job[1] != "COMPLETING"]
        jobs.sort(key=lambda job: job[1] != "RUNNING")
        if surplus := [job[0] for job in jobs[further:]]:
            run(["scancel", *surplus])
        one = Component(("actor",), 1, self.requests["actor"])
        for first in range(len(jobs), further, JOBS_PER_ARRAY):
            flags = [
                f"--array=0-{min(JOBS_PER_ARRAY, further - first) - 1}",
                f"--dependency=after:{self.cluster.facts['job']}",
                *self.sbatch_flags(one, self.further_name, "actor-%A-%a.log"),
            ]
            say(f"Submitted job {self.submit(flags, 'slurm_task.sh', 'further')}")

    def units(self) -> list[Unit]:
        units = []
        for job, state, place in self.jobs(self.job_name):
            roles = ", ".join(self.components[int(job.partition("+")[2] or 0)].roles)
            units.append(Unit(f"{roles} (job {job})", state.lower(), place))
        for job, state, place in self.jobs(self.further_name):
            units.append(Unit(f"actor (job {job})", state.lower(), place))
        return units

    def down(self) -> None:
        if "job" in self.cluster.facts:
            for name in (self.further_name, self.job_name):
                run(["scancel", f"--user={os.getuid()}", f"--name={name}"])
            while self.units():
                time.sleep(1)
        for part in ("bin", "lib"):
            shutil.rmtree(self.cluster.folder / part, ignore_errors=True)
