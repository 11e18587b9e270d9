"""How a run's roles become the components of a heterogeneous job.

Slurm's scheduler starts such a job only when it can find a different node for each component, so
roles that can share one do.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .cluster import Cluster
from .fields import Fields


def read_flags(fields: Fields, *keys: str) -> list[str]:
    named = {key: fields.text(key, "", r"\S+", "a name") for key in keys}
    more = fields.texts("options", r"--[a-z][a-z-]*(=.*)?", "a list of --option or --option=value")
    return [f"--{key}={value}" for key, value in named.items() if value] + more


@dataclass(frozen=True)
class Request:
    """What each task asks for."""

    cpus: int
    mebibytes: int
    gpus: int
    partition: str
    options: list[str]

    @staticmethod
    def read(fields: Fields, partition: str) -> "Request":
        return Request(
            fields.whole("cpus", 1, 1, 4096),
            fields.mebibytes("memory"),
            fields.whole("gpus", 0, high=64),
            fields.text("partition", partition, r"\S+", "a name"),
            read_flags(fields, "constraint"),
        )

    def can_host(self, other: "Request") -> bool:
        same_place = (self.partition, self.options) == (other.partition, other.options)
        # The site's default for memory is not known here, and so cannot be added.
        return same_place and not other.gpus and bool(self.mebibytes) == bool(other.mebibytes)


@dataclass(frozen=True)
class Component:
    roles: tuple[str, ...]
    tasks: int
    request: Request

    def flags(self) -> list[str]:
        asked = self.request
        flags = [f"--ntasks={self.tasks}", f"--cpus-per-task={asked.cpus}"]
        if asked.mebibytes:
            flags.append(f"--mem-per-cpu={math.ceil(asked.mebibytes / asked.cpus)}M")
        if asked.gpus:
            # The learner is no task: it runs in the batch script, which gets its node's GPUs.
            kind = "--gres=gpu:" if "learner" in self.roles else "--gpus-per-task="
            flags.append(f"{kind}{asked.gpus}")
        if asked.partition:
            flags.append(f"--partition={asked.partition}")
        return flags + asked.options


def lay_out(cluster: Cluster, requests: Mapping[str, Request]) -> list[Component]:
    """The learner's is first."""
    learner, replay, actor = requests["learner"], requests["replay"], requests["actor"]
    if cluster.shards == 1 and learner.can_host(replay):
        cpus, mebibytes = learner.cpus + replay.cpus, learner.mebibytes + replay.mebibytes
        both = replace(learner, cpus=cpus, mebibytes=mebibytes)
        components = [Component(("learner", "replay"), 1, both)]
    else:
        components = [
            Component(("learner",), 1, learner),
            Component(("replay",), cluster.shards, replay),
        ]
    if cluster.evaluates and requests["evaluator"] == actor:
        return [*components, Component(("actor", "evaluator"), cluster.actors + 1, actor)]
    components.append(Component(("actor",), cluster.actors, actor))
    if cluster.evaluates:
        components.append(Component(("evaluator",), 1, requests["evaluator"]))
    return components


def shortage(components: Sequence[Component], nodes: Mapping[str, set[str]]) -> str:
    """Names components that have too few nodes among them. The default partition's key is ''."""
    for size in range(2, len(components) + 1):
        for group in itertools.combinations(components, size):
            names = {name for each in group for name in each.request.partition.split(",")}
            if not names <= nodes.keys():
                continue
            if (found := len(set().union(*(nodes[name] for name in names)))) < size:
                roles = ", ".join(each.roles[0] for each in group)
                return f"{roles} need {size} different nodes, and their partitions have {found}"
    return ""
