"""`deploy.hosts`, and which processes go on which host."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..cluster import Cluster
from ..errors import UsageError
from ..fields import ROLES, Fields, suggest

UNLIMITED = 100_000


@dataclass(frozen=True)
class Host:
    index: int
    # As ssh is given it.
    name: str
    port: int
    address: str
    roles: tuple[str, ...]
    most_actors: int
    python: str
    workdir: str

    def __str__(self) -> str:
        return f"{self.name}:{self.port}" if self.port else self.name


def read_host(index: int, values: object) -> Host:
    fields = Fields(f"deploy.hosts[{index}]", values)
    host = Host(
        index,
        name=fields.text("host", "", r"(\w[\w.+-]*@)?[\w:][\w.:-]*", "HOST or USER@HOST"),
        port=fields.whole("port", 0, 1, 65535),
        address=fields.text("address", "", r"[\w:][\w.:-]*", "a host name or an IP address"),
        roles=tuple(fields.texts("roles", wanted="a list of roles")),
        most_actors=fields.whole("actors", UNLIMITED),
        python=fields.text("python"),
        workdir=fields.text("workdir"),
    )
    fields.finish()
    if not host.name:
        raise UsageError(f"{fields.path}.host is required")
    for key, value in (("host", host.name), ("address", host.address)):
        if value.count(":") == 1:
            fields.refuse(key, "a name with no port")
    for role in host.roles:
        if role not in ROLES:
            raise UsageError(f"{fields.path}.roles cannot hold '{role}'; {suggest(role, ROLES)}")
    if host.roles and "actor" not in host.roles and host.most_actors not in (0, UNLIMITED):
        raise UsageError(f"{fields.path} has actors, but actor is not among its roles")
    return host


def read_hosts(entries: Sequence[object], learners: int) -> list[Host]:
    """A host that names no roles runs actors, and roles that no host names get a place."""
    hosts = [read_host(index, values) for index, values in enumerate(entries)]
    names = [str(host) for host in hosts]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"deploy.hosts lists {name} twice")
    if len(learning := [str(host) for host in having(hosts, "learner")]) > learners:
        count = "one learner" if learners == 1 else f"{learners} learners"
        raise UsageError(
            f"deploy.hosts: the run has {count}, not {' and '.join(learning)}; raise `learners`"
        )
    undecided = [host for host in hosts if not host.roles]
    hosts = [replace(host, roles=host.roles or ("actor",)) for host in hosts]

    def give(role: str, candidates: Sequence[Host]) -> None:
        if candidates and not having(hosts, role):
            chosen = hosts[candidates[0].index]
            hosts[chosen.index] = replace(chosen, roles=(*chosen.roles, role))

    give("learner", undecided)
    give("replay", having(hosts, "learner"))
    give("evaluator", [host for host in having(hosts, "actor") if host.most_actors])
    return hosts


def having(hosts: Sequence[Host], role: str) -> list[Host]:
    return [host for host in hosts if role in host.roles]


def place(hosts: Sequence[Host], cluster: Cluster, actors: int) -> dict[Host, list[str]]:
    """Names each host's processes. Actors are dealt in turn, so scaling never moves one."""
    if not hosts:
        raise UsageError("deploy.target is ssh, but deploy.hosts is empty")
    for role in ("learner", "actor"):
        if not having(hosts, role):
            raise UsageError(f"deploy.hosts: no host has the role {role}")
    acting, replaying = having(hosts, "actor"), having(hosts, "replay")
    if actors > (room := sum(host.most_actors for host in acting)):
        raise UsageError(f"deploy.hosts has room for {room} actors, not {actors}")
    places: dict[Host, list[str]] = {host: [] for host in hosts}
    learning = having(hosts, "learner")
    for number in range(cluster.learners):
        name = f"follower-{number}" if number else "learner"
        places[learning[number % len(learning)]].append(name)
    for shard in range(cluster.shards):
        places[replaying[shard % len(replaying)]].append(f"replay-{shard}")
    if cluster.evaluates:
        places[having(hosts, "evaluator")[0]].append("evaluator")
    seats = (host for turn in range(actors) for host in acting if turn < host.most_actors)
    for number, host in zip(range(actors), seats, strict=False):
        places[host].append(f"actor-{number}")
    return places
