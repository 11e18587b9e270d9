"""Every role in a container on this machine, with Prometheus and Grafana."""

import hashlib
import json
import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import image
from ..cluster import Cluster, write_json
from ..errors import ClusterError, UsageError
from ..fields import PROCESS_ROLES, ROLES, Fields, Resources
from ..files import list_files, write_contents
from ..programs import ROOT, SCRIPTS, last_lines, need, run, show
from .roles import Commands, credential_files, watched
from .target import LogRequest, NearTarget, Status, Unit, parse_status

MONITORING = ROOT / "deploy/monitoring"
PROMETHEUS_IMAGE = "prom/prometheus:v3.5.0"
GRAFANA_IMAGE = "grafana/grafana:12.1.0"
PORT, METRICS_PORT = 7700, 9400
# A save takes as long as it takes, and a role exits as soon as it is done.
GRACE = {"learner": "24h", "replay": "24h", "follower": "120s"}
# Paths in the containers.
SECRETS, RUNS, OWN = "/run/secrets", "/runs", "/etc/greenroom"
CONFIG = f"{OWN}/config.json"

Service = dict[str, Any]


def mount(source: Path, target: str, writable: bool = False) -> dict[str, Any]:
    return {"type": "bind", "source": str(source), "target": target, "read_only": not writable}


def literal(value: Any) -> Any:
    """Compose would read a $ as the start of a variable."""
    if isinstance(value, dict):
        return {key: literal(each) for key, each in value.items()}
    if isinstance(value, list):
        return [literal(each) for each in value]
    return value.replace("$", "$$") if isinstance(value, str) else value


class Compose(NearTarget):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        fields = Fields("deploy.compose", cluster.deploy.get("compose"))
        self.image = fields.text("image", "", image.REFERENCE, "an image's name")
        self.base = fields.text("base_image", "", image.REFERENCE, "an image's name")
        self.has_grafana = fields.flag("grafana", True)
        self.python = fields.text("python")
        ports = {"dashboard": METRICS_PORT, "prometheus": 9090, "grafana": 3000}
        self.ports = {
            name: fields.whole(f"{name}_port", usual, 1, 65535) for name, usual in ports.items()
        }
        sections = fields.role_sections()
        self.resources = {role: Resources.read(sections[role]) for role in ROLES}
        # Docker gives every container the first GPUs, so each learner sees all and takes one.
        learner = self.resources["learner"]
        learner = replace(learner, gpus=learner.gpus * cluster.learners)
        self.resources |= {"learner": learner, "follower": learner}
        fields.finish()
        if self.image and self.base:
            raise UsageError("deploy.compose: base_image is for an image that is built, not image")
        if len(set(self.ports.values())) < len(ports):
            raise UsageError("deploy.compose: the three ports must differ")
        self.file = cluster.folder / "compose.json"
        # The same at every `up` from this folder, so that they share one image.
        place = hashlib.sha256(os.fsencode(cluster.folder)).hexdigest()[:6]
        self.project = f"greenroom-{cluster.name}-{place}"

    @property
    def inner_run_dir(self) -> str:
        return f"{RUNS}/{self.run_dir.name}"

    @property
    def shards(self) -> list[str]:
        return [f"replay-{shard}" for shard in range(self.cluster.shards)]

    @property
    def replay_folders(self) -> list[str]:
        """Each shard sees them all, to share their items out when the number of shards changes."""
        stored = (path.name for path in self.run_dir.glob("replay-*/"))
        return sorted({"replay", *self.shards, *stored})

    # Compose makes a URL of its working folder, and fails in one that has a % in its path.

    def ask(self, *words: str) -> str:
        return run(["docker", "compose", f"--file={self.file}", *words], cwd="/")

    def show(self, *words: str) -> None:
        show(["docker", "compose", f"--file={self.file}", *words], cwd="/")

    def check(self, resume: bool) -> None:
        super().check(resume)
        list_files(self.cluster.deploy.get("files") or [])
        need("docker")

    def service(self, reference: str) -> Service:
        """It runs as the user, who so owns what it writes, and whose secrets it can read."""
        return {
            "image": reference,
            "user": f"{os.getuid()}:{os.getgid()}",
            "restart": "unless-stopped",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges:true"],
            # By default Docker keeps all that a container prints.
            "logging": {"driver": "json-file", "options": {"max-size": "8m", "max-file": "2"}},
        }

    def role(self, role: str, command: list[str]) -> Service:
        asked = self.resources[role]
        limits = {"cpus": str(asked.cpus)} if asked.cpus else {}
        limits |= {"memory": f"{asked.mebibytes}M"} if asked.mebibytes else {}
        gpus = [{"capabilities": ["gpu"], "count": asked.gpus}] if asked.gpus else []
        secure = bool(self.cluster.credentials)
        # Docker only marks a container as unhealthy, and leaves it so.
        command = watched(command, OWN, self.cluster.frozen_seconds)
        return (
            self.service(self.image or self.project)
            | {
                "entrypoint": command[:1],
                "command": command[1:],
                "init": True,
                "volumes": [mount(self.cluster.folder / "watchdog.sh", f"{OWN}/watchdog.sh")],
                "environment": {"HOME": "/tmp"}
                | ({"GREENROOM_CREDENTIALS": SECRETS} if secure else {}),
                "secrets": credential_files(role) if secure else [],
                "stop_grace_period": GRACE.get(role, "15s"),
                "healthcheck": {
                    "test": ["CMD", "greenroom", "health", f"127.0.0.1:{PORT}"],
                    "interval": "15s",
                    "timeout": "10s",
                    "start_period": "60s",
                },
                "deploy": {"resources": {"limits": limits, "reservations": {"devices": gpus}}},
            }
            # NCCL needs far more than Docker's 64 MB.
            | ({"shm_size": "1gb"} if asked.gpus else {})
            | ({} if self.image else {"pull_policy": "never"})
        )

    def roles(self) -> dict[str, Service]:
        cluster = self.cluster
        commands = Commands(
            program="greenroom",
            config=CONFIG,
            run_dir=self.inner_run_dir,
            learner_at=f"learner:{PORT}",
            credentials=SECRETS if cluster.credentials else None,
            python=self.python,
            stay=True,
        )
        services = {"learner": self.role("learner", commands.learner(PORT, METRICS_PORT))}
        services["learner"]["ports"] = [f"127.0.0.1:{self.ports['dashboard']}:{METRICS_PORT}"]
        services["learner"]["volumes"] += [
            mount(self.run_dir, self.inner_run_dir, writable=True),
            mount(cluster.folder / "config.json", CONFIG),
        ]
        if cluster.learners > 1:
            services["follower"] = self.role("follower", commands.follower(PORT, METRICS_PORT))
            services["follower"]["deploy"]["replicas"] = cluster.learners - 1
        for shard in self.shards:
            command = commands.replay(f"/data/{shard}", PORT, METRICS_PORT)
            services[shard] = self.role("replay", command)
            services[shard]["volumes"] += [
                mount(self.run_dir / name, f"/data/{name}", writable=True)
                for name in self.replay_folders
            ]
        for role in ("actor", "evaluator") if cluster.evaluates else ("actor",):
            services[role] = self.role(role, commands.actor(role != "actor", PORT, METRICS_PORT))
        services["actor"]["deploy"]["replicas"] = cluster.actors
        return services

    def scrape_config(self) -> dict[str, Any]:
        access: dict[str, Any] = {}
        if self.cluster.credentials:
            access["tls_config"] = {"ca_file": f"{SECRETS}/ca.pem", "server_name": "greenroom"}
            access["authorization"] = {"type": "Bearer", "credentials_file": f"{SECRETS}/token"}
        discovery = {"url": f"{self.scheme}://learner:{METRICS_PORT}/targets"}
        job = {"job_name": "greenroom", "honor_labels": True}
        return {
            "global": {"scrape_interval": "5s", "evaluation_interval": "15s"},
            "rule_files": ["alerts.yml"],
            "scrape_configs": [
                job
                | access
                | {"http_sd_configs": [discovery | access | {"refresh_interval": "5s"}]}
            ],
        }

    @property
    def scheme(self) -> str:
        return "https" if self.cluster.credentials else "http"

    def monitors(self) -> dict[str, Service]:
        prometheus = self.service(PROMETHEUS_IMAGE) | {
            "command": [
                "--config.file=/etc/prometheus/prometheus.yml",
                "--storage.tsdb.path=/data",
            ],
            "ports": [f"127.0.0.1:{self.ports['prometheus']}:9090"],
            "secrets": ["ca.pem", "token"] if self.cluster.credentials else [],
            "volumes": [
                mount(self.cluster.folder / "prometheus.yml", "/etc/prometheus/prometheus.yml"),
                mount(MONITORING / "alerts.yml", "/etc/prometheus/alerts.yml"),
                mount(self.run_dir / "prometheus", "/data", writable=True),
            ],
        }
        grafana = self.service(GRAFANA_IMAGE) | {
            "environment": {
                "PROMETHEUS_URL": "http://prometheus:9090",
                "GF_PATHS_DATA": "/data",
                "GF_PATHS_PLUGINS": "/data/plugins",
                "GF_AUTH_ANONYMOUS_ENABLED": "true",
                "GF_AUTH_ANONYMOUS_ORG_ROLE": "Viewer",
                "GF_SECURITY_ADMIN_PASSWORD__FILE": f"{SECRETS}/grafana-password",
                "GF_ANALYTICS_REPORTING_ENABLED": "false",
                "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": (
                    "/var/lib/grafana/dashboards/greenroom.json"
                ),
            },
            "ports": [f"127.0.0.1:{self.ports['grafana']}:3000"],
            "secrets": ["grafana-password"],
            "volumes": [
                mount(MONITORING / "grafana/provisioning", "/etc/grafana/provisioning"),
                mount(MONITORING / "grafana/dashboards", "/var/lib/grafana/dashboards"),
                mount(self.cluster.folder / "grafana", "/data", writable=True),
            ],
        }
        return {"prometheus": prometheus} | ({"grafana": grafana} if self.has_grafana else {})

    def learner_config(self) -> dict[str, Any]:
        cluster, asked = self.cluster, self.resources["learner"]
        # From its container, a learner sees every core, and neither the actors nor other learners.
        spare = (len(os.sched_getaffinity(0)) - cluster.actors) // cluster.learners
        config = cluster.learner_config(asked.cpus or max(1, spare), asked.gpus)
        if asked.gpus and cluster.learners > 1:
            # They have different host names, but their network never leaves this machine.
            config["learner"] = config["learner"] | {"nccl_trusted_network": True}
        return config

    def write_folder(self) -> None:
        cluster, folder = self.cluster, self.cluster.folder
        cluster.make_credentials()
        credentials = folder / "credentials"
        credentials.mkdir(mode=0o700, exist_ok=True)
        (credentials / "grafana-password").write_text(secrets.token_urlsafe())
        (folder / "grafana").mkdir()
        write_contents({"watchdog.sh": SCRIPTS / "watchdog.sh"}, folder)
        write_json(folder / "config.json", self.learner_config())
        write_json(folder / "prometheus.yml", self.scrape_config())
        project = {
            "name": self.project,
            "services": self.roles() | self.monitors(),
            "secrets": {file.name: {"file": str(file)} for file in sorted(credentials.iterdir())},
        }
        write_json(self.file, literal(project))

    def up(self, resume: bool) -> None:
        self.write_folder()
        if not self.image:
            variant = "cuda" if self.resources["learner"].gpus else "cpu"
            image.build(self.cluster, self.project, variant, self.base)
        self.open_run()
        for name in ("prometheus", *self.replay_folders):
            (self.run_dir / name).mkdir(exist_ok=True)
        self.cluster.facts["started"] = True
        self.cluster.save()
        self.show("up", "--detach", "--no-build")
        self.wait_until_joined()
        if self.has_grafana:
            print(f"Grafana: http://127.0.0.1:{self.ports['grafana']}/")
        print(f"Prometheus: http://127.0.0.1:{self.ports['prometheus']}/")

    def scale(self, actors: int) -> None:
        flags = ["--detach", "--no-build", "--no-deps", "--no-recreate"]
        self.ask("up", *flags, f"--scale=actor={actors}", "actor")

    def units(self) -> list[Unit]:
        listing = self.ask("ps", "--all", "--format=json")
        units = []
        for container in map(json.loads, listing.splitlines()):
            state = container["State"]
            name = container["Name"].removeprefix(f"{self.project}-")
            is_role = container["Service"].startswith(PROCESS_ROLES)
            ended = state in ("exited", "dead")
            units.append(Unit(name, state, "", not ended, is_role and state == "restarting"))
        return sorted(units, key=lambda unit: unit.name)

    def raise_failures(self, units: list[Unit]) -> None:
        """Podman starts a container again at once, and never shows it as restarting."""
        roles = [unit for unit in units if unit.name.startswith(PROCESS_ROLES)]
        names = [f"{self.project}-{unit.name}" for unit in roles]
        asking = ["docker", "container", "inspect", "--format={{.RestartCount}}", *names]
        counts = run(asking).split() if names else []
        for unit, count in zip(roles, counts, strict=True):
            super().raise_failures([replace(unit, failed=unit.failed or int(count) > 0)])

    def explain(self, unit: Unit) -> str:
        service = unit.name.rpartition("-")[0]
        # With --tail, Podman may drop a line that was written in parts.
        return "its log ends\n" + last_lines(self.ask("logs", service))

    def status(self) -> Status:
        if not self.cluster.up:
            return super().status()
        words = ["exec", "-T", "learner", "greenroom", "status", self.inner_run_dir, "--json"]
        status = parse_status(self.ask(*words))
        return status | {"dashboard_url": f"{self.scheme}://127.0.0.1:{self.ports['dashboard']}/"}

    def logs(self, request: LogRequest) -> None:
        if not self.cluster.up:
            raise ClusterError("the containers' logs went with the containers")
        services = [name for name in self.roles() if request.role and name.startswith(request.role)]
        if request.role and not services:
            raise UsageError(f"this cluster has no {request.role}")
        follow = ["--follow"] if request.follow else []
        self.show("logs", f"--tail={request.lines}", *follow, *services)

    def down(self) -> None:
        if self.cluster.facts.get("started"):
            self.ask("down", "--remove-orphans")
