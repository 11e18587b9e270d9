"""Reverb's items/s. Takes item bytes, batch, capacity and seconds; prints JSON.

Each rate is the better of two ways of asking, since Reverb's Python calls cost more than its C++.
"""

import json
import multiprocessing
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import numpy as np
import reverb
import tensorflow as tf


def rate(
    seconds: float, work: Callable[[], int], finish: Callable[[], None] = lambda: None
) -> float:
    work()
    items, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        items += work()
    finish()
    return items / (time.perf_counter() - start)


def serve(item_bytes: int, capacity: int, parent: Connection) -> None:
    """Runs in a process of its own. In the client's, Reverb would sample without gRPC."""
    table = reverb.Table(
        "table",
        reverb.selectors.Prioritized(0.6),
        reverb.selectors.Fifo(),
        capacity,
        reverb.rate_limiters.MinSize(1),
        signature={"data": tf.TensorSpec([item_bytes], tf.uint8)},
    )
    server = reverb.Server([table])
    parent.send(server.port)
    server.wait()


def main() -> None:
    item_bytes, batch, capacity, seconds = map(int, sys.argv[1:])
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=serve, args=(item_bytes, capacity, theirs), daemon=True).start()
    address = f"localhost:{ours.recv()}"
    client = reverb.Client(address)
    steps = list(np.random.default_rng(1).integers(0, 256, (batch, item_bytes), np.uint8))

    trajectories = client.trajectory_writer(num_keep_alive_refs=1)

    def write_trajectories() -> int:
        for step in steps:
            trajectories.append({"data": step})
            trajectories.create_item("table", 1.0, {"data": trajectories.history["data"][-1]})
        trajectories.flush(block_until_num_items=4 * batch)
        return batch

    pattern = {"data": reverb.structured_writer.create_reference_step({"data": None})["data"][-1]}
    structured = client.structured_writer(
        [reverb.structured_writer.create_config(pattern, "table")]
    )

    def write_structured() -> int:
        for step in steps:
            structured.append({"data": step})
        structured.flush(block_until_num_items=4 * batch)
        return batch

    def sample_rate(workers: int) -> float:
        dataset = reverb.TrajectoryDataset.from_table_signature(
            address, "table", 4 * batch, num_workers_per_iterator=workers
        )
        batches = iter(dataset.batch(batch))
        return rate(seconds, lambda: int(next(batches).data["data"].shape[0]))

    insert = max(
        rate(seconds, write_trajectories, trajectories.flush),
        rate(seconds, write_structured, structured.flush),
    )
    print(json.dumps({"insert": insert, "sample": max(sample_rate(1), sample_rate(2))}))


if __name__ == "__main__":
    main()
