"""A release of the chart in deploy/helm/greenroom, through helm and kubectl."""

import base64
import json
import posixpath
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ..cluster import Cluster, to_json, write_json
from ..errors import ClusterError, UsageError
from ..fields import ROLES, Fields, Resources
from ..files import fetch_run, pack_run
from ..image import REFERENCE
from ..programs import ROOT, ProgramError, need, run, say, show
from .shards import Disk, Snapshots
from .target import LogRequest, Status, Target, Unit, check_resume, parse_status, stored_status

CHART = ROOT / "deploy/helm/greenroom"
# Where the chart mounts a role's volume.
VOLUME = "/data"
LABEL = r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?"
SECONDS_TO_END = 600
SECONDS_TO_SAVE = 86_400
SECONDS_TO_START = 300
# For a learner to get a node, and to read its checkpoint.
SECONDS_TO_LOAD = 900


def role_values(role: str, fields: Fields) -> dict[str, Any]:
    asked = Resources.read(fields)
    values: dict[str, Any] = {
        "gpus": asked.gpus,
        "nodeSelector": {key: str(text) for key, text in fields.free_map("node_selector").items()},
        "tolerations": fields.free_maps("tolerations"),
        "resources": {"requests": {}, "limits": {}},
    }
    if asked.cpus:
        values["resources"]["requests"]["cpu"] = f"{max(1, round(asked.cpus * 1000))}m"
    if asked.mebibytes:
        for kind in ("requests", "limits"):
            values["resources"][kind]["memory"] = f"{asked.mebibytes}Mi"
    if role in ("learner", "replay"):
        size = fields.mebibytes("storage")
        values["storage"] = {"size": f"{size}Mi"} if size else {}
        values["storage"]["class"] = fields.text("storage_class", "", LABEL, "a class's name")
    return values


def autoscaler_values(fields: Fields) -> dict[str, Any]:
    least, most = fields.whole("min", 1, 1), fields.whole("max", 0, 1)
    percent = fields.whole("cpu_percent", 70, 1, 1000)
    fields.finish()
    if not fields:
        return {"enabled": False}
    if most < least:
        fields.refuse("max", f"a whole number from min, which is {least}")
    return {"enabled": True, "min": least, "max": most, "cpuPercent": percent}


class Kubernetes(Target):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        fields = Fields("deploy.kubernetes", cluster.deploy.get("kubernetes"))
        self.context = fields.text("context")
        self.namespace = fields.text("namespace", "", LABEL, "a namespace's name")
        sections = fields.role_sections()
        self.learner_cpus = sections["learner"].positive("cpus")
        self.values: dict[str, Any] = {role: role_values(role, sections[role]) for role in ROLES}
        self.values |= {
            "image": fields.text("image", "", REFERENCE, "an image's name"),
            "pullPolicy": fields.choice(
                "pull_policy", ("Always", "IfNotPresent", "Never"), "IfNotPresent"
            ),
            "pullSecrets": fields.texts("pull_secrets", LABEL, "a list of Secrets' names"),
            "python": fields.text("python"),
            "autoscaler": autoscaler_values(fields.section("autoscaler")),
            "networkPolicy": {
                "monitoringNamespace": fields.text(
                    "monitoring_namespace", "", LABEL, "a namespace's name"
                )
            },
        }
        self.more_values = fields.free_map("values")
        fields.finish()
        self.run_dir = posixpath.normpath(f"{VOLUME}/runs/{Path(cluster.run_dir).name}")
        self.secret = f"{cluster.name}-credentials-{cluster.id}"
        self.claim = f"data-{cluster.name}-learner-0"
        self.learner = f"statefulset/{cluster.name}-learner"

    def kubectl(self, *words: str) -> list[str]:
        """Later commands go where `up` went, whatever the current context has become."""
        facts = self.cluster.facts
        context = [f"--context={facts['context']}"] if facts["context"] else []
        return ["kubectl", *context, f"--namespace={facts['namespace']}", *words]

    def helm(self, *words: str) -> list[str]:
        facts = self.cluster.facts
        context = [f"--kube-context={facts['context']}"] if facts["context"] else []
        return ["helm", *context, f"--namespace={facts['namespace']}", *words]

    def selector(self, role: str | None = None) -> str:
        labels = {"name": "greenroom", "instance": self.cluster.name, "component": role}
        pairs = (f"app.kubernetes.io/{key}={value}" for key, value in labels.items() if value)
        return f"--selector={','.join(pairs)}"

    def in_pod(self, pod: str, *words: str) -> list[str]:
        return self.kubectl("exec", "--stdin", f"{self.cluster.name}-{pod}", "--", *words)

    def get(self, *words: str) -> Any:
        """None if there is no such object."""
        text = run(self.kubectl("get", *words, "--output=json", "--ignore-not-found"))
        return json.loads(text or "null")

    def create(self, kind: str, metadata: dict[str, Any], **rest: object) -> None:
        text = json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, **rest})
        run(self.kubectl("create", "--filename=-"), lambda stream: stream.write(text.encode()))

    def wait_until_gone(self, role: str | None = None) -> None:
        """Until a pod has saved and gone, it holds its volume. Helm's own wait can end early."""
        limit = f"--timeout={SECONDS_TO_SAVE if self.must_copy else SECONDS_TO_END}s"
        run(self.kubectl("wait", "--for=delete", "pods", self.selector(role), limit))

    def is_installed(self) -> bool:
        states = ["--deployed", "--failed", "--pending"]
        listing = self.helm("list", "--short", *states, f"--filter=^{self.cluster.name}$")
        return bool(run(listing).strip())

    def check(self, resume: bool) -> None:
        if not self.values["image"]:
            raise UsageError(
                "deploy.kubernetes.image is required; build one with 'deploy/cluster image', and"
                " push it to where the nodes can pull it"
            )
        if posixpath.dirname(self.run_dir) != f"{VOLUME}/runs":
            raise UsageError(f"run_dir must end in the run's name, not be {self.cluster.run_dir}")
        if self.cluster.learners > 1:
            self.cluster.check_gpus_may_span_hosts(self.values["learner"]["gpus"])
        need("helm", "kubectl")
        chosen = [f"--context={self.context}"] if self.context else []
        view = json.loads(run(["kubectl", *chosen, "config", "view", "--minify", "--output=json"]))
        context = view["contexts"][0]
        self.cluster.facts["context"] = context["name"]
        namespace = self.namespace or context["context"].get("namespace") or "default"
        self.cluster.facts["namespace"] = namespace
        if self.is_installed():
            raise UsageError(
                f"namespace {namespace} already has a release called {self.cluster.name};"
                " choose another with --name"
            )
        if resume and not self.get("pvc", self.claim):
            raise UsageError(
                f"--resume needs the volume of an earlier cluster called {self.cluster.name}, and"
                f" namespace {namespace} has no {self.claim}"
            )
        if not self.may_create("roles", "rolebindings"):
            self.values["remover"] = {"enabled": False}
            say(
                f"warning: you may not create a Role in {namespace}, so if the node of the learner"
                " or a shard dies, the run waits until you delete that pod with --force"
            )

    def may_create(self, *kinds: str) -> bool:
        try:
            for kind in kinds:
                run(self.kubectl("auth", "can-i", "create", kind))
        except ProgramError:
            return False
        return True

    def up(self, resume: bool) -> None:
        cluster = self.cluster
        values = self.values | {
            "config": to_json(cluster.learner_config(self.learner_cpus)),
            "run": posixpath.basename(self.run_dir),
        }
        cluster.make_credentials()
        if cluster.credentials:
            # Made apart from the release, whose values Helm keeps and prints.
            data = {
                file.name: base64.b64encode(file.read_bytes()).decode()
                for file in cluster.credentials.iterdir()
            }
            self.create("Secret", {"name": self.secret}, data=data, immutable=True)
            values["credentials"] = {"existingSecret": self.secret}
        files = {"values.json": values, "more-values.json": self.more_values}
        for name, contents in files.items():
            write_json(cluster.folder / name, contents)
        stored = self.stored_shards()
        may_move = bool(stored) and len(stored | set(range(cluster.shards))) > 1
        held = ["learner", "replay"] if may_move or resume else []
        self.release("install", *held)
        if held:
            with self.readers(["learner-0"], writable=True):
                if resume:
                    check_resume(f"{self.claim}:{self.run_dir}", self.has("run.json"), resume)
                    run(self.in_pod("learner-0-reader", "rm", "-f", f"{self.run_dir}/finished"))
                finished = self.has("finished")
            if may_move:
                self.move_snapshots(stored, finished)
            self.release("upgrade")
        cluster.facts["started"] = True
        cluster.save()
        say(f"Installed the release {cluster.name} in namespace {cluster.facts['namespace']}")

    def has(self, name: str) -> bool:
        """Whether the run folder does, which a reader must hold."""
        script = ["sh", "-c", '[ ! -e "$0" ] || echo yes', f"{self.run_dir}/{name}"]
        return bool(run(self.in_pod("learner-0-reader", *script)))

    def release(self, command: str, *held: str) -> None:
        # Relative, as helm would split a path at a comma.
        folder = self.cluster.folder.relative_to(Path.cwd())
        flags = [f"--values={folder / name}" for name in ("values.json", "more-values.json")]
        flags.append(f"--set-json=held={json.dumps(held)}")
        run(self.helm(command, self.cluster.name, str(CHART), *flags))

    def stored_shards(self) -> set[int]:
        """Those whose volumes an earlier release has left."""
        claims = self.get("pvc", self.selector("replay")) or {"items": []}
        return {int(claim["metadata"]["name"].rpartition("-")[2]) for claim in claims["items"]}

    def move_snapshots(self, stored: set[int], finished: bool) -> None:
        """Meanwhile each shard's folder has a name under which shards share their items out."""
        root = f"{VOLUME}/moving/{posixpath.basename(self.run_dir)}"
        pods = [f"replay-{shard}" for shard in sorted(stored | set(range(self.cluster.shards)))]
        disks = [Disk(pod, root, partial(self.in_pod, f"{pod}-reader")) for pod in pods]
        say("Looking for the run's snapshots on the shards' volumes")
        with self.readers(pods, writable=True), ExitStack() as afterwards:
            for disk in disks:
                disk.do("rename", self.run_dir, disk.name)
                afterwards.callback(disk.do, "rename", disk.name, self.run_dir)
            snapshots = Snapshots(disks[: self.cluster.shards], disks)
            if not snapshots.in_place:
                if finished:  # Its learner would give a shard no config.
                    raise UsageError("the run has finished; add --resume to change its shards")
                snapshots.rearrange(partial(self.share, disks[0]))

    def share(self, disk: Disk) -> None:
        self.release("upgrade", "replay")
        shard = self.get("statefulset", f"{self.cluster.name}-replay")["spec"]["template"]["spec"]
        kept = ("--learner=", "--listen=", "--insecure")
        flags = [word for word in shard["containers"][0]["args"] if word.startswith(kept)]
        script = 'exec greenroom replay --dir="$PWD/replay-0" --advertise="$POD_IP" "$@"'
        disk.do("share", "sh", "-c", script, "sh", f"--patience={SECONDS_TO_LOAD}", *flags)

    def scale(self, actors: int) -> None:
        if self.get("horizontalpodautoscaler", f"{self.cluster.name}-actor"):
            raise UsageError("the autoscaler sets this cluster's actors, and would undo this")
        run(self.kubectl("scale", f"deployment/{self.cluster.name}-actor", f"--replicas={actors}"))

    def units(self, role: str | None = None) -> list[Unit]:
        pods = json.loads(run(self.kubectl("get", "pods", self.selector(role), "--output=json")))
        units = []
        for pod in pods["items"]:
            state = pod["status"].get("phase", "unknown")
            for container in pod["status"].get("containerStatuses", []):
                state = container["state"].get("waiting", {}).get("reason", state)
            if "deletionTimestamp" in pod["metadata"]:
                state = "terminating"
            name, node = pod["metadata"]["name"], pod["spec"].get("nodeName", "")
            units.append(Unit(name, state.lower(), node))
        return units

    def status(self) -> Status:
        if not self.cluster.up:
            return stored_status(Path(self.cluster.run_dir))
        asking = self.in_pod("learner-0", "greenroom", "status", self.run_dir, "--json")
        return parse_status(run(asking))

    def logs(self, request: LogRequest) -> None:
        if not self.cluster.up:
            raise ClusterError("the pods' logs went with the pods")
        flags = [self.selector(request.role), "--prefix", f"--tail={request.lines}"]
        follow = ["--follow", "--max-log-requests=1000"] if request.follow else []
        show(self.kubectl("logs", *flags, "--ignore-errors", *follow))

    @contextmanager
    def readers(self, pods: Sequence[str], writable: bool = False) -> Iterator[None]:
        """For each of `pods`, which are not running, POD-reader holds its volume and idles."""
        removal = self.kubectl("delete", "pods", self.selector("reader"))
        run(removal)  # One may be left from a command that was killed.
        try:
            for pod in pods:
                self.create_reader(pod, writable)
            deadline = time.monotonic() + SECONDS_TO_START
            while (states := {unit.state for unit in self.units("reader")}) != {"running"}:
                state = " or ".join(sorted(states - {"running"}))
                if not state or "image" in state or time.monotonic() > deadline:
                    raise ClusterError(f"a pod that would read a volume is {state or 'gone'}")
                time.sleep(1)
            yield
        finally:
            run(removal)

    def create_reader(self, pod: str, writable: bool) -> None:
        name = f"{self.cluster.name}-{pod}"
        own = self.get("statefulset", name.rpartition("-")[0])["spec"]
        spec, labels = own["template"]["spec"], own["template"]["metadata"]["labels"]
        if not self.get("pvc", claim := f"data-{name}"):
            metadata = {"name": claim, "labels": labels}
            self.create(
                "PersistentVolumeClaim", metadata, spec=own["volumeClaimTemplates"][0]["spec"]
            )
        container = {key: each for key, each in spec["containers"][0].items() if "Probe" not in key}
        container |= {"command": ["sleep", "86400"], "args": []}
        if pod != "replay-0":  # That one runs a shard.
            container["resources"] = {"limits": {"cpu": "500m", "memory": "256Mi"}}
        for mount in container["volumeMounts"]:
            mount["readOnly"] = mount.get("readOnly") or not writable
        volumes = [
            *spec["volumes"],
            {"name": "data", "persistentVolumeClaim": {"claimName": claim}},
        ]
        spec |= {"containers": [container], "volumes": volumes, "terminationGracePeriodSeconds": 1}
        labels = labels | {"app.kubernetes.io/component": "reader"}
        self.create("Pod", {"name": f"{name}-reader", "labels": labels}, spec=spec)

    def fetch(self) -> None:
        """Ends the learner first, so that the copy holds its last save."""
        say("Waiting for the learner to save")
        run(self.kubectl("scale", self.learner, "--replicas=0"))
        self.wait_until_gone("learner")
        claim = self.get("pvc", self.claim)
        if not claim or claim["status"].get("phase") == "Pending":
            return  # No learner ever had it.
        with self.readers(["learner-0"]):
            if self.has("."):
                packing = self.in_pod("learner-0-reader", *pack_run(self.run_dir))
                fetch_run(packing, Path(self.cluster.run_dir))
                say(f"Copied the run to {self.cluster.run_dir}")

    def down(self) -> None:
        if self.is_installed():
            if self.cluster.facts.get("started") and self.get(self.learner):
                self.copy_back(f"the volume {self.claim}", self.fetch)
            run(self.helm("uninstall", self.cluster.name))
            say("Waiting for the shards to save")
            self.wait_until_gone()
            removal = shlex.join(self.kubectl("delete", "pvc", self.selector()))
            say(f"The volumes are kept. To delete them: {removal}")
        run(self.kubectl("delete", "secret", self.secret, "--ignore-not-found"))
