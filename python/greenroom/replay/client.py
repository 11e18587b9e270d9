from __future__ import annotations

import os
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import ReplayError
from ..program import PathLike
from ..run import Run
from .channel import Channel


@dataclass(frozen=True)
class Sample:
    """Items from one table. `sample[name]` is a column, as [row, item, ...]."""

    table: str
    columns: dict[str, NDArray[Any]]
    keys: NDArray[np.uint64]
    probabilities: NDArray[np.float64]  # With which each was drawn.
    table_size: int
    boot: int  # Names the table in its process. The keys mean nothing to any other.

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def weights(self, beta: float = 1) -> NDArray[np.float32]:
        """Importance weights. The least likely item of the draw has 1."""
        return ((self.probabilities.min() / self.probabilities) ** beta).astype(np.float32)


def _storable(name: str, values: ArrayLike) -> NDArray[Any]:
    """In the nearest of the four dtypes that a table holds."""
    array = np.asarray(values)
    kind, wide = array.dtype.kind, array.dtype.itemsize > 4
    if kind == "b" or array.dtype == np.uint8:
        return array.astype(np.uint8, copy=False)
    if kind in "iu":
        return array.astype(np.int64, copy=False)
    if kind == "f":
        return array.astype(np.float64 if wide else np.float32, copy=False)
    raise TypeError(f"column '{name}' must hold numbers, not {array.dtype}")


class ReplayClient:
    """Talks to one replay server. Threads may share it, but each process needs its own.

    `credentials` is a folder from `greenroom credentials`, by default GREENROOM_CREDENTIALS. A call
    that waits longer than its `timeout`, in seconds, raises TimeoutError.
    """

    def __init__(self, address: str, credentials: PathLike | None = None) -> None:
        self.address = address
        self._channel = Channel(address, credentials or os.environ.get("GREENROOM_CREDENTIALS"))
        self._messages = self._channel.messages
        self._boot, self._sequence = secrets.randbits(64) or 1, 0
        self._inserting = threading.Lock()  # A table drops a chunk that a later one overtakes.

    @classmethod
    def of_run(cls, run: Run | PathLike, shard: int = 0) -> ReplayClient:
        """For one replay shard of a live run."""
        run = run if isinstance(run, Run) else Run(run)
        processes = run.status().get("processes", [])
        addresses = sorted(p["address"] for p in processes if p["role"] == "replay")
        if not 0 <= shard < len(addresses):
            raise ReplayError(f"{run.path} has {len(addresses)} live replay shards")
        named = run.path / "credentials.path"
        return cls(addresses[shard], named.read_text().rstrip("\n") if named.exists() else None)

    def __enter__(self) -> ReplayClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def insert(
        self,
        table: str,
        columns: Mapping[str, ArrayLike],
        priorities: ArrayLike | None = None,
        *,
        timeout: float | None = None,
    ) -> None:
        """Stores a chunk, of which the table makes items. Waits for the table's limiter.

        Each column is [row, environment, ...], and `obs` and `obs/NAME` have one row more than the
        others. `priorities` is [start row, environment]; without it, items get the highest so far.
        """
        arrays = {name: _storable(name, values) for name, values in columns.items()}
        if priorities is not None:
            arrays["priority"] = np.asarray(priorities, np.float32)
        request = self._messages["InsertRequest"](table=table, chunk={"actor_boot": self._boot})
        for name, array in arrays.items():
            column = request.chunk.columns.add(name=name, dtype=array.dtype.name, shape=array.shape)
            column.data = array.tobytes()
        with self._inserting:
            self._sequence += 1
            request.chunk.sequence = self._sequence
            self._channel.call("Insert", request, timeout)

    def insert_episode(
        self,
        table: str,
        observations: ArrayLike | Mapping[str, ArrayLike],
        actions: ArrayLike,
        rewards: ArrayLike,
        *,
        terminated: bool,
        length: int = 1,
        frame_stack: int = 1,
        timeout: float | None = None,
    ) -> None:
        """Stores an episode in the columns of a run's own table, with an item for each step.

        `observations` has one more than the others: the final one. An episode that was not
        `terminated` counts as truncated. `length` and `frame_stack` must be the table's.
        """
        rewards = np.asarray(rewards, np.float32)
        steps, last = len(rewards), np.arange(len(rewards)) == len(rewards) - 1
        if not isinstance(observations, Mapping):
            seen = {"obs": observations}
        else:
            seen = {f"obs/{name}": leaf for name, leaf in observations.items()}
        columns = {"action": actions, "reward": rewards, "valid": np.ones(steps, bool)}
        columns |= {"terminated": last & terminated, "truncated": last & (not terminated)}
        chunk = {}
        for name, values in (columns | seen).items():
            array = _storable(name, values)
            if array.shape[:1] != (steps + (name in seen),) or not steps:
                raise ValueError(
                    f"an episode needs one or more rewards, as many actions and one more "
                    f"observation; with {steps} rewards, '{name}' has shape {array.shape}"
                )
            # Rows that are not valid give the first stack its history, and the last item its end.
            padding = [(frame_stack - 1, length - 1)] + [(0, 0)] * (array.ndim - 1)
            narrow = array.astype(np.float32) if array.dtype == np.float64 else array
            chunk[name] = np.pad(narrow, padding, "edge" if name in seen else "constant")[:, None]
        self.insert(table, chunk, timeout=timeout)

    def sample(self, table: str, count: int, *, timeout: float | None = None) -> Sample:
        """Draws with replacement. Waits for the table's min_size and its limiter."""
        if count < 1:
            raise ValueError(f"cannot sample {count} items")
        sample = self._sample(table, int(count), timeout)
        if not sample.columns:
            raise ReplayError(f"table '{table}' is empty; give it a min_size to wait for")
        return sample

    def size(self, table: str, *, timeout: float | None = None) -> int:
        return self._sample(table, 0, timeout).table_size

    def update_priorities(
        self, sample: Sample, priorities: ArrayLike, *, timeout: float | None = None
    ) -> None:
        """Takes one for each item. Those of items that have gone are ignored."""
        request = self._messages["UpdateRequest"](
            table=sample.table,
            boot=sample.boot,
            keys=sample.keys.ravel().tolist(),
            priorities=np.asarray(priorities, np.float32).ravel().tolist(),
        )
        self._channel.call("UpdatePriorities", request, timeout)

    def _sample(self, table: str, count: int, timeout: float | None) -> Sample:
        request = self._messages["SampleRequest"](table=table, count=count)
        answer = self._channel.call("Sample", request, timeout)
        drawn = self._messages["SampleResponse"].FromString(answer)
        columns = {  # The copy can be written.
            column.name: np.frombuffer(column.data, column.dtype).reshape(column.shape).copy()
            for column in drawn.columns
        }
        keys, chances = np.array(drawn.keys, np.uint64), np.array(drawn.probabilities, np.float64)
        return Sample(table, columns, keys, chances, drawn.size, drawn.boot)
