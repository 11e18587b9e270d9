"""read_table.py ADDRESS CREDENTIALS OUTPUT saves each item of a shard's table, once, as arrays."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "python"))
from greenroom import ReplayClient


def read(replay):
    items, size = {}, 1
    while len(items) < size:
        sample = replay.sample("transitions", 4096)
        size = sample.table_size
        for i, key in enumerate(sample.keys):
            if key not in items:
                items[key] = {name: values[:, i] for name, values in sample.columns.items()}
    return {name: np.stack([item[name] for item in items.values()]) for name in sample.columns}


if __name__ == "__main__":
    address, credentials, output = sys.argv[1:]
    with ReplayClient(address, credentials) as replay:
        np.savez(output, **read(replay))
