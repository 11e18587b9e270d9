"""read_table.py ADDRESS CREDENTIALS OUTPUT saves each item of a shard's table, once, as arrays."""

import sys
from collections import defaultdict
from pathlib import Path

import grpc
import numpy as np

TABLE = b"transitions"
DRAW = b"\x0a" + bytes([len(TABLE)]) + TABLE + b"\x10\x80\x20"  # SampleRequest, of 4096 items.
COLUMNS, KEYS, SIZE = 1, 2, 5
NAME, DTYPE, SHAPE, DATA = 1, 2, 3, 4


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data):
    """A protobuf message's values, by field number."""
    found, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = (8, at) if tag & 7 == 1 else varint(data, at)
        if tag & 7:
            value, at = data[at : at + value], at + value
        found[tag >> 3].append(value)
    return found


def array(column):
    packed, shape, at = column[SHAPE][0], [], 0
    while at < len(packed):
        size, at = varint(packed, at)
        shape.append(size)
    return np.frombuffer(column[DATA][0], column[DTYPE][0].decode()).reshape(shape)


def read(sample):
    items, size = {}, 1
    while len(items) < size:
        response = fields(sample())
        size = response[SIZE][0]
        columns = {c[NAME][0].decode(): array(c) for c in map(fields, response[COLUMNS])}
        for i, key in enumerate(np.frombuffer(response[KEYS][0], np.uint64)):
            if key not in items:
                items[key] = {name: values[:, i] for name, values in columns.items()}
    return {name: np.stack([item[name] for item in items.values()]) for name in columns}


if __name__ == "__main__":
    address, credentials, output = sys.argv[1:]
    trust = grpc.ssl_channel_credentials(Path(credentials, "ca.pem").read_bytes())
    token = [("authorization", f"Bearer {Path(credentials, 'token').read_text().strip()}")]
    options = [("grpc.ssl_target_name_override", "greenroom")]
    with grpc.secure_channel(address, trust, options) as channel:
        call = channel.stream_stream("/greenroom.v1.Replay/Sample")
        np.savez(output, **read(lambda: list(call(iter([DRAW]), metadata=token)).pop()))
