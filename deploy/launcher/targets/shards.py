"""Moves replay's snapshots between disks, when a run comes back with its shards placed otherwise.

A shard shares out anew only the folders on its own disk. So they are all brought to shard 0's, and
the other shards' parts are taken from there. Wherever this is cut off, the next `up` completes it.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..errors import ClusterError
from ..programs import SCRIPTS, ProgramError, run, say

# Shard 0 makes this file once it has shared the items out.
SHARED = "replay-0/tables.lock"
SPARE = "replay/spare"


@dataclass(frozen=True)
class Disk:
    """The folder `root`, which holds shards' folders. `reach` makes a command run there."""

    name: str
    root: str
    reach: Callable[..., list[str]] = field(compare=False)

    def command(self, *words: str) -> list[str]:
        script = (SCRIPTS / "shards.sh").read_text()
        return self.reach("bash", "-c", script, "shards.sh", self.root, *words)

    def do(self, *words: str) -> str:
        try:
            return run(self.command(*words))
        except ProgramError as error:
            raise ClusterError(f"{self.name}: {error.reason}") from error

    def move(self, folder: str, to: "Disk", name: str) -> None:
        say(f"Moving {folder} from {self.name} to {to.name}")
        pack = self.command("tar", "-cf", "-", "-C", folder, ".")
        run(to.command("receive"), lambda stream: run(pack, into=stream))
        to.do("accept", name)
        self.do("discard", folder)


class Snapshots:
    def __init__(self, places: Sequence[Disk], others: Sequence[Disk]) -> None:
        """Looks at each shard's disk, and at `others` that may have had one. It moves nothing."""
        disks = list(dict.fromkeys([*places, *others]))
        self.digests: dict[tuple[Disk, str], str] = {}
        self.half_shared: set[Disk] = set()
        same: dict[Disk, Disk] = {}  # Hosts may share a disk.
        mark = f"replay-mark-{secrets.token_hex(8)}"
        try:
            for number, disk in enumerate(disks):
                for line in disk.do("survey", mark, str(number)).splitlines():
                    match line.split():
                        case ["disk", first, _]:
                            same[disk] = disks[int(first)]
                        case ["folder", name, digest, _]:
                            self.digests[same[disk], name] = digest
                        case ["journal", _, _]:
                            self.half_shared.add(same[disk])
        finally:
            for disk in set(same.values()):
                disk.do("rm", "-f", mark)
        self.places = {f"replay-{shard}": same[disk] for shard, disk in enumerate(places)}
        self.first = places[0]

    @property
    def in_place(self) -> bool:
        held = {(name, disk) for disk, name in self.digests if name != SPARE}
        return self.first not in self.half_shared and held in (set(), set(self.places.items()))

    def rearrange(self, share: Callable[[], object]) -> None:
        """No shard is running. `share` runs shard 0 until there is SHARED, and ends it."""
        first = self.first
        for disk in self.half_shared - {first}:
            raise ClusterError(
                f"a shard on {disk.name} was cut off as it shared its items out; let it finish, by"
                " bringing the run up once with its shards as they were"
            )
        gathered = {digest for (disk, _), digest in self.digests.items() if disk == first}
        surplus = [name for disk, name in self.digests if disk == first and name not in self.places]
        for (disk, name), digest in self.digests.items():
            if disk != first and digest in gathered:
                disk.do("discard", name)
            elif disk != first:
                surplus.append(f"replay-{2**31 + secrets.randbits(31)}")  # No shard's number.
                disk.move(name, first, surplus[-1])
                gathered.add(digest)
        first.do("mkdir", "-p", *self.places)
        first.do("rm", "-f", SHARED)
        say(f"Sharing replay's items out on {first.name}")
        share()
        for name, disk in self.places.items():
            if disk != first:
                first.move(name, disk, name)
        first.do("tidy", *surplus)
