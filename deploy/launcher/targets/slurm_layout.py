"""How a run's roles become the components of a heterogeneous job.

Slurm's scheduler starts such a job only when it can find a different node for each component, so
roles that can share one do.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..cluster import Cluster
from ..fields import Fields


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

    def times(self, count: int) -> "Request":
        """For that many processes in one task."""
        return replace(
            self, cpus=count * self.cpus, mebibytes=count * self.mebibytes, gpus=count * self.gpus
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
    # If it is not 0, each node has this many tasks, which all see its GPUs, as NCCL prefers.
    tasks_per_node: int = 0

    @property
    def least_nodes(self) -> int:
        return self.tasks // self.tasks_per_node if self.tasks_per_node else 1

    def flags(self) -> list[str]:
        asked = self.request
        flags = [f"--ntasks={self.tasks}", f"--cpus-per-task={asked.cpus}"]
        if asked.mebibytes:
            flags.append(f"--mem-per-cpu={math.ceil(asked.mebibytes / asked.cpus)}M")
        if each := self.tasks_per_node:
            flags += [f"--nodes={self.least_nodes}", f"--ntasks-per-node={each}"]
        if asked.gpus:
            flags.append(
                f"--gres=gpu:{each * asked.gpus}" if each else f"--gpus-per-task={asked.gpus}"
            )
        if asked.partition:
            flags.append(f"--partition={asked.partition}")
        return flags + asked.options


def lay_out(
    cluster: Cluster, requests: Mapping[str, Request], learners_per_node: int
) -> list[Component]:
    """The first holds rank 0, and all that shares its node, in the batch script."""
    learner, replay, actor = requests["learner"], requests["replay"], requests["actor"]
    hosted = ("learner", *(f"follower-{number}" for number in range(1, learners_per_node)))
    first = learner.times(learners_per_node)
    if cluster.shards == 1 and learner.can_host(replay):
        cpus, mebibytes = first.cpus + replay.cpus, first.mebibytes + replay.mebibytes
        both = replace(first, cpus=cpus, mebibytes=mebibytes)
        components = [Component((*hosted, "replay"), 1, both, 1)]
    else:
        components = [
            Component(hosted, 1, first, 1),
            Component(("replay",), cluster.shards, replay),
        ]
    if others := cluster.learners - learners_per_node:
        components.append(Component(("follower",), others, learner, learners_per_node))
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
            needed = sum(each.least_nodes for each in group)
            if (found := len(set().union(*(nodes[name] for name in names)))) < needed:
                roles = ", ".join(each.roles[0] for each in group)
                return f"{roles} need {needed} different nodes, and their partitions have {found}"
    return ""
