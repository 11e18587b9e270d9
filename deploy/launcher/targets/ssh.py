"""The user's own machines. scripts/host.sh is the other end."""

import json
import posixpath
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ..build import find_build, stored_name
from ..cluster import Cluster, to_json
from ..errors import ClusterError
from ..fields import Fields
from ..files import Contents, fetch_run, list_files, pack_run, write_tar
from ..programs import SCRIPTS, ProgramError, last_lines, need, run, say, show
from .hosts import UNLIMITED, Host, having, place, read_host, read_hosts
from .roles import Commands, credential_files, join_address, role_script, settings_script, watched
from .shards import SHARED, Disk, Snapshots
from .target import LogRequest, Status, Target, Unit, check_resume, parse_status, stored_status

HOSTS_AT_ONCE = 16
# In the run folder: where its shards may have snapshots.
SHARD_HOSTS = "shard_hosts.json"
# They follow the user's options, and ssh takes the first value that it is given.
SSH_DEFAULTS = ("BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15")
SURVEY = (
    'for name in tar flock setsid; do command -v $name >/dev/null || { echo "$name is missing" >&2;'
    ' exit 1; }; done; nproc; echo "$HOME"'
)


class Ssh(Target):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        fields = Fields("deploy.ssh", cluster.deploy.get("ssh"))
        self.options = fields.texts("options")
        self.store = fields.text("folder", ".greenroom", r"[^\0\n]+", "a folder")
        self.port = fields.whole("port", 7700, 1024, 65534 - cluster.shards)
        self.prologue = fields.script("prologue")
        fields.finish()
        self.hosts = read_hosts(cluster.deploy.get("hosts") or [], cluster.learners)
        self.files: dict[str, Path] = {}
        self.earlier_shards: list[dict[str, Any]] = []
        self.snapshots: Snapshots | None = None

    # Paths on a host.

    def facts(self, host: Host) -> dict[str, Any]:
        return dict(self.cluster.facts["hosts"][host.index])

    def resolve(self, host: Host, path: str, start: str = "") -> str:
        home = self.facts(host)["home"]
        if path == "~" or path.startswith("~/"):
            path = home + path[1:]
        return posixpath.normpath(posixpath.join(start or home, path))

    def folder(self, host: Host) -> str:
        """Each host has its own, as they may share a home."""
        name = f"{self.cluster.name}-{self.cluster.id}-{host.index}"
        return self.resolve(host, f"{self.store}/clusters/{name}")

    def workdir(self, host: Host) -> str:
        return self.resolve(host, host.workdir or f"{self.store}/work/{self.cluster.name}")

    def run_dir(self, host: Host) -> str:
        """On hosts other than rank 0's, it holds only logs and snapshots."""
        run_dir = self.cluster.run_dir
        if host != self.learner:
            run_dir = f"runs/{Path(run_dir).name}"
        return self.resolve(host, run_dir, self.workdir(host))

    @property
    def learner(self) -> Host:
        return having(self.hosts, "learner")[0]

    # Reaching hosts.

    def ssh(self, host: Host, *flags: str) -> list[str]:
        port = ["-p", str(host.port)] if host.port else []
        defaults = [f"-o{option}" for option in SSH_DEFAULTS]
        return ["ssh", *port, *self.options, *defaults, "-T", *flags, "--", host.name]

    def remote(self, host: Host, *words: str) -> list[str]:
        return [*self.ssh(host), shlex.join(words)]

    def ask(self, host: Host, *words: str, send: Contents | None = None) -> str:
        """Runs a command of host.sh."""
        command = self.remote(host, "bash", f"{self.folder(host)}/host.sh", *words)
        return run(command, None if send is None else partial(write_tar, send))

    def on_each(self, hosts: Sequence[Host], work: Callable[[Host], object]) -> None:
        """One host's failure does not stop the work on the others."""

        def attempt(host: Host) -> str:
            try:
                work(host)
            except ClusterError as error:
                return f"{host}: {error.reason if isinstance(error, ProgramError) else error}"
            return ""

        with ThreadPoolExecutor(HOSTS_AT_ONCE) as pool:
            if failures := [failure for failure in pool.map(attempt, hosts) if failure]:
                raise ClusterError("\n".join(failures))

    # Starting.

    def check(self, resume: bool) -> None:
        place(self.hosts, self.cluster, self.cluster.actors)
        self.files = list_files(self.cluster.deploy.get("files") or [])
        need("ssh")
        self.cluster.facts["hosts"] = [{} for _ in self.hosts]
        self.on_each(self.hosts, self.survey)
        check_resume(f"{self.learner}:{self.run_dir(self.learner)}", self.holds_run(), resume)
        if resume:
            self.find_snapshots()
        room = sum(host.most_actors for host in having(self.hosts, "actor"))
        if self.cluster.actors < room < UNLIMITED:
            say(
                f"The hosts have room for {room} actors, and `actors` starts {self.cluster.actors}."
            )

    def survey(self, host: Host) -> None:
        *_, cores, home = run(self.remote(host, "bash", "-c", SURVEY)).splitlines()
        settings = dict(line.partition(" ")[::2] for line in run(self.ssh(host, "-G")).splitlines())
        address = host.address or settings["hostname"]
        facts = {"home": home, "cores": int(cores), "address": address}
        self.cluster.facts["hosts"][host.index] = facts

    def holds_run(self) -> bool:
        return self.has(self.learner, "run.json")

    def has(self, host: Host, name: str) -> bool:
        try:
            run(self.remote(host, "test", "-e", f"{self.run_dir(host)}/{name}"))
        except ProgramError as error:
            if error.status != 1:
                raise
            return False
        return True

    def up(self, resume: bool) -> None:
        self.cluster.make_credentials()
        self.on_each(self.hosts, self.prepare)
        if resume:
            self.ask(self.learner, "reopen")
        self.cluster.facts["started"] = True
        self.cluster.save()
        if self.snapshots and not self.snapshots.in_place:
            self.record_shards(self.earlier_shards)
            self.snapshots.rearrange(self.share)
        self.record_shards([])
        self.scale(self.cluster.actors)
        self.wait_until_joined()

    # Replay's snapshots follow their shards.

    def shard_hosts(self) -> list[Host]:
        hosts = having(self.hosts, "replay")
        return [hosts[shard % len(hosts)] for shard in range(self.cluster.shards)]

    def entry(self, host: Host) -> dict[str, Any]:
        port = {"port": host.port} if host.port else {}
        return {"host": host.name, **port, "workdir": self.run_dir(host)}

    def disk(self, entry: dict[str, Any]) -> Disk:
        host = read_host(0, entry)
        return Disk(str(host), host.workdir, partial(self.remote, host))

    def record_shards(self, others: list[dict[str, Any]]) -> None:
        text = json.dumps([*map(self.entry, self.shard_hosts()), *others])
        write = 'umask 077; mkdir -p "$0" && cd "$0" && cat >"$1.new" && mv "$1.new" "$1"'
        words = ["sh", "-c", write, self.run_dir(self.learner), SHARD_HOSTS]
        run(self.remote(self.learner, *words), lambda stream: stream.write(text.encode()))

    def find_snapshots(self) -> None:
        record = f"{self.run_dir(self.learner)}/{SHARD_HOSTS}"
        try:
            self.earlier_shards = list(map(self.entry, self.hosts))
            if self.has(self.learner, SHARD_HOSTS):
                text = run(self.remote(self.learner, "cat", record))
                self.earlier_shards = json.loads(text.rpartition("\n")[2])
            places = [self.disk(self.entry(host)) for host in self.shard_hosts()]
            self.snapshots = Snapshots(places, list(map(self.disk, self.earlier_shards)))
        except (ClusterError, ValueError) as error:
            raise ClusterError(
                f"cannot look for replay's snapshots: {error}\nTry again, or to go on without those"
                f" of hosts that are not in deploy.hosts, delete {self.learner}:{record}"
            ) from error

    def share(self) -> None:
        """A shard has the run's config only from its learner."""

        def run_only(*units: str) -> None:
            places = place(self.hosts, self.cluster, 0)
            self.on_each(
                self.hosts,
                lambda host: self.ask(host, "converge", *(u for u in places[host] if u in units)),
            )

        learners = ["learner", *(f"follower-{rank}" for rank in range(1, self.cluster.learners))]
        run_only(*learners, "replay-0")
        while not self.has(self.shard_hosts()[0], SHARED):
            units = self.units()
            self.raise_failures(units)
            if not all(unit.active for unit in units):
                raise ClusterError("the run ended before replay was shared out; no item is lost")
            time.sleep(0.3)
        run_only(*learners)

    # What the hosts get.

    def cores_for_each_learner(self) -> int:
        """They work in step, so the host that can spare the fewest sets the pace."""
        places = place(self.hosts, self.cluster, self.cluster.actors)
        shares = []
        for host in having(self.hosts, "learner"):
            roles = [unit.partition("-")[0] for unit in places[host]]
            spare = self.facts(host)["cores"] - roles.count("actor")
            shares.append(int(spare) // (roles.count("learner") + roles.count("follower")))
        return max(1, min(shares))

    def contents(self, host: Host) -> Contents:
        """All that the host gets, but for libraries."""
        cluster, folder, run_dir = self.cluster, self.folder(host), self.run_dir(host)
        units = place(self.hosts, cluster, cluster.actors)[host]
        workdir = self.workdir(host)
        commands = Commands(
            program=f"{folder}/bin/greenroom",
            config=f"{folder}/config.json",
            run_dir=run_dir,
            learner_at=join_address(self.facts(self.learner)["address"], self.port),
            credentials=f"{folder}/credentials" if cluster.credentials else None,
            python=self.resolve(host, host.python, workdir) if "/" in host.python else host.python,
            advertise=self.facts(host)["address"],
        )
        roles = {"actor": commands.actor(False), "evaluator": commands.actor(True)}
        for unit in units:
            if unit == "learner":
                roles[unit] = commands.learner(self.port, self.port + 1)
            elif unit.startswith("follower-"):
                roles[unit] = commands.follower()
            elif unit.startswith("replay-"):
                port = self.port + 2 + int(unit.removeprefix("replay-"))
                roles[unit] = commands.replay(f"{run_dir}/{unit}", port)
        roles = {
            name: watched(each, folder, cluster.frozen_seconds) for name, each in roles.items()
        }
        roles["check"] = commands.check_environment("ssh")

        build = find_build("learner" in host.roles, self.cluster.may_use_gpu)
        contents: dict[str, Path | str] = {
            "config.json": to_json(cluster.learner_config(self.cores_for_each_learner())),
            "setup.sh": cluster.deploy.get("setup") or "",
            "settings.sh": settings_script(
                workdir=workdir,
                run_dir=run_dir,
                store=self.resolve(host, f"{self.store}/libraries"),
                libraries=[
                    " ".join([stored_name(file), *names]) for file, names in build.libraries.items()
                ],
                python=commands.python or cluster.config["python"],
                roles=" ".join(host.roles),
            ),
        }
        contents |= {name: SCRIPTS / name for name in ("host.sh", "keep.sh", "watchdog.sh")}
        contents |= {f"bin/{name}": program for name, program in build.programs.items()}
        contents |= {f"files/{name}": file for name, file in self.files.items()}
        for name, words in roles.items():
            contents[f"roles/{name}.sh"] = role_script(words, workdir, self.prologue)
        if cluster.credentials:
            # Only rank 0 needs the learner's key.
            holders = [*units, *(role for role in host.roles if role != "learner")]
            for name in (name for holder in holders for name in credential_files(holder)):
                contents[f"credentials/{name}"] = cluster.credentials / name
        return contents

    def prepare(self, host: Host) -> None:
        unpack = 'umask 077 && mkdir -p "$0" && tar -xmf - -C "$0"'
        command = self.remote(host, "bash", "-c", unpack, self.folder(host))
        run(command, partial(write_tar, self.contents(host)))
        missing = self.ask(host, "missing").splitlines()
        build = find_build("learner" in host.roles, self.cluster.may_use_gpu)
        libraries = {stored_name(file): file for file in build.libraries}
        libraries = {name: file for name, file in libraries.items() if name in missing}
        if size := sum(file.stat().st_size for file in libraries.values()):
            say(f"{host}: sending {size / 1e6:,.0f} MB of libraries")
        steps: list[tuple[str, Contents | None, str]] = [
            ("install", libraries, "the build does not run there"),
            ("setup", None, "deploy.setup failed"),
        ]
        if "actor" in host.roles or (self.cluster.evaluates and "evaluator" in host.roles):
            steps.append(("check", None, "the environment does not work there"))
        for step, send, fault in steps:
            try:
                self.ask(host, step, send=send)
            except ProgramError as error:
                raise ClusterError(f"{fault}: {error.reason}") from error
        say(f"{host}: ready")

    # A cluster that is up.

    def scale(self, actors: int) -> None:
        places = place(self.hosts, self.cluster, actors)
        self.on_each(self.hosts, lambda host: self.ask(host, "converge", *places[host]))

    def units(self) -> list[Unit]:
        found: dict[Host, list[Unit]] = {}

        def collect(host: Host) -> None:
            try:
                rows = [line.split() for line in self.ask(host, "list").splitlines()]
            except ProgramError as error:
                found[host] = [Unit("host", f"unreachable ({error.reason})", str(host))]
                return
            found[host] = [
                Unit(row[1], row[2], str(host), row[2] == "running", row[2] == "failed")
                for row in rows
                if row[:1] == ["unit"]
            ]

        self.on_each(self.hosts, collect)
        return [unit for host in self.hosts for unit in found[host]]

    def explain(self, unit: Unit) -> str:
        host = next(host for host in self.hosts if str(host) == unit.place)
        log = f"{self.run_dir(host)}/logs/{unit.name}.log"
        return "its log ends\n" + last_lines(run(self.remote(host, "tail", "-n", "15", log)))

    def status(self) -> Status:
        if not self.cluster.up:
            return stored_status(Path(self.cluster.run_dir))
        program, run_dir = f"{self.folder(self.learner)}/bin/greenroom", self.run_dir(self.learner)
        return parse_status(run(self.remote(self.learner, program, "status", run_dir, "--json")))

    def logs(self, request: LogRequest) -> None:
        role = "learner" if request.role == "follower" else request.role
        hosts = having(self.hosts, role) if role else self.hosts
        script = 'cd "$0" 2>/dev/null && shopt -s nullglob && set -- "$1"*.log || exit 0; '
        script += f'(($# == 0)) || exec {shlex.join(request.tail())} "$@"'

        def tail(host: Host) -> None:
            folder = f"{self.run_dir(host)}/logs"
            command = self.remote(host, "bash", "-c", script, folder, request.role or "")
            if request.follow:
                show(command)
            elif text := run(command):
                print(f"#### {host}\n{text}\n", end="")

        if request.follow:
            with ThreadPoolExecutor(len(hosts)) as pool:
                list(pool.map(tail, hosts))
        else:
            self.on_each(hosts, tail)

    def down(self) -> None:
        stopped: list[Host] = []

        def stop(host: Host) -> None:
            script = '[ ! -e "$0/host.sh" ] || bash "$0/host.sh" converge'
            run(self.remote(host, "bash", "-c", script, self.folder(host)), into=sys.stderr.buffer)
            stopped.append(host)

        try:
            self.on_each(self.hosts, stop)
        finally:
            if self.learner in stopped and self.cluster.facts.get("started"):
                self.copy_back(f"{self.learner}:{self.run_dir(self.learner)}", self.fetch)
            self.on_each(stopped, lambda at: run(self.remote(at, "rm", "-rf", self.folder(at))))

    def fetch(self) -> None:
        if self.holds_run():
            source = self.run_dir(self.learner)
            fetch_run(self.remote(self.learner, *pack_run(source)), Path(self.cluster.run_dir))
            say(f"Copied {self.learner}:{source} to {self.cluster.run_dir}")
