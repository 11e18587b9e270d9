"""What is remembered of a cluster between commands, in the folder where `up` was run."""

import fcntl
import json
import math
import re
import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .errors import ClusterError, UsageError
from .fields import suggest
from .programs import ProgramError, greenroom, run

HOME = Path("runs/.clusters")
FORMAT_VERSION = 1
SECONDS_TO_MAKE_AN_ENVIRONMENT = 60
LONGEST_FREEZE_SECONDS = 10**9
NAME = re.compile(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?")


def check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise UsageError(
            f"'{name}' cannot name a cluster: use up to 40 small letters, digits and inner"
            " hyphens, and begin with a letter"
        )
    return name


def name_for(config: str) -> str:
    """`config` may be the first of some key=value pairs."""
    stem = "" if re.match("[^/]*=", config) else Path(config).stem
    name = re.sub("[^a-z0-9]+", "-", stem.lower()).lstrip("-0123456789")
    return name[:40].rstrip("-") or "greenroom"


@dataclass
class Cluster:
    name: str
    # Resolved, and with `deploy`.
    config: dict[str, Any]
    run_dir: str
    # Tells it from others of its name, on machines and queues that they share.
    id: str = field(default_factory=lambda: secrets.token_hex(3))
    up: bool = False
    # What the target learnt at `up`, and needs later.
    facts: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def plan(config: str, overrides: Sequence[str], name: str | None) -> "Cluster":
        name = name_for(config) if name is None else check_name(name)
        try:
            check = [str(greenroom()), "check", "--json", "--config-only"]
            if not Path(Path(config).parent, "run.json").exists():
                check.append("--trust-code")  # So that the run opens here when it comes back.
            else:
                check.remove("--config-only")  # A run's own config may be anyone's.
            values = json.loads(run([*check, "--", config, *overrides]))
        except ProgramError as error:
            raise (UsageError if error.status == 2 else ClusterError)(error.reason) from error
        if values["preset"] == "auto":
            # Only the environment can tell, and it may exist only where the actors are to run.
            look = [str(greenroom()), "check", "--json", "--spaces-only", "--", config, *overrides]
            with suppress(ProgramError, subprocess.TimeoutExpired):
                values = json.loads(run(look, seconds=SECONDS_TO_MAKE_AN_ENVIRONMENT))
        cluster = Cluster(name, values, values.pop("run_dir", None) or "")
        if re.search(r"[\0-\x1f]", cluster.run_dir):
            raise UsageError("run_dir must not hold a control character")
        if not cluster.run_dir:
            cluster.run_dir = f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}-{cluster.id}"
        return cluster

    @staticmethod
    def names() -> list[str]:
        """Oldest first."""
        records = sorted(HOME.glob("*/cluster.json"), key=lambda path: path.stat().st_mtime_ns)
        return [record.parent.name for record in records]

    @staticmethod
    def load(name: str) -> "Cluster":
        path = HOME / name / "cluster.json"
        try:
            values = json.loads(path.read_bytes())
            if (version := values.pop("format_version")) != FORMAT_VERSION:
                raise ClusterError(f"{path} has version {version}; this reads {FORMAT_VERSION}")
            return Cluster(**values)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ClusterError(f"{path} is damaged: {error}") from error

    @staticmethod
    def choose(name: str | None) -> str:
        """With no name, the one that is up, or else the last that was."""
        names = Cluster.names()
        if not names:
            raise UsageError(f"no cluster was started from {Path.cwd()}; begin with 'up CONFIG'")
        if name is not None:
            if name not in names:
                raise UsageError(f"no cluster here is called '{name}'; {suggest(name, names)}")
            return name
        live = [each for each in names if Cluster.load(each).up]
        if len(live) > 1:
            raise UsageError(f"several clusters are up; choose with --name: {', '.join(live)}")
        return (live or names)[-1]

    @property
    def folder(self) -> Path:
        return (HOME / self.name).absolute()

    @property
    def deploy(self) -> dict[str, Any]:
        return dict(self.config["deploy"])

    @property
    def actors(self) -> int:
        """A run that learns from a dataset has none, and no such key."""
        return int(self.config.get("actors", 0))

    @property
    def learners(self) -> int:
        # A record from before there could be several has no such key.
        return int(self.config.get("learners", 1))

    @property
    def shards(self) -> int:
        return int(self.config["replay"].get("shards", 1)) if self.actors else 0

    @property
    def evaluates(self) -> bool:
        return bool(self.config["eval"]["every_steps"])

    @property
    def frozen_seconds(self) -> int:
        """After which a role that does not answer is replaced. 0 is never."""
        return math.ceil(min(float(self.config["restart_frozen_seconds"]), LONGEST_FREEZE_SECONDS))

    @property
    def credentials(self) -> Path | None:
        return None if self.config["insecure"] else self.folder / "credentials"

    def make_credentials(self) -> None:
        if self.credentials:
            run([greenroom(), "credentials", self.credentials])

    @property
    def may_use_gpu(self) -> bool:
        return bool(self.config["device"] != "cpu")

    def check_gpus_may_span_hosts(self, gpus: int) -> None:
        """The learner checks too, but only once every rank has had its turn in a queue."""
        trusted = self.config["learner"]["nccl_trusted_network"]
        if gpus and self.may_use_gpu and not trusted:
            raise UsageError(
                "the learners would sum their gradients through NCCL, which has no TLS or token;"
                " if you trust the network between them, set learner.nccl_trusted_network=true"
            )

    def learner_config(self, cores: float = 0, gpus: int = 0) -> dict[str, Any]:
        """For learners that each have `cores` to themselves, where that is known, and `gpus`."""
        config = {key: value for key, value in self.config.items() if key != "deploy"}
        # A GPU that was asked for and is not there must not be passed over.
        if gpus and config["device"] == "auto":
            config["device"] = "cuda"
        # Left alone, it would set a core aside for every actor of the cluster.
        if cores and not config["learner"].get("threads"):
            config["learner"] = config["learner"] | {"threads": min(1024, max(1, int(cores)))}
        return config

    def clear_folder(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)
        self.folder.mkdir(mode=0o700)

    def save(self) -> None:
        partial = self.folder / "cluster.partial"
        write_json(partial, {"format_version": FORMAT_VERSION} | asdict(self))
        partial.replace(self.folder / "cluster.json")


def to_json(values: object) -> str:
    """It is YAML too. Not all readers of that take an escaped surrogate pair."""
    return json.dumps(values, indent=2, ensure_ascii=False) + "\n"


def write_json(path: Path, values: object) -> None:
    path.write_text(to_json(values), encoding="utf-8")


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """One command at a time changes a cluster."""
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (HOME / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ClusterError(f"another command is changing {name}; wait for it") from None
        yield
